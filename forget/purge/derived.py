"""Once files have gone, clears their words out of all that this machine worked out from them."""

import os
import sqlite3

from lib import health
from lib.catalog import changes
from lib.memory import Memory
from lib.store import local_state
from recall.derived import DERIVED
from session.capture import inbox
from session.forgetting import leftovers


def clear(memory: Memory, *, vacuum: bool) -> bool:
    """Updates and scrubs all derived data. False if a reader still needs a database's log, so it must be redone."""
    inbox.collect(memory)
    for derived in DERIVED:
        derived.update(memory)
        derived.scrub(memory)
    changes.scrub(memory.db)
    local_state.drop_outdated_catalogs(memory.local, memory.db)
    if vacuum:
        _clear_messages(memory)
        leftovers.clear_state(memory)
    return _compact(memory.db, vacuum=vacuum) & _compact(memory.values.db, vacuum=vacuum)


def _clear_messages(memory: Memory) -> None:
    """Empties the logs and stored errors. An error can quote a path or a server, and version 3 logged users' words."""
    for log in (memory.places.state / "logs").glob("*.log*"):
        os.truncate(log, 0)
    memory.values.delete(health.LAST_ERROR)
    memory.queue.replace_errors("The cause was cleared by `episodic forget`.")


def _compact(db: sqlite3.Connection, *, vacuum: bool) -> bool:
    """Erases deleted rows from the write-ahead log and, with `vacuum`, from pages that kept part of a moved row."""
    if vacuum:
        db.execute("VACUUM")
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
