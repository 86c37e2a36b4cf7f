"""A table of everything that sessions and meetings said, so that a project's knowledge needs only its own rows."""

import sqlite3
from collections.abc import Iterable, Iterator

from lib import database
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.database import as_json
from lib.formats import facts, kinds
from lib.formats.episode import Episode
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.placeholders import is_placeholder
from wiki.extraction import answers
from wiki.knowledge.links import Link, Reconciliation
from wiki.knowledge.stating import NO_PROJECT, PLAYBOOK, READERS, Statement

TO_RECONCILE = DirtyKeys("knowledge.reconcile")
"""The episodes whose rows have changed since reconciling was last planned."""

_DIRTY = DirtyKeys("knowledge")
_EPISODES_AT_ONCE = 500
_FACT_TYPES = (Segment.TYPE, answers.Extraction.TYPE, Reconciliation.TYPE)
_VERDICTS = {"same": "same", "confirms": "confirm", "resolves": "resolve", "replaces": "retire"}
_SCHEMA = """
CREATE TABLE knowledge_statements (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used again, so that `version` can count on it
    episode TEXT NOT NULL, episode_kind TEXT NOT NULL, at REAL NOT NULL, project TEXT NOT NULL, origin TEXT NOT NULL,
    payer TEXT NOT NULL, staged INTEGER NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, text TEXT NOT NULL,
    topic TEXT NOT NULL, detail TEXT NOT NULL, target TEXT NOT NULL, successor TEXT NOT NULL,
    owner TEXT NOT NULL, due TEXT NOT NULL
);
CREATE INDEX knowledge_by_episode ON knowledge_statements (episode);
CREATE INDEX knowledge_by_project ON knowledge_statements (project, kind, id, target, staged, episode_kind);
CREATE INDEX knowledge_by_origin ON knowledge_statements (origin, at);
CREATE INDEX knowledge_by_id ON knowledge_statements (id) WHERE id != '';
CREATE INDEX knowledge_by_target ON knowledge_statements (target) WHERE target != '';
CREATE INDEX knowledge_with_owners ON knowledge_statements (episode, episode_kind) WHERE owner != '';
CREATE TABLE knowledge_placements (  -- a meeting without a project takes its projects from these episodes
    episode TEXT NOT NULL, meeting TEXT NOT NULL, PRIMARY KEY (episode, meeting)
);
"""


def _verdicts(memory: Memory, episode: Episode, said: list[Statement]) -> Iterator[Statement]:
    """Yields the verdicts that reconciling gave on behalf of an episode's statements."""
    published = facts.about(memory.db, Reconciliation, episode.id, published=True)
    for name, fact in facts.about(memory.db, Reconciliation, episode.id).items():
        for link in fact.answer.links:
            for source in (one for one in said if one.text and one.kind != "term" and one.key == link.new):
                staged = source.staged or name not in published
                yield from _verdict(memory, source._replace(staged=staged), link)


def _verdict(memory: Memory, source: Statement, link: Link) -> Iterator[Statement]:
    placed = [source]
    if source.project == NO_PROJECT:
        names = _projects_of_target(memory, source.episode, link, source.at)
        placed = [source._replace(project=name, origin=name) for name in names]
        # A decision that bears on a project's item joins that project.
        yield from (one for one in placed if one.kind == "decision" and one.project != NO_PROJECT)
    for one in placed:
        yield one._replace(kind=_VERDICTS[link.relation], id="", text="", detail="", target=link.old, successor=one.id)


def _project_of(memory: Memory, episode: Episode) -> str:
    if episode.kind == "minutes":
        return answers.project_of(memory, episode, answers.extraction(memory, episode, published=False))
    return episode.project or ("default" if episode.kind == "session" else "")


def _projects_of_target(memory: Memory, meeting: str, link: Link, before: float) -> Iterator[str]:
    """Yields the projects of a link's older item. One from a meeting without a project is where its own links lead."""
    memory.db.execute("REPLACE INTO knowledge_placements VALUES (?, ?)", (link.old_episode, meeting))
    older = memory.episodes.get(link.old_episode)
    if not older or older.start >= before:
        return
    if project := _project_of(memory, older):
        yield project
        return
    yield NO_PROJECT
    for fact in facts.about(memory.db, Reconciliation, older.id).values():
        for onward in fact.answer.links:
            if onward.new == link.old:
                yield from _projects_of_target(memory, meeting, onward, older.start)


