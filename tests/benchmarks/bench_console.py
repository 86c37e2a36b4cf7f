"""Whether a console page's cost follows what it shows, not the size of the memory.

Two catalogs hold 10,000 and 100,000 invented entries over the same year, so each day of the larger is ten times as
full, and the same few sessions, pages and summaries besides. Each page is asked of both in turn, through the whole
application in this process, opening the catalog every time as the server does. The time is the median of 15.
The entries are made of twelve words, so a search for one of those matches five in twelve of them. The server counts the
documents that a search may return once for each state of the index, so the first search after a change is timed apart.
"""

import time
from datetime import UTC, datetime
from functools import partial

from starlette.testclient import TestClient

from lib import database
from lib.catalog import timeline
from recall.search import allowed, index
from serve.console import app
from serve.console.access import Access
from tests.benchmarks.bench_timeline import fill
from tests.benchmarks.harness import Figure, machine_in, median_seconds
from tests.support.console import furnish, sign_in
from tests.support.model import Model

TOKEN = "an-invented-token"
YEAR = datetime.now(UTC).year - 1


def _fill_and_index(memory, count):
    """Leaves what the worker would have, but in one transaction, and without the followers that ignore entries."""
    db = memory.db
    db.execute("PRAGMA cache_size = -500000")
    with database.transaction(db):
        fill(memory, count, YEAR)
        db.execute("INSERT OR IGNORE INTO files SELECT path, '', id, 0, NULL FROM episodes")
        timeline.TIMELINE.update(memory)
        index.INDEX.update(memory)
        db.execute("UPDATE followers SET seq = (SELECT max(seq) FROM changes)")


def _console(machine, model, count):
    pages = furnish(machine, model)
    with machine.memory() as memory:
        _fill_and_index(memory, count)
    client = TestClient(app.build(machine.places, Access(TOKEN), by_agent=False), "http://localhost")
    sign_in(client, TOKEN)
    pages |= {
        name: f"/timeline?period={YEAR}{rest}" for name, rest in (("year", ""), ("month", "-06"), ("day", "-06-18"))
    }
    pages |= {"hour": f"/timeline?period={YEAR}-06-18T12:00", "search for one of the twelve": "/search?q=deploy"}
    loads = {name: partial(_load, client, address) for name, address in pages.items()}
    return loads | {"search, the first after a change": partial(_load_unprepared, client, pages["search"])}


def _load(client, address):
    client.get(address).raise_for_status()


def _load_unprepared(client, address):
    allowed._kept.cache_clear()
    _load(client, address)


def measure(scratch):
    model = Model()
    with machine_in(scratch / "small") as one, machine_in(scratch / "large") as other:
        small, large = _console(one, model, 10_000), _console(other, model, 100_000)
        for name in small:
            for machine in (one, other):  # an old scan would have each request ask for the worker
                with machine.memory() as memory:
                    memory.db.execute("UPDATE scans SET finished = ?", (time.time(),))
            quick, slow = median_seconds(small[name], large[name], rounds=15)
            yield Figure(f"{name} at 100,000", slow * 1000, "ms")
            yield Figure(f"{name}, 100,000 against 10,000", slow / quick, "×", at_most=2)
    model.close()
