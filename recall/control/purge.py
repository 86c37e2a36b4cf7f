"""Enforces every tombstone on this machine and in the store. Whoever calls it holds the worker's lock."""

from contextlib import suppress

from lib import lags, scanning
from lib.catalog import changes, tables
from lib.errors import StoreAway
from lib.facts import type_name
from lib.gate import Tombstone
from lib.memory import Memory
from recall.control import erasing, leftovers, shortening, traces
from recall.control.ban import Ban

FOLLOWER = "purge"

_SCHEMA = """
CREATE TABLE purge_obeyed (path TEXT PRIMARY KEY) WITHOUT ROWID;  -- the tombstones already acted on
CREATE TABLE purge_passed (mark TEXT PRIMARY KEY) WITHOUT ROWID;  -- stray files that all of those allow
"""


def unobeyed(memory: Memory) -> set[str]:
    tables.derive(memory.db, FOLLOWER, _SCHEMA)
    query = "SELECT path FROM edits WHERE type = ? AND path NOT IN (SELECT path FROM purge_obeyed)"
    return {path for (path,) in memory.db.execute(query, (type_name(Tombstone),))}


def enforce(memory: Memory) -> bool:
    """True if it had something to do, and did all of it."""
    owed = traces.Owed(memory)
    with suppress(StoreAway):
        lags.measure(memory)
    if unobeyed(memory):
        owed.add(thorough=False)
        owed.store = True
    if is_back := owed.store and _rejoin(memory):
        owed.add(thorough=False)
        owed.store = False
    seen: set[str] = set()
    while _round(memory, seen) or (owed.scrub and traces.renew_pages(memory)):
        pass
    if not owed.scrub:
        return False
    try:
        leftovers.clear_store(Ban(memory), every_temporary=is_back)
    except StoreAway:
        owed.store = True
    leftovers.clear_machine(Ban(memory))
    traces.scrub(memory)
    memory.db.executemany("INSERT OR IGNORE INTO purge_obeyed VALUES (?)", [(path,) for path in seen])
    return not owed.scrub and not owed.store


def _rejoin(memory: Memory) -> bool:
    """What goes is decided on the store as it is now. False if it is away or takes no writes."""
    try:
        memory.share()
        erasing.publish_tombstones(memory)
        shortening.rejoin(Ban(memory))
        scanning.scan(memory)
    except StoreAway:
        return False
    return True


def _round(memory: Memory, seen: set[str]) -> bool:
    """Looks at what has changed, and at all that tombstones not yet `seen` may mean. True if any of it went."""
    db, news = memory.db, unobeyed(memory) - seen
    batch = changes.pending(db, FOLLOWER, -1)
    if news:
        db.execute("DELETE FROM purge_passed")
    orphans = erasing.orphans(memory)
    if not (news or batch or orphans):
        return False
    ban = Ban(memory)
    fresh = [stone.word for stone in ban.stones if stone.path in news]
    ids = {change.key for change in batch if change.area in ("episode", "snapshot")}
    ids.update(change.key.removeprefix("segment/") for change in batch if change.key.startswith("segment/"))
    ids.update(episode for stone in fresh for episode in (*stone.episodes, *stone.shortened))
    # A type's retention names ids alone, and often, so it is spared a look at everything.
    if is_wide := any(stone != Tombstone(episodes=stone.episodes) for stone in fresh):
        traces.Owed(memory).add(thorough=True)
        ids.update(episode for (episode,) in db.execute("SELECT DISTINCT id FROM episodes"))
        ids.update(memory.notes.under("session/"))
    went = erasing.episodes(ban, ids, orphans)
    ban = Ban(memory) if went else ban
    went |= erasing.facts(ban, None if is_wide or went else {c.key for c in batch if c.area == "fact"}, ids)
    if news or went or any(change.area == "edit" for change in batch):
        went |= erasing.edits(ban)
    seen |= news
    if batch:
        changes.advance(db, FOLLOWER, batch[-1].seq)
    return went


def sweep(memory: Memory) -> bool:
    """A scan passes over conflict copies and temporary files, which can land at any time."""
    tables.derive(memory.db, FOLLOWER, _SCHEMA)
    with suppress(StoreAway):
        leftovers.clear_store(Ban(memory), every_temporary=False)
    return False