def _restate(memory: Memory, episode_id: str) -> None:
    db, episode = memory.db, memory.episodes.get(episode_id)
    db.execute("DELETE FROM knowledge_statements WHERE episode = ?", (episode_id,))
    db.execute("DELETE FROM knowledge_placements WHERE meeting = ?", (episode_id,))
    if not episode or episode.kind not in kinds.TEACHING or not episode.is_listed:
        return
    read = READERS[episode.kind](memory, episode)
    said = [one for one in read if not is_placeholder(one.text) or (one.target and not one.id)]
    rows = dict.fromkeys([*said, *_verdicts(memory, episode, said)])
    db.executemany(f"INSERT INTO knowledge_statements VALUES (NULL{', ?' * len(Statement._fields)})", rows)
    if rows:
        TO_RECONCILE.mark(db, [episode_id])


def episodes_in(batch: list[changes.Change]) -> list[str]:
    """Returns the ids of the episodes whose statements these changes may alter."""
    return changes.episode_ids(batch, _FACT_TYPES)


def _mark(memory: Memory, batch: list[changes.Change]) -> None:
    changed = episodes_in(batch)
    query = "SELECT meeting FROM knowledge_placements WHERE episode IN (SELECT value FROM json_each(?))"
    meetings = [meeting for (meeting,) in memory.db.execute(query, (as_json(changed),))]
    _DIRTY.mark(memory.db, [*changed, *meetings])


def _restate_some(memory: Memory) -> bool:
    if not _DIRTY.has_any(memory.db):
        return False
    with database.transaction(memory.db):
        for episode_id in _DIRTY.take(memory.db, _EPISODES_AT_ONCE):
            _restate(memory, episode_id)
    return True


STATEMENTS = Derived(
    name="knowledge",
    version=5,
    schema=_SCHEMA,
    apply=_mark,
    work=_restate_some,
    settings=lambda memory: (memory.settings.private_kinds, memory.settings.projects),  # they decide what minutes say
)


def _query(memory: Memory, columns: str, where: str, rest: str = "", **values: object) -> list[sqlite3.Row]:
    """Queries the up-to-date rows of the kinds that are not private."""
    STATEMENTS.update(memory)
    allowed = memory.public.sql_allows("episode_kind")
    query = f"SELECT {columns} FROM knowledge_statements WHERE ({where}) AND {allowed} {rest}"
    return memory.db.execute(query, values).fetchall()


def _distinct(memory: Memory, column: str, where: str, **values: object) -> list[str]:
    STATEMENTS.update(memory)
    query = database.distinct("knowledge_statements", column, f"{where} AND {memory.public.sql_allows('episode_kind')}")
    return [value for (value,) in memory.db.execute(query, values)]


def _select(memory: Memory, where: str, published: bool = False, **values: object) -> list[Statement]:
    columns, where = ", ".join(Statement._fields), f"({where}) AND staged <= :staged"
    rows = _query(memory, columns, where, "ORDER BY at, episode, serial", staged=not published, **values)
    return list(map(Statement._make, rows))


def made_in(memory: Memory, project: str, published: bool) -> list[Statement]:
    """Returns the statements of a project's items and threads, oldest first. NO_PROJECT has only threads."""
    where = "project = :project AND id != ''" + (" AND kind = 'thread'" if project == NO_PROJECT else "")
    return _select(memory, where, published, project=project)


def made_on_threads(memory: Memory, project: str, published: bool) -> list[Statement]:
    """Returns the part of `made_in` that decides what became of a project's threads."""
    where = "project = :project AND id != '' AND (kind = 'thread' OR target != '')"
    return _select(memory, where, published, project=project)


def made_by(memory: Memory, episodes: Iterable[str]) -> list[Statement]:
    """Returns what these episodes said in any project or the playbook."""
    where = "episode IN (SELECT value FROM json_each(:ids)) AND project != :none"
    return _select(memory, where, ids=as_json(episodes), none=NO_PROJECT)


