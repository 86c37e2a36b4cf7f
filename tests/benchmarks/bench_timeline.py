"""Whether the timeline's cost follows the size of the answer, not of the memory.

Two catalogs hold 10,000 and 100,000 invented entries over the same year, so each day of the larger is ten times as
full. Each question is put to both in turn, in one process with the catalog open: start-up would hide the difference.
A day's query lists its first 20 entries and counts all of them by the hour. The time is the median of 15.
"""

import random
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from lib import database
from lib.catalog import changes, timeline
from lib.catalog.timeline import EVERYTHING, Scope
from lib.dates import ranges
from lib.formats import layout
from lib.text import fingerprint
from recall.timeline import views
from tests.benchmarks.harness import Figure, machine_in, median_seconds

YEAR = 2025
_WORDS = ["sync", "index", "cache", "deploy", "review", "retry", "queue", "在庫", "同期", "障害", "数据", "迁移"]


def fill(memory, count, year=YEAR):
    """Puts `count` worklog entries, in five projects, straight into the catalog. No file is written: do not flush."""
    chance, first, db = random.Random(count), datetime(year, 1, 1, tzinfo=UTC), memory.db
    with database.transaction(db):
        for number in range(count):
            when = first + timedelta(seconds=int((number + chance.random()) * 365 * 86400 / count))
            episode_id, title, at = fingerprint(str(number)), " ".join(chance.sample(_WORDS, 5)), when.timestamp()
            path, project = layout.record_path("entry", when, "worklog", episode_id), f"project-{chance.randrange(5)}"
            meta = {"kind": "entry", "id": episode_id, "type": "worklog", "occurred_at": when.isoformat()}
            row = {"path": path, "id": episode_id, "kind": "entry", "status": "active", "current": 1, "staged": 0}
            row |= {"project": project, "host": memory.host, "start": at, "end": at, "fingerprint": fingerprint(title)}
            row |= {
                "title": title,
                "spans": f"[[{at}, {at}]]",
                "meta": msgspec.json.encode(meta).decode(),
                "body": title,
            }
            db.execute(f"INSERT INTO episodes ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])
            db.execute("INSERT INTO labels VALUES ('type', 'worklog', ?)", (path,))
            changes.note(db, "episode", episode_id)
        db.execute("REPLACE INTO scans VALUES (?, ?)", (str(memory.root), time.time()))


def _questions(memory):
    day, month, year = (ranges.parse(f"{YEAR}{rest}", memory.zone) for rest in ("-06-18", "-06", ""))

    def a_day():
        views.entries_in(memory, day, EVERYTHING, limit=20)
        timeline.Timeline(memory, memory.visible).totals("1h", day)

    return {
        "a day's query": a_day,
        "a day's page of 20": partial(views.view, memory, day, limit=20),
        "a month's buckets": partial(views.view, memory, month),
        "a month's buckets of one project": partial(views.view, memory, month, Scope(project="project-1")),
        "a year's calendar": partial(views.calendar, memory, year),
    }


def measure(scratch):
    with (
        machine_in(scratch / "small") as one,
        machine_in(scratch / "large") as other,
        one.memory() as small,
        other.memory() as large,
    ):
        fill(small, 10_000)
        fill(large, 100_000)
        timeline.TIMELINE.update(small)
        started = time.process_time()
        timeline.TIMELINE.update(large)
        yield Figure("building the timeline of 100,000 entries, CPU", time.process_time() - started, "s")
        for (name, few), many in zip(_questions(small).items(), _questions(large).values(), strict=True):
            quick, slow = median_seconds(few, many, rounds=15)
            yield Figure(f"{name} at 100,000", slow * 1000, "ms")
            yield Figure(f"{name}, 100,000 against 10,000", slow / quick, "×", at_most=2)
