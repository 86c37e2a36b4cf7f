"""Each thing that a segment said, as a row that follows the catalog, so that a fold reads one project's rows only."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from lib import database
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.formats import segments
from lib.formats.episode import RETIRED, Episode
from lib.formats.segments import item_id
from lib.memory import Memory
from lib.text import one_line

PLAYBOOK = ""
"""Stands for the project of what holds in every project."""

_DIRTY = DirtyKeys("knowledge")
_SESSIONS_AT_ONCE = 500
_SCHEMA = """
CREATE TABLE knowledge_statements (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used again, so that `version` can count on it
    episode TEXT NOT NULL, at REAL NOT NULL, project TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL,
    text TEXT NOT NULL, topic TEXT NOT NULL, detail TEXT NOT NULL, target TEXT NOT NULL, staged INTEGER NOT NULL
);
CREATE INDEX knowledge_by_episode ON knowledge_statements (episode);
CREATE INDEX knowledge_by_project ON knowledge_statements (project, kind, id, target, staged);
CREATE INDEX knowledge_by_id ON knowledge_statements (id) WHERE id != '';
CREATE INDEX knowledge_by_target ON knowledge_statements (target) WHERE target != '';
"""


class Statement(NamedTuple):
    """An item, a thread or a term being stated; or, with no `id`, a verdict on the `target`."""

    episode: str
    at: float
    project: str
    kind: str
    id: str = ""
    text: str = ""
    topic: str = "other"
    detail: str = ""
    """A decision's reason, or a term as JSON."""
    target: str = ""


def _stated(base: Statement, kind: str, text: str) -> Statement:
    return base._replace(kind=kind, id=item_id(kind, text), text=one_line(text))


def _read(episode: Episode, segment: segments.Segment) -> Iterator[Statement]:
    said, base = segment.summary, Statement(episode.id, segment.end, episode.project or "default", "")
    for lesson in said.knowledge:
        shelf = base._replace(project=PLAYBOOK) if lesson.scope == "global" else base
        yield _stated(shelf, lesson.kind, lesson.text)._replace(topic=lesson.topic, target=lesson.replaces)
    for decision in said.decisions:
        yield _stated(base, "decision", decision.what)._replace(detail=one_line(decision.reason))
    for thread in said.open_threads:
        yield _stated(base, "thread", thread)
    for term in said.glossary:
        yield base._replace(kind="term", text=one_line(term.term), detail=msgspec.json.encode(term).decode())
    for verdict in said.verdicts:
        yield base._replace(kind=verdict.action, target=verdict.id)


def _restate(memory: Memory, episode_id: str) -> None:
    db, episode = memory.db, memory.episodes.get(episode_id)
    db.execute("DELETE FROM knowledge_statements WHERE episode = ?", (episode_id,))
    if episode and episode.kind == "session" and episode.status not in RETIRED:
        waiting = "SELECT 1 FROM facts WHERE type = 'segment' AND subject = ? AND staged"
        staged = episode.staged or bool(db.execute(waiting, (episode_id,)).fetchone())
        said = [row for segment in segments.of(db, episode) for row in _read(episode, segment)]
        rows = [(*row, staged) for row in said if row.text or (row.target and not row.id)]
        db.executemany("INSERT INTO knowledge_statements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def sessions_in(batch: list[changes.Change]) -> list[str]:
    """The ids of the episodes whose statements these changes may alter."""
    keys = [c.key for c in batch if c.area == "episode" or (c.area == "fact" and c.key.startswith("segment/"))]
    return list(dict.fromkeys(key.removeprefix("segment/") for key in keys))


def _mark(memory: Memory, batch: list[changes.Change]) -> None:
    _DIRTY.mark(memory.db, sessions_in(batch))


def _restate_some(memory: Memory) -> bool:
    if not _DIRTY.has_any(memory.db):
        return False
    with database.transaction(memory.db):
        for episode_id in _DIRTY.take(memory.db, _SESSIONS_AT_ONCE):
            _restate(memory, episode_id)
    return True


STATEMENTS = Derived(name="knowledge", version=1, schema=_SCHEMA, apply=_mark, work=_restate_some)


def _query(memory: Memory, query: str, **values: object) -> list[sqlite3.Row]:
    STATEMENTS.update(memory)
    return [] if "session" in memory.settings.private_kinds else memory.db.execute(query, values).fetchall()


def _select(memory: Memory, where: str, published: bool = False, **values: object) -> list[Statement]:
    query = f"""SELECT {", ".join(Statement._fields)} FROM knowledge_statements
                WHERE ({where}) AND staged <= :staged ORDER BY at, episode, serial"""
    return list(map(Statement._make, _query(memory, query, staged=not published, **values)))


def made_in(memory: Memory, project: str, published: bool) -> list[Statement]:
    """The statements of a project's items and threads, oldest first."""
    return _select(memory, "project = :project AND id != ''", published, project=project)


def made_on_threads(memory: Memory, project: str) -> list[Statement]:
    """The part of `made_in` that decides what became of a project's threads."""
    return _select(memory, "project = :project AND id != '' AND (kind = 'thread' OR target != '')", project=project)


def version(memory: Memory, project: str) -> list[object]:
    """Changes whenever a statement that bears on the project comes or goes."""
    query = """SELECT count(*), max(serial) FROM knowledge_statements WHERE project = :project UNION ALL
               SELECT count(*), max(serial) FROM knowledge_statements WHERE project = '' AND target != ''"""
    return list(map(tuple, _query(memory, query, project=project)))


def made_by(memory: Memory, episodes: list[str]) -> list[Statement]:
    return _select(memory, "episode IN (SELECT value FROM json_each(:ids))", ids=msgspec.json.encode(episodes).decode())


def aimed_at(memory: Memory, project: str, published: bool) -> list[Statement]:
    """The verdicts and contradictions that may bear on those. Any project's sessions can judge the playbook."""
    if project == PLAYBOOK:
        where = "target != '' AND target IN (SELECT id FROM knowledge_statements WHERE project = '')"
    else:
        where = """target != '' AND (project = :project OR project = '' AND EXISTS (SELECT 1 FROM episodes
                   WHERE episodes.id = episode AND episodes.project = :project))"""
    return _select(memory, where, published, project=project)


def terms(memory: Memory, project: str | None, published: bool) -> list[Statement]:
    where = "kind = 'term'" if project is None else "project = :project AND kind = 'term'"
    return _select(memory, where, published, project=project)


def holders(memory: Memory, wanted: str) -> list[str]:
    """The projects that have an item with this id."""
    return sorted({said.project for said in _select(memory, "id != '' AND id = :id", id=wanted)})


def projects(memory: Memory, *, published: bool = False) -> list[str]:
    """The projects that have any item or thread."""
    query = "SELECT DISTINCT project FROM knowledge_statements WHERE project != '' AND id != '' AND staged <= :staged"
    return sorted(row[0] for row in _query(memory, query, staged=not published))
