"""Once files have gone, clears their words out of all that this machine worked out from them."""

import os
import sqlite3

from lib import removal
from lib.errors import StoreAway
from lib.knowledge import statements
from lib.memory import Memory
from recall import briefs
from recall.search import index
from recall.suggest import index as suggestions
from session import inbox
from wiki import engine, tables
from wiki.periods import upkeep


class Owed:
    """What a purge has yet to do. It is noted first, and outlasts a crash and the catalog."""

    def __init__(self, memory: Memory) -> None:
        self._notes = memory.notes

    def add(self, *, thorough: bool) -> None:
        self._notes.set("purge/scrub", thorough or self.is_thorough)

    @property
    def scrub(self) -> bool:
        return self._notes.get("purge/scrub") is not None

    @property
    def is_thorough(self) -> bool:
        return bool(self._notes.get("purge/scrub"))

    def scrubbed(self) -> None:
        self._notes.delete("purge/scrub")

    @property
    def store(self) -> bool:
        return bool(self._notes.get("purge/store"))

    @store.setter
    def store(self, is_owed: bool) -> None:
        self._notes.set("purge/store", is_owed)


def renew_pages(memory: Memory) -> bool:
    """True if any were made, which can turn up notes. Without the store, those in doubt are hidden until it is back."""
    worked = False
    try:
        while engine.render(memory):
            worked = True
    except StoreAway:
        Owed(memory).store = True
        while engine.follow(memory):
            pass
        query = """SELECT path FROM pages WHERE path NOT IN (SELECT path FROM wiki_pages WHERE listed IS NOT NULL
                   AND (family, key) NOT IN (SELECT family, key FROM wiki_stale) AND path != 'wiki/notes.md')"""
        removal.drop(memory, [path for (path,) in memory.db.execute(query)])
        tables.discard(memory)  # its rows name people and projects
        tables.prepare(memory)
        return False
    return worked


def scrub(memory: Memory) -> None:
    owed = Owed(memory)
    while statements.follow(memory):
        pass
    inbox.collect(memory)
    upkeep.catch_up(memory)
    suggestions.catch_up(memory)
    briefs.prepare(memory)
    index.scrub(memory)
    # These two lists of work name pages that are gone.
    memory.db.execute("DELETE FROM changes WHERE area = 'page' AND key NOT IN (SELECT path FROM pages)")
    memory.db.execute("DELETE FROM wiki_review WHERE shelf NOT IN (SELECT shelf FROM wiki_shelves)")
    if owed.is_thorough:
        _clear_messages(memory)
    if _compact(memory.db, thorough=owed.is_thorough) & _compact(memory.notes.db, thorough=owed.is_thorough):
        owed.scrubbed()


def _clear_messages(memory: Memory) -> None:
    """Ours are meant to hold no words, but an error can quote a path or a server. The predecessor's do."""
    for log in (memory.places.state / "logs").glob("*.log*"):
        os.truncate(log, 0)
    memory.notes.delete("last-error")
    memory.notes.db.execute("UPDATE jobs SET error = 'The cause was cleared by `episodic forget`.' WHERE error != ''")


def _compact(db: sqlite3.Connection, *, thorough: bool) -> bool:
    """Deleted rows are overwritten as they go, but the log has them, and a page can keep part of a row that moved.

    False if a reader still needs the log.
    """
    if thorough:
        db.execute("VACUUM")
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
