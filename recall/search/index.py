"""Keeps the index in step with the catalog."""

import math
import time
from itertools import takewhile

from lib import database
from lib.catalog import changes
from lib.catalog.changes import Change
from lib.memory import Memory
from recall.search import tables

_SLICE_SECONDS = 1.0
_SEARCH_WAITS_SECONDS = 2.0
_NEWEST_FIRST = 20
_AT_ONCE = 50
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
    newest = map(Change._make, memory.db.execute(query, (tables.NAME, _NEWEST_FIRST)).fetchall())
    _apply(memory, [change for change in newest if not _is_heavy(memory, change)], give_up)
    catch_up(memory, give_up, light_only=True)
    if is_behind(memory):
        from lib.work.wake import wake

        wake(memory.places)


def catch_up(memory: Memory, give_up: float = math.inf, *, light_only: bool = False) -> None:
    from recall.search.writing import Writer

    while is_behind(memory) and time.monotonic() < give_up:
        if pending := changes.pending(memory.db, tables.NAME, _AT_ONCE):
            light = list(takewhile(lambda change: not (light_only and _is_heavy(memory, change)), pending))
            if not (seq := _apply(memory, light, give_up)):
                return
            changes.advance(memory.db, tables.NAME, seq)
        elif projects := _stale_projects(memory):  # a project's knowledge is folded once, after its sessions
            Writer(memory, "knowledge", projects[0]).run()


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


def _apply(memory: Memory, batch: list[Change], give_up: float) -> int:
    """Returns the `seq` of the last change that there was time for, or 0."""
    from recall.search.writing import Writer

    # First, since a change can be the one that takes a session out, after which its project is no longer known.
    with database.transaction(memory.db):
        for change in batch:
            if change.area in ("episode", "snapshot", "fact") or (change.area, change.key) == ("edit", "ruling"):
                _mark_knowledge_stale(memory, change)
    done = 0
    for change in takewhile(lambda _: time.monotonic() < give_up, batch):
        fact_type, _, subject = change.key.partition("/")
        if change.area == "page":
            Writer(memory, "page", change.key).run()
        elif change.area in ("episode", "snapshot"):
            Writer(memory, "episode", change.key).run()
        elif change.area == "fact" and fact_type in tables.READINGS:
            Writer(memory, "episode", subject).run()
        done = change.seq
    return done


def _mark_knowledge_stale(memory: Memory, change: Change) -> None:
    """The project that a session is in now, the one it was indexed under, and the playbook; for a ruling, all."""
    now, before = ("TRUE", "TRUE") if change.area == "edit" else ("id = :subject", "owner = :subject")
    query = f"""SELECT project FROM episodes WHERE +kind = 'session' AND {now} UNION
                SELECT project FROM search_documents WHERE area = 'episode' AND kind = 'session' AND {before}"""
    if found := memory.db.execute(query, {"subject": change.key.rpartition("/")[2]}).fetchall():
        projects = {"", *(project or "default" for (project,) in found)}
        query = "INSERT INTO search_stale VALUES (?, ?) ON CONFLICT DO UPDATE SET seq = max(seq, excluded.seq)"
        memory.db.executemany(query, [(project, change.seq) for project in projects])
