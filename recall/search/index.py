"""Keeps the search index up to date with the catalog."""

import time
from functools import partial

from lib.catalog import changes
from lib.catalog.changes import Change
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKey, DirtyKeys
from lib.catalog.episodes import SQL_CURRENT
from lib.database import as_json
from lib.formats.kinds import TEACHING
from lib.memory import Memory
from recall.search import tables

_DIRTY = {area: DirtyKeys(f"search.{area}") for area in ("episode", "page", "knowledge")}
"""In the order of the work, so that a project's knowledge is folded once, after its sessions."""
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


def _write_next(memory: Memory) -> bool:
    for area, keys in _DIRTY.items():
        for dirty in keys.oldest(memory.db, 1):
            _write(memory, area, dirty)
            return True
    return False


def _write(memory: Memory, area: str, dirty: DirtyKey) -> None:
    from recall.search.writing import Writer

    if Writer(memory, area, dirty.key, partial(_is_waiting, memory, area, dirty)).run():
        _DIRTY[area].finish(memory.db, dirty)


def _is_waiting(memory: Memory, area: str, dirty: DirtyKey) -> bool:
    while INDEX.take_changes(memory):
        pass
    return _DIRTY[area].is_waiting(memory.db, dirty)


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
        for dirty in keys.newest(memory.db, _MOST_IN_A_SEARCH):
            if time.monotonic() < give_up and not (area == "episode" and _is_heavy(memory, dirty.key)):
                _write(memory, area, dirty)
    if is_behind(memory):
        from lib.work.wake import wake

        wake(memory.places)


def _is_heavy(memory: Memory, episode_id: str) -> bool:
    revisions = memory.episodes.revisions(episode_id)
    sizes = (len(one.body) + 10 * len(memory.episodes.snapshot(one) or b"") for one in revisions)  # text packs tenfold
    return max(sizes, default=0) > _HEAVY_CHARACTERS
