"""Keeps the index in step with the catalog."""

import math
import time

from lib import database
from lib.catalog import changes
from lib.catalog.changes import Change
from lib.memory import Memory
from recall.search import tables

_SLICE_SECONDS = 1.0
_SEARCH_WAITS_SECONDS = 2.0
_NEWEST_FIRST = 20
_HEAVY_CHARACTERS = 2_000_000
"""An episode larger than this, with its snapshot, takes seconds, so a search leaves it to the worker."""


def is_behind(memory: Memory) -> bool:
    tables.ensure(memory.db)
    return bool(changes.pending(memory.db, tables.NAME, 1) or _stale_projects(memory))


def follow(memory: Memory) -> bool:
    """The worker's chore."""
    behind = is_behind(memory)
    if behind:
        catch_up(memory, time.monotonic() + _SLICE_SECONDS)
    return behind


def prepare_for_search(memory: Memory) -> None:
    """A small backlog is done here. Of a large one the newest episodes go first, and the rest is the worker's."""
    if not is_behind(memory):
        return
    give_up = time.monotonic() + _SEARCH_WAITS_SECONDS
    query = """SELECT seq, area, key FROM changes WHERE +area = 'episode'
               AND seq > (SELECT seq FROM followers WHERE name = ?) ORDER BY seq DESC LIMIT ?"""
    for change in map(Change._make, memory.db.execute(query, (tables.NAME, _NEWEST_FIRST)).fetchall()):
        if time.monotonic() < give_up and not _is_heavy(memory, change):
            _apply(memory, change)
    catch_up(memory, give_up, light_only=True)
    if is_behind(memory):
        from lib.wake import wake

        wake(memory.places)


def catch_up(memory: Memory, give_up: float = math.inf, *, light_only: bool = False) -> None:
    from recall.search.writing import Writer

    while is_behind(memory):
        for change in changes.pending(memory.db, tables.NAME):
            if time.monotonic() > give_up or (light_only and _is_heavy(memory, change)):
                return
            _apply(memory, change)
            changes.advance(memory.db, tables.NAME, change.seq)
        if not changes.pending(memory.db, tables.NAME, 1):  # a project's knowledge is folded once, after its sessions
            for project in _stale_projects(memory):
                if time.monotonic() > give_up:
                    return
                Writer(memory, "knowledge", project).run()


def _is_heavy(memory: Memory, change: Change) -> bool:
    query = """SELECT 1 FROM episodes LEFT JOIN snapshots ON owner = episodes.path
               WHERE id = ? AND length(body) + 10 * coalesce(length(data), 0) > ?"""  # text packs about tenfold
    return bool(memory.db.execute(query, (change.key, _HEAVY_CHARACTERS)).fetchone())


def scrub(memory: Memory) -> None:
    """Leaves in the index no word of what the catalog no longer holds. The caller then truncates the WAL.

    FTS5 only marks a deletion, words and all, until its segments are merged.
    """
    catch_up(memory)
    memory.db.execute("INSERT INTO search_words (search_words) VALUES ('optimize')")


def _stale_projects(memory: Memory) -> list[str]:
    return [project for (project,) in memory.db.execute("SELECT project FROM search_stale")]


def _apply(memory: Memory, change: Change) -> None:
    from recall.search.writing import Writer

    # A snapshot's change can be the one that takes its session out, after which the project is no longer known.
    if change.area in ("episode", "snapshot", "fact") or (change.area, change.key) == ("edit", "ruling"):
        _mark_knowledge_stale(memory, change)
    if change.area in ("episode", "snapshot", "page"):
        Writer(memory, "page" if change.area == "page" else "episode", change.key).run()


def _mark_knowledge_stale(memory: Memory, change: Change) -> None:
    """The project that a session is in now, the one it was indexed under, and the playbook; for a ruling, all."""
    now, before = ("TRUE", "TRUE") if change.area == "edit" else ("id = :subject", "owner = :subject")
    query = f"""SELECT project FROM episodes WHERE +kind = 'session' AND {now} UNION
                SELECT project FROM search_documents WHERE area = 'episode' AND kind = 'session' AND {before}"""
    if found := memory.db.execute(query, {"subject": change.key.rpartition("/")[2]}).fetchall():
        projects = {"", *(project or "default" for (project,) in found)}
        with database.transaction(memory.db):
            query = "INSERT INTO search_stale VALUES (?, ?) ON CONFLICT DO UPDATE SET seq = max(seq, excluded.seq)"
            memory.db.executemany(query, [(project, change.seq) for project in projects])
