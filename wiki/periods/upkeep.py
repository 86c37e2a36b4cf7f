"""Queues the summaries that types have opted in to."""

import time
from collections.abc import Iterator
from itertools import islice

from lib import model
from lib.catalog.derived import Derived
from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets
from lib.dates.buckets import Period
from lib.formats import entry_types
from lib.formats.periods import Request
from lib.memory import Memory
from lib.text import fingerprint
from wiki.jobs import SUMMARIZE_PERIOD
from wiki.periods import background, stored

SETTLE_SECONDS = 600
MAX_PER_RUN = 5
_MAX_EXAMINED = 500

_SCHEMA = """
CREATE TABLE periodsdue_settled (  -- buckets that need nothing from this machine while their mark stays the same
    type TEXT, level TEXT, start REAL, mark INTEGER NOT NULL, PRIMARY KEY (type, level, start)
) WITHOUT ROWID;
"""


SETTLED = Derived(name="periodsdue", version=1, schema=_SCHEMA, apply=lambda memory, batch: None)


def queue_due(memory: Memory) -> bool:
    if model.backend_for(memory, "timeline") is None:
        return False
    SETTLED.prepare(memory)
    background.JOBS.prepare(memory)
    free = MAX_PER_RUN - sum(
        job.kind == SUMMARIZE_PERIOD and job.rank > 0 and job.state != "dead" for job in memory.queue.all()
    )
    for level, request, mark in islice(_changed(memory), _MAX_EXAMINED):
        if free <= 0:
            break
        job_id = fingerprint(request.subject, str(mark))  # so a dead letter stands in the way until the inputs change
        job = memory.queue.get(SUMMARIZE_PERIOD, job_id)
        if job is None and not background.has_failed(memory, job_id) and _is_ours_to_make(memory, request):
            background.enqueue(memory, job_id, request, rank=1 + buckets.LEVELS.index(level))
            free -= 1
        elif job is None or job.state == "dead":
            row = (request.scope.type, level, request.start, mark)
            memory.db.execute("REPLACE INTO periodsdue_settled VALUES (?, ?, ?, ?)", row)
    return False


def _changed(memory: Memory) -> Iterator[tuple[buckets.Level, Request, int]]:
    """Closed buckets, the finest first so that the others can build on them, and then the newest first."""
    types, closed = entry_types.every(memory).values(), time.time() - SETTLE_SECONDS
    for level in buckets.LEVELS:
        past = Period(buckets.ALWAYS.start, buckets.containing(closed, level, memory.zone).start)
        changed = []
        for name in (known.name for known in types if level in known.summary_levels):
            query = "SELECT start, mark FROM periodsdue_settled WHERE type = ? AND level = ?"
            settled = dict(memory.db.execute(query, (name, level)))
            marks = Timeline(memory, memory.public, Scope(type=name)).marks(level, past)
            changed += [(start, name, mark) for start, mark in marks.items() if settled.get(start) != mark]
        for start, name, mark in sorted(changed, reverse=True):
            end = buckets.containing(start, level, memory.zone).end
            yield level, Request(start=start, end=end, scope=Scope(type=name)), mark


def _is_ours_to_make(memory: Memory, request: Request) -> bool:
    """One machine pays: the one that recorded the newest input."""
    newest = next(Timeline(memory, memory.public, request.scope).visits(request.period, newest_first=True), None)
    return newest is not None and newest[0].host == memory.host and not stored.fresh(memory, request)