def made_since(memory: Memory, origin: str, since: float) -> list[Statement]:
    """Returns the items and evidence of a project's episodes from this time on."""
    where = "origin = :origin AND at >= :since AND text != '' AND kind != 'term'"
    return _select(memory, where, origin=origin, since=since)


def earliest(memory: Memory, episodes: Iterable[str]) -> dict[str, float]:
    """Returns the time at which these episodes first speak in each project, the PLAYBOOK and NO_PROJECT included."""
    where, ids = "episode IN (SELECT value FROM json_each(:ids))", as_json(episodes)
    by_project = _query(memory, "project, min(at)", where, "GROUP BY project", ids=ids)
    by_origin = _query(memory, "origin, min(at)", where, "GROUP BY origin", ids=ids)
    return dict(map(tuple, [*by_project, *by_origin]))


def origins(memory: Memory) -> list[str]:
    """Returns the projects whose episodes have said anything."""
    return _distinct(memory, "origin", "value != :none", none=NO_PROJECT)


def owned_in(memory: Memory, episodes: Iterable[str]) -> list[Statement]:
    """Returns the published action items of these episodes that have an owner."""
    return _select(
        memory, "owner != '' AND episode IN (SELECT value FROM json_each(:ids))", True, ids=as_json(episodes)
    )


def with_owners(memory: Memory) -> list[str]:
    """Returns the episodes that gave anyone an action item."""
    return [row[0] for row in _query(memory, "DISTINCT episode", "owner != ''")]


def has_payer(memory: Memory, host: str) -> bool:
    """Whether this machine pays for reconciling any statement."""
    return bool(_query(memory, "1", "payer = :host", "LIMIT 1", host=host))


def version(memory: Memory, project: str) -> list[object]:
    """Returns a value that changes whenever a statement that bears on the project comes or goes."""
    parts = ("project = :project", "project = '' AND target != ''")
    return [tuple(_query(memory, "count(*), max(serial)", where, project=project)[0]) for where in parts]


def every_project(memory: Memory) -> set[str]:
    """Returns the playbook and each project that may have items."""
    return {PLAYBOOK, *origins(memory), *memory.episodes.projects()}


def projects_judged(memory: Memory, batch: list[changes.Change]) -> set[str]:
    """Returns the projects whose items these changes may alter through a meeting, a note or reconciling."""
    reconciled = changes.fact_subjects(batch, [Reconciliation.TYPE])
    found: set[str] = set()
    for episode_id in episodes_in(batch):
        episode = memory.episodes.get(episode_id)
        if episode and episode.kind == "session":
            found |= {PLAYBOOK, episode.project or "default"} if episode_id in reconciled else set()
        elif not episode or episode.kind in kinds.TEACHING:
            # Where a changed or removed meeting used to count is not recorded. Such changes are few.
            return every_project(memory)
    return found


def aimed_at(memory: Memory, project: str, published: bool) -> list[Statement]:
    """Returns the verdicts that may bear on a project's items. Any episode can judge the playbook and NO_PROJECT."""
    if project in (PLAYBOOK, NO_PROJECT):
        where = "target != '' AND target IN (SELECT id FROM knowledge_statements WHERE project = :project)"
    else:
        where = "target != '' AND origin = :project"
    return _select(memory, where, published, project=project)


def terms(memory: Memory, project: str | None, published: bool) -> list[Statement]:
    where = "kind = 'term'" if project is None else "project = :project AND kind = 'term'"
    return _select(memory, where, published, project=project)


def of_item(memory: Memory, wanted: str) -> list[Statement]:
    """Returns every statement of the item with this id, in any project."""
    where = "id != '' AND id = :id AND (project != :none OR kind = 'thread')"
    return _select(memory, where, id=wanted, none=NO_PROJECT)


def projects(memory: Memory, *, published: bool = False) -> list[str]:
    """Returns the projects that have any item or thread."""
    where = "value NOT IN ('', :none) AND id != '' AND staged <= :staged"
    return _distinct(memory, "project", where, none=NO_PROJECT, staged=not published)


def projects_with_actions(memory: Memory) -> list[str]:
    """Returns the projects, NO_PROJECT included, that have a thread from a meeting or with an owner."""
    where = "value != '' AND kind = 'thread' AND id != '' AND (episode_kind = 'minutes' OR owner != '')"
    return _distinct(memory, "project", where)
