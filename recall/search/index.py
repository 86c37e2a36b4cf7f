"""Keeps the search index up to date with the catalog."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, filterfalse, takewhile

from lib.catalog import changes
from lib.catalog.changes import Change
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKey, DirtyKeys
from lib.catalog.episodes import SQL_CURRENT
from lib.database import as_json
from lib.formats.kinds import TEACHING
from lib.local_values import Key
from lib.memory import Memory
from recall.search import tables

_DIRTY = {area: DirtyKeys(f"search.{area}") for area in ("episode", "page", "knowledge")}
"""In the order of the work, so that a project's knowledge is folded once, after its sessions."""
_PRIVATE_KINDS: Key[tuple[str, ...]] = Key("search-private-kinds", tuple[str, ...], ())
"""The setting as it was when knowledge was last indexed."""
_STEP_SECONDS = 0.5
_MOST_IN_A_STEP = 200
_SEARCH_WAITS_SECONDS = 2.0
_MOST_IN_A_SEARCH = 5000
_HEAVY_CHARACTERS = 2_000_000
"""An episode larger than this, with its snapshot, takes seconds, so a search leaves it to the worker."""


def _mark(memory: Memory, batch: list[Change]) -> None:
    from wiki.knowledge import statements  # its imports would slow every search

    db = memory.db
    episode_ids = changes.episode_ids(batch, tables.READINGS)
    _DIRTY["episode"].mark(db, episode_ids)
    _DIRTY["page"].mark(db, [change.key for change in batch if change.area == "page"])
    projects = _projects_of(memory, episode_ids, every_project=changes.has_edit(batch, "ruling"))
    projects |= statements.projects_judged(memory, batch)
    if projects:
        _DIRTY["knowledge"].mark(db, {"", *projects})


def _projects_of(memory: Memory, episode_ids: list[str], *, every_project: bool) -> set[str]:
    """Returns the projects that these sessions and meetings are in now, and those that they were indexed under."""
    chosen = "IS NOT NULL OR ?1" if every_project else "IN (SELECT value FROM json_each(?1))"
    kinds = f"IN {TEACHING!r}"
    query = f"""SELECT project FROM {SQL_CURRENT} e WHERE +kind {kinds} AND (id {chosen}) UNION
                SELECT project FROM search_documents WHERE area = 'episode' AND kind {kinds} AND (owner {chosen})"""
    return {project or "default" for (project,) in memory.db.execute(query, (as_json(episode_ids),))}


def _follow_private_kinds(memory: Memory) -> None:
    """Marks all knowledge when `private_kinds` changes, since a private kind gives no items."""
    if memory.values.get(_PRIVATE_KINDS) != memory.settings.private_kinds:
        from wiki.knowledge import statements

        _DIRTY["knowledge"].mark(memory.db, statements.every_project(memory))
        memory.values.set(_PRIVATE_KINDS, memory.settings.private_kinds)


def _write_next(memory: Memory) -> bool:
    _follow_private_kinds(memory)
    for area, keys in _DIRTY.items():
        if todo := keys.oldest(memory.db, _MOST_IN_A_STEP):
            _write(memory, area, chain(todo[:1], _until(time.monotonic() + _STEP_SECONDS, todo[1:])))
            return True
    return False


def _write(memory: Memory, area: str, todo: Iterable[DirtyKey]) -> None:
    if first := next(rest := iter(todo), None):
        from recall.search import writing  # most searches have nothing to write

        writing.write(memory, area, _DIRTY[area], chain([first], rest), partial(_take_all_changes, memory))


def _take_all_changes(memory: Memory) -> None:
    while INDEX.take_changes(memory):
        pass


def _until(deadline: float, todo: Iterable[DirtyKey]) -> Iterator[DirtyKey]:
    return takewhile(lambda _: time.monotonic() < deadline, todo)


def _merge_segments(memory: Memory) -> None:
    """Removes deleted words from the index. FTS5 only marks a deletion until its segments are merged."""
    memory.db.execute("INSERT INTO search_words (search_words) VALUES ('optimize')")


INDEX = Derived(
    name="search", version=tables.VERSION, schema=tables.SCHEMA, apply=_mark, work=_write_next, scrub=_merge_segments
)


def is_behind(memory: Memory) -> bool:
    INDEX.prepare(memory)
    return bool(changes.pending(memory.db, INDEX.name, 1)) or any(keys.has_any(memory.db) for keys in _DIRTY.values())


def prepare_for_search(memory: Memory) -> None:
    """Indexes what is new for two seconds at most, the newest first. The worker does the rest."""
    if not is_behind(memory):
        return
    give_up = time.monotonic() + _SEARCH_WAITS_SECONDS
    while time.monotonic() < give_up and INDEX.take_changes(memory):
        pass
    for area, keys in _DIRTY.items():
        todo = _until(give_up, keys.newest(memory.db, _MOST_IN_A_SEARCH))
        _write(memory, area, filterfalse(partial(_is_heavy, memory), todo) if area == "episode" else todo)
    if is_behind(memory):
        from lib.work.wake import wake

        wake(memory.places)


def _is_heavy(memory: Memory, dirty: DirtyKey) -> bool:
    revisions = memory.episodes.revisions(dirty.key)
    sizes = (len(one.body) + 10 * len(memory.episodes.snapshot(one) or b"") for one in revisions)  # text packs tenfold
    return max(sizes, default=0) > _HEAVY_CHARACTERS
