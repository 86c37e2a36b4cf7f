"""Removes the episodes, snapshots, facts and edits that the tombstones forbid.

A range says only when. Once it is found to cover something, a further tombstone names that by id, so that whatever was
drawn from it is known on every machine, however late it lands.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from lib import publishing, removal, saving
from lib.episode import Episode
from lib.errors import StoreAway
from lib.facts import type_name
from lib.gate import Tombstone
from lib.memory import Memory
from lib.segments import Segment
from lib.text import fingerprint
from recall.control import sessions, shortening
from recall.control.ban import Ban, name_mark
from recall.control.sessions import Session
from recall.control.traces import Owed

_MARKS_PER_TOMBSTONE = 20_000


def naming(revisions: Sequence[Episode]) -> Tombstone:
    """The tombstone for one whole episode."""
    return Tombstone(
        episodes=(revisions[0].id,),
        # A copy of a file without an id is known by its words. Those of any other may be said again.
        contents=tuple({one.fingerprint for one in revisions if not one.text("id")}),
        names=tuple({name_mark(one.path) for one in revisions}),
    )


def bury(memory: Memory, stones: Iterable[Tombstone]) -> bool:
    """Saves them, joined into few files. At most one may have a range. False if they were all empty."""
    batches: list[dict[str, Any]] = []
    size = _MARKS_PER_TOMBSTONE
    for fields in filter(None, map(msgspec.to_builtins, stones)):
        if size >= _MARKS_PER_TOMBSTONE:
            batches.append({})
            size = 0
        for field, value in fields.items():
            if isinstance(value, tuple | list):
                batches[-1].setdefault(field, []).extend(value)
                size += len(value)
            else:
                batches[-1][field] = value
    for batch in batches:
        saving.save_edit(memory, msgspec.convert(batch, Tombstone))
    return bool(batches)


def publish_tombstones(memory: Memory) -> None:
    """Before anything leaves the store, or another machine might put it back."""
    query = "SELECT path FROM edits WHERE type = ? AND staged"
    for (path,) in memory.db.execute(query, (type_name(Tombstone),)).fetchall():
        publishing.publish(memory, path)


def orphans(memory: Memory) -> dict[str, str]:
    """Snapshots that have no episode and were not looked at yet, each with its mark in `purge_passed`."""
    query = """SELECT path, digest FROM snapshots JOIN files USING (path)
               WHERE owner NOT IN (SELECT path FROM episodes) AND digest NOT IN (SELECT mark FROM purge_passed)"""
    return dict(map(tuple, memory.db.execute(query)))


def episodes(ban: Ban, ids: Collection[str], unclaimed: dict[str, str]) -> bool:
    """True if anything went."""
    memory, strays = ban.memory, defaultdict(list)
    for path in unclaimed:
        (data,) = memory.db.execute("SELECT data FROM snapshots WHERE path = ?", (path,)).fetchone()
        strays[sessions.identify(data) or fingerprint(path)].append(path)
    whole, partly, stones = _judge(ban, {key: strays[key] for key in sorted({*ids, *strays})})
    if stones:
        Owed(memory).add(thorough=True)
    if bury(memory, stones):
        with suppress(StoreAway):
            publish_tombstones(memory)
        ban = Ban(memory)
    for key, chain in partly.items():
        shortening.shorten(ban, Session(memory, key, strays[key]), chain)
    went = _remove(memory, [path for key in whole for path in _release(Session(memory, key, strays[key]))])
    for key in ban.cuts.keys() & {*ids, *partly}:
        shortening.summarize_again(memory, key)
    if not went and not partly:
        memory.db.executemany("INSERT OR IGNORE INTO purge_passed VALUES (?)", [(mark,) for mark in unclaimed.values()])
    return went or bool(partly)


def _judge(ban: Ban, strays: dict[str, list[str]]) -> tuple[list[str], dict[str, dict[str, Segment]], list[Tombstone]]:
    """Those that go whole; those that lose turns, with the segments that hold; and what has to be said by name."""
    whole, partly, stones = [], {}, []
    for key, paths in strays.items():
        revisions = ban.memory.episodes.revisions(key)
        kind = revisions[-1].kind if revisions else "session"
        if not ban.gate.admits_episode(key):
            whole.append(key)
        elif kind == "session" and (finding := shortening.examine(ban, Session(ban.memory, key, paths))):
            partly[key] = finding.chain
            stones.append(finding.stone)
        elif kind not in ("session", "activity") and any(map(ban.ranges_unknown_to, revisions)):
            whole.append(key)  # a stretch of activity is trimmed by its own chore instead
            stones.append(naming(revisions))
    return whole, partly, stones


def _release(session: Session) -> list[str]:
    """The files of an episode that goes whole."""
    if session.state:
        shortening.disown(session.memory, session.id)
    return [*session.snapshots, *(one.path for one in session.revisions)]


def facts(ban: Ban, keys: Collection[str] | None, episode_ids: Collection[str]) -> bool:
    """Of those under the `type/subject` keys and those drawn from these episodes; with no keys, of all."""
    db, select = ban.memory.db, "SELECT path, json FROM facts"
    if keys is None:
        return _remove_where(ban.memory, ban.forbids_fact, db.execute(select))
    affected = [key for key in episode_ids if key in ban.cuts or key in ban.gate.episodes]
    asks = [(f"{select} WHERE type = ? AND subject = ?", key.rsplit("/", 1)) for key in keys]
    asks += [(f"{select} JOIN fact_inputs USING (path) WHERE episode = ?", [key]) for key in affected]
    return _remove_where(ban.memory, ban.forbids_fact, (row for ask in asks for row in db.execute(*ask)))


def edits(ban: Ban) -> bool:
    rows = ban.memory.db.execute("SELECT path, json FROM edits WHERE type != ?", (type_name(Tombstone),)).fetchall()
    return _remove_where(ban.memory, ban.forbids_edit, rows)


def _remove_where(memory: Memory, is_forbidden: Callable[[bytes], bool], rows: Iterable[Any]) -> bool:
    return _remove(memory, sorted({path for path, data in rows if is_forbidden(data)}))


def _remove(memory: Memory, paths: list[str]) -> bool:
    if paths:
        Owed(memory).add(thorough=False)
        if not removal.remove(memory, paths):
            Owed(memory).store = True
    return bool(paths)
