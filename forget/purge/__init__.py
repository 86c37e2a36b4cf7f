"""Erases whatever the tombstones forbid, on this machine and in the store. Callers hold the worker's lock.

Episodes, snapshots, facts and edits go first (here; `shortening` for a session that keeps some turns). Then go `copies`
that the catalog does not hold, and last everything `derived`. The purge follows the catalog's changes, so a forbidden
file that lands late goes too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Literal

from forget import sessions, tombstones
from forget.purge import copies, derived, shortening, vanished_files
from forget.sessions import Session
from forget.tombstones import Forgotten
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.errors import StoreAway
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy.gate import Tombstone
from lib.store import clock_skew, removal, scanning
from lib.text import fingerprint

_FOLLOWER = "purge"
_SCHEMA = """
CREATE TABLE purge_done (tombstone TEXT PRIMARY KEY) WITHOUT ROWID;  -- the paths of those already acted on
CREATE TABLE purge_allowed (file TEXT PRIMARY KEY) WITHOUT ROWID;  -- hashes of stray files that none of those forbids
"""

_PROGRESS = Derived(name=_FOLLOWER, version=1, schema=_SCHEMA, apply=lambda memory, batch: None)

Step = Literal["store", "derived", "vacuum"]


class Todo:
    """The steps that are not finished. Each is noted before it is needed, and outlasts a crash and the catalog."""

    def __init__(self, memory: Memory) -> None:
        self._notes = memory.notes

    def __contains__(self, step: Step) -> bool:
        return bool(self._notes.get(f"purge/{step}"))

    def add(self, *steps: Step) -> None:
        for step in steps:
            self._notes.set(f"purge/{step}", True)

    def finish(self, step: Step) -> None:
        self._notes.delete(f"purge/{step}")


def new_tombstones(memory: Memory) -> set[str]:
    """The paths of those that no purge has finished with."""
    _PROGRESS.prepare(memory)
    query = "SELECT path FROM edits WHERE type = ? AND path NOT IN (SELECT tombstone FROM purge_done)"
    return {path for (path,) in memory.db.execute(query, (Tombstone.TYPE,))}


def _has_tombstones(memory: Memory) -> bool:
    return bool(memory.db.execute("SELECT 1 FROM edits WHERE type IN ('tombstone', 'forgottenactivity')").fetchone())


def run_if_needed(memory: Memory) -> bool:
    return _has_tombstones(memory) and run(memory)


def run(memory: Memory, *, just_scanned: bool = False) -> bool:
    """True if it had something to do, and did all of it."""
    todo = Todo(memory)
    with suppress(StoreAway):
        clock_skew.measure(memory)
    needs_scan = "store" in todo or not just_scanned
    if new_tombstones(memory):
        todo.add("derived", "store")
    if has_reached_store := "store" in todo and _reach_store(memory, scan=needs_scan):
        todo.add("derived")
        todo.finish("store")
    seen: set[str] = set()
    while _erase_vanished(memory, seen) or _erase_files(memory, seen) or ("derived" in todo and _renew_pages(memory)):
        pass
    if "derived" not in todo:
        return False
    try:
        copies.clear_store(Forgotten(memory), every_temporary=has_reached_store)
    except StoreAway:
        todo.add("store")
    copies.clear_machine(Forgotten(memory))
    if derived.clear(memory, vacuum=(vacuum := "vacuum" in todo)):
        if vacuum:
            todo.finish("vacuum")
        todo.finish("derived")
    memory.db.executemany("INSERT OR IGNORE INTO purge_done VALUES (?)", [(path,) for path in seen])
    return "derived" not in todo and "store" not in todo


def look_for_copies(memory: Memory) -> bool:
    """A scan passes over conflict copies and temporary files, which can land at any time."""
    if not _has_tombstones(memory):
        return False
    _PROGRESS.prepare(memory)
    with suppress(StoreAway):
        copies.clear_store(Forgotten(memory), every_temporary=False)
    return False


def _reach_store(memory: Memory, *, scan: bool) -> bool:
    """What goes is decided on the store as it is now. False if it is away or takes no writes."""
    try:
        memory.share()
        tombstones.publish(memory)
        if shortening.settle_staged(Forgotten(memory)) or scan:
            scanning.scan(memory)
    except StoreAway:
        return False
    return True


def _renew_pages(memory: Memory) -> bool:
    """True if any were made, which can turn up notes that must go too."""
    try:
        return derived.renew_pages(memory)
    except StoreAway:
        Todo(memory).add("store")
        derived.hide_pages(memory)
        return False


def _erase_vanished(memory: Memory, seen: set[str]) -> bool:
    if went := vanished_files.check(memory, lambda: _erase_files(memory, seen)):
        Todo(memory).add("derived")
    return went


def _erase_files(memory: Memory, seen: set[str]) -> bool:
    """Judges what has changed, and all that the tombstones not yet `seen` may mean. True if any of it went."""
    db, news = memory.db, new_tombstones(memory) - seen
    batch = changes.pending(db, _FOLLOWER, -1)
    if news:
        db.execute("DELETE FROM purge_allowed")
    orphans = _orphans(memory)
    if not (news or batch or orphans):
        return False
    forgotten = Forgotten(memory)
    stones = [stone.payload for stone in forgotten.stones if stone.path in news]
    changed = batch if len(stones) < len(forgotten.stones) else []  # changes matter only to earlier tombstones
    if copies.any_cites_forgotten(memory, [change.key for change in changed if change.area == "page"]):
        Todo(memory).add("derived")
    ids = {change.key for change in changed if change.area in ("episode", "snapshot")}
    ids.update(change.key.removeprefix("segment/") for change in changed if change.key.startswith("segment/"))
    ids.update(episode for stone in stones for episode in (*stone.episodes, *stone.shortened))
    # A type's retention names ids alone, and often, so it is spared the costly steps.
    if any(stone != Tombstone(episodes=stone.episodes) for stone in stones):
        Todo(memory).add("derived", "vacuum")
        ids |= _suspects(forgotten, stones)
    went = _erase_episodes(forgotten, ids, orphans)
    forgotten = Forgotten(memory) if went else forgotten
    changed_facts = {change.key for change in changed if change.area == "fact"}
    facts = db.execute("SELECT path, json FROM facts") if news or went else _facts(forgotten, changed_facts, ids)
    went |= _remove(memory, {path for path, data in facts if forgotten.forbids_fact(data)})
    if news or went or any(change.area == "edit" for change in batch):
        edits = db.execute("SELECT path, json FROM edits WHERE type != ?", (Tombstone.TYPE,)).fetchall()
        went |= _remove(memory, {path for path, data in edits if forgotten.forbids_edit(data)})
    seen |= news
    if batch:
        changes.advance(db, _FOLLOWER, batch[-1].seq)
    return went


def _orphans(memory: Memory) -> dict[str, str]:
    """The paths and digests of snapshots that have no episode, as until a session's first report, and are unjudged."""
    query = """SELECT path, digest FROM snapshots JOIN files USING (path)
               WHERE owner IN (SELECT owner FROM snapshots EXCEPT SELECT path FROM episodes)
               AND digest NOT IN (SELECT file FROM purge_allowed)"""
    return dict(map(tuple, memory.db.execute(query)))


