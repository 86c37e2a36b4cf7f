"""Once files have gone, clears their words out of all that this machine worked out from them."""

import os
import sqlite3

from forget.sessions import Session
from lib.catalog import changes, pages
from lib.memory import Memory
from lib.store import local_state, removal
from recall.derived import DERIVED
from session.capture import inbox, keys, state
from session.summary import reporting
from wiki.pages import engine, written


def renew_pages(memory: Memory) -> bool:
    """True if any were made. Raises StoreAway."""
    worked = False
    while engine.render(memory):
        worked = True
    return worked


def hide_pages(memory: Memory) -> None:
    """Without the store no page can be made, so those that may hold forgotten words leave the catalog until then."""
    engine.WIKI.update(memory)
    safe = written.current_listed_paths(memory) - {"wiki/notes.md"}
    removal.drop(memory, [path for path in pages.paths(memory.db) if path not in safe])
    engine.WIKI.reset(memory)  # its rows name people and projects


def clear(memory: Memory, *, vacuum: bool) -> bool:
    """False if it must be done again, because a reader still needs a database's write-ahead log."""
    inbox.collect(memory)
    for derived in DERIVED:
        derived.update(memory)
        derived.scrub(memory)
    changes.scrub(memory.db)
    local_state.drop_outdated_catalogs(memory.local, memory.db)
    if vacuum:
        _clear_messages(memory)
    return _compact(memory.db, vacuum=vacuum) & _compact(memory.notes.db, vacuum=vacuum)


def _clear_messages(memory: Memory) -> None:
    """Ours are meant to hold no words, but an error can quote a path or a server. The predecessor's do."""
    for log in (memory.places.state / "logs").glob("*.log*"):
        os.truncate(log, 0)
    memory.notes.delete("last-error")
    for prefix in (keys.UNKNOWN_RECORDS, keys.UNREADABLE):
        for key in memory.values.under(prefix):
            memory.values.delete(prefix.of(key))
    for episode_id in state.every_id(memory):  # one that waited for its first summary, and names its repository
        known = None if memory.episodes.get(episode_id) else state.load(memory, episode_id)
        if known and not reporting.read(memory, known):
            Session(memory, episode_id).drop_state()
    memory.notes.db.execute("UPDATE jobs SET error = 'The cause was cleared by `episodic forget`.' WHERE error != ''")


def _compact(db: sqlite3.Connection, *, vacuum: bool) -> bool:
    """Deleted rows are overwritten as they go, but the log has them, and a page can keep part of a row that moved."""
    if vacuum:
        db.execute("VACUUM")
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
