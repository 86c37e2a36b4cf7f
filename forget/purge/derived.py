"""Once files have gone, clears their words out of all that this machine worked out from them."""

import os
import sqlite3

from forget.sessions import Session
from lib.memory import Memory
from lib.store import local_state, removal
from recall import briefs
from recall.search import index
from recall.suggest import index as suggestions
from session.capture import inbox, recorder, state
from session.summary import reporting
from wiki.knowledge import statements
from wiki.pages import engine, tables
from wiki.periods import upkeep


def renew_pages(memory: Memory) -> bool:
    """True if any were made. Raises StoreAway."""
    worked = False
    while engine.render(memory):
        worked = True
    return worked


def hide_pages(memory: Memory) -> None:
    """Without the store no page can be made, so those that may hold forgotten words leave the catalog until then."""
    while engine.follow(memory):
        pass
    query = """SELECT path FROM pages WHERE path NOT IN (SELECT path FROM wiki_pages WHERE listed IS NOT NULL
               AND (family, key) NOT IN (SELECT family, key FROM wiki_stale) AND path != 'wiki/notes.md')"""
    removal.drop(memory, [path for (path,) in memory.db.execute(query)])
    tables.discard(memory)  # its rows name people and projects
    tables.prepare(memory)


def clear(memory: Memory, *, vacuum: bool) -> bool:
    """False if it must be done again, because a reader still needs a database's write-ahead log."""
    while statements.follow(memory):
        pass
    inbox.collect(memory)
    upkeep.catch_up(memory)
    suggestions.catch_up(memory)
    briefs.prepare(memory)
    index.scrub(memory)
    tables.prepare(memory)
    # These two lists of work name pages that are gone.
    memory.db.execute("DELETE FROM changes WHERE area = 'page' AND key NOT IN (SELECT path FROM pages)")
    memory.db.execute("DELETE FROM wiki_review WHERE shelf NOT IN (SELECT shelf FROM wiki_shelves)")
    local_state.drop_outdated_catalogs(memory.local, memory.db)
    if vacuum:
        _clear_messages(memory)
    return _compact(memory.db, vacuum=vacuum) & _compact(memory.notes.db, vacuum=vacuum)


def _clear_messages(memory: Memory) -> None:
    """Ours are meant to hold no words, but an error can quote a path or a server. The predecessor's do."""
    for log in (memory.places.state / "logs").glob("*.log*"):
        os.truncate(log, 0)
    memory.notes.delete("last-error")
    for prefix in (recorder.UNKNOWN, recorder.UNREADABLE):
        for key in memory.notes.under(prefix):
            memory.notes.delete(prefix + key)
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