def _suspects(forgotten: Forgotten, stones: list[Tombstone]) -> set[str]:
    """The episodes that these may touch without naming them. A snapshot or a segment can be ahead of its episode."""
    memory, ranges = forgotten.memory, [each for stone in stones for each in tombstones.ranges_of(stone)]
    ids = tombstones.episodes_during(memory, ranges)
    if ranges:
        ids |= sessions.summarized_during(memory, ranges)
    if ranges or any(stone.turns for stone in stones):
        query = "SELECT id, data FROM snapshots JOIN episodes ON episodes.path = owner"
        ids.update(key for key, data in memory.db.execute(query) if key not in ids and forgotten.may_be_in(data))
    return ids


def _erase_episodes(forgotten: Forgotten, ids: Collection[str], orphans: Mapping[str, str]) -> bool:
    """True if anything went.

    A range says only when. Whatever it is found to cover is named by id in a further tombstone, so that all that was
    drawn from it is known on every machine, however late it lands.
    """
    memory, orphans_of = forgotten.memory, defaultdict(list)
    for path in orphans:
        (data,) = memory.db.execute("SELECT data FROM snapshots WHERE path = ?", (path,)).fetchone()
        orphans_of[sessions.identify(data) or fingerprint(path)].append(path)
    whole, partly, stones = _judge(forgotten, {key: orphans_of[key] for key in sorted({*ids, *orphans_of})})
    if stones:
        Todo(memory).add("derived", "vacuum")
    if tombstones.save(memory, stones):
        with suppress(StoreAway):
            tombstones.publish(memory)
        forgotten = Forgotten(memory)
    for key, segments in partly.items():
        if not shortening.shorten(forgotten, Session(memory, key, orphans_of[key]), segments):
            Todo(memory).add("store")
    files: list[str] = []
    for session in (Session(memory, key, orphans_of[key]) for key in whole):
        session.drop_state()
        files += [*session.snapshots, *(one.path for one in session.revisions)]
    went = _remove(memory, files) or bool(partly)
    for key in forgotten.shortened.keys() & {*ids, *partly}:
        shortening.summarize_again(memory, key)
    if not went:
        memory.db.executemany("INSERT OR IGNORE INTO purge_allowed VALUES (?)", [(one,) for one in orphans.values()])
    return went


def _judge(
    forgotten: Forgotten, orphans_of: dict[str, list[str]]
) -> tuple[list[str], dict[str, dict[str, Segment]], list[Tombstone]]:
    """The ids that go whole; those that lose turns, each with the segments that stay; and the further tombstones."""
    memory, whole, partly, stones = forgotten.memory, [], {}, []
    for key, orphans in orphans_of.items():
        revisions = memory.episodes.revisions(key)
        kind = revisions[-1].kind if revisions else "session"
        if not forgotten.gate.admits_episode(key):
            whole.append(key)
        elif kind == "session" and (cut := shortening.examine(forgotten, Session(memory, key, orphans))):
            partly[key] = cut.segments
            stones.append(cut.stone)
        elif kind not in ("session", "activity") and any(map(forgotten.ranges_in, revisions)):
            whole.append(key)  # a stretch of activity is trimmed by its own chore instead
            stones.append(tombstones.for_episode(revisions))
    return whole, partly, stones


def _facts(forgotten: Forgotten, keys: Iterable[str], episode_ids: Iterable[str]) -> Iterable[tuple[str, bytes]]:
    """Those under the `type/subject` keys, and those drawn from any of these episodes that a tombstone names."""
    db, select = forgotten.memory.db, "SELECT path, json FROM facts"
    for key in keys:
        yield from db.execute(f"{select} WHERE type = ? AND subject = ?", key.rsplit("/", 1))
    for key in episode_ids:
        if key in forgotten.shortened or key in forgotten.gate.episodes:
            yield from db.execute(f"{select} JOIN fact_inputs USING (path) WHERE episode = ?", (key,))


def _remove(memory: Memory, paths: Collection[str]) -> bool:
    if paths:
        Todo(memory).add("derived")
        if not removal.remove(memory, list(paths)):
            Todo(memory).add("store")
    return bool(paths)
