"""A table of everything that sessions and meetings said, so that a project's knowledge needs only its own rows."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

import msgspec

from lib import database
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.formats import facts, kinds, segments
from lib.formats.episode import Episode
from lib.formats.segments import Segment, item_id
from lib.memory import Memory
from lib.placeholders import is_placeholder, is_unnamed_speaker
from lib.privacy.redaction import redact
from lib.text import one_line
from wiki.extraction import answers
from wiki.knowledge.links import Link, Reconciliation

PLAYBOOK = ""
"""Stands for the project of what holds in every project."""
NO_PROJECT = "/none/"
"""Stands for the project of a meeting that names none. No project can have this name."""
TO_RECONCILE = DirtyKeys("knowledge.reconcile")
"""The episodes whose rows have changed since reconciling was last planned."""

_DIRTY = DirtyKeys("knowledge")
_EPISODES_AT_ONCE = 500
_FACT_TYPES = (Segment.TYPE, answers.Extraction.TYPE, Reconciliation.TYPE)
_VERDICTS = {"same": "same", "confirms": "confirm", "resolves": "resolve", "replaces": "retire"}
_ITEM_KINDS = (*get_args(segments.KnowledgeKind), "thread")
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
CREATE TABLE knowledge_placements (  -- a meeting without a project takes its projects from these episodes
    episode TEXT NOT NULL, meeting TEXT NOT NULL, PRIMARY KEY (episode, meeting)
);
"""


class Statement(NamedTuple):
    """One thing that an episode said. There are four sorts:

    - an item or an open thread, which has an `id`;
    - a verdict on the item `target`;
    - a term of the glossary;
    - evidence, such as work done: a `text` that is no item, but can settle one.
    """

    episode: str
    episode_kind: str
    at: float
    project: str
    origin: str
    """The episode's project. It differs from `project` only in the playbook."""
    payer: str
    """The machine that pays for reconciling it. Empty for what 4.0.0 read, which is not paid for again."""
    staged: bool
    kind: str = ""
    id: str = ""
    text: str = ""
    topic: str = "other"
    detail: str = ""
    """A decision's reason, or a term as JSON."""
    target: str = ""
    successor: str = ""
    """In a verdict: the item that replaces the target, or says the same."""
    owner: str = ""
    due: str = ""
    """The owner and the date of an action item, which is a thread."""

    @property
    def key(self) -> str:
        """The item's id, or one made in the same way for evidence."""
        return self.id or item_id(self.kind, self.text)


def _item(base: Statement, kind: str, text: str) -> Statement:
    return base._replace(kind=kind, id=item_id(kind, text), text=one_line(text))


def _evidence(base: Statement, kind: str, texts: Iterable[str]) -> list[Statement]:
    return [base._replace(kind=kind, text=one_line(text)) for text in texts]


def _of_summary(base: Statement, summary: segments.Summary) -> Iterator[Statement]:
    for lesson in summary.knowledge:
        placed = base._replace(project=PLAYBOOK) if lesson.scope == "global" else base
        yield _item(placed, lesson.kind, lesson.text)._replace(topic=lesson.topic, target=lesson.replaces)
    for decision in summary.decisions:
        yield _item(base, "decision", decision.what)._replace(detail=one_line(decision.reason))
    for thread in summary.open_threads:
        yield _item(base, "thread", thread)
    yield from _evidence(base, "done", summary.done)
    for term in summary.glossary:
        yield base._replace(kind="term", text=one_line(term.term), detail=msgspec.json.encode(term).decode())
    for verdict in summary.verdicts:
        yield base._replace(kind=verdict.action, target=verdict.id)


def _of_session(memory: Memory, episode: Episode) -> Iterator[Statement]:
    project = episode.project or "default"
    published = facts.about(memory.db, Segment, episode.id, published=True)
    staged = episode.staged or not published.keys() >= set(episode.items("segments"))
    for segment in segments.of(memory.db, episode):
        payer = episode.host if segment.isolated else ""
        base = Statement(episode.id, episode.kind, segment.end, project, project, payer, staged)
        yield from _of_summary(base, segment.summary)


def _of_meeting(memory: Memory, episode: Episode) -> Iterator[Statement]:
    extraction = answers.extraction(memory, episode, published=False)
    stored = facts.about(memory.db, answers.Extraction, episode.id).values()
    if not (fact := next((fact for fact in stored if fact.answer == extraction), None)):
        return
    project = answers.project_of(memory, episode, fact.answer) or NO_PROJECT
    payer = fact.host if fact.version else ""
    staged = episode.staged or answers.extraction(memory, episode, published=True) != extraction
    base = Statement(episode.id, episode.kind, episode.start, project, project, payer, staged)
    for decision in fact.answer.decisions:
        yield _item(base, "decision", decision)
    for action in fact.answer.actions:
        if isinstance(action, str):  # from 4.0.0: it has no owner, and no later episode was asked whether it is done
            yield from _evidence(base, "action", [action])
        else:
            owner = "" if is_placeholder(action.owner) or is_unnamed_speaker(action.owner) else action.owner
            item = _item(base, "thread", str(action))  # two people can be given the same task
            yield item._replace(text=one_line(action.what), owner=owner, due=action.due)
    yield from _evidence(base, "point", fact.answer.points)


def _of_note(memory: Memory, episode: Episode) -> Iterator[Statement]:
    """Yields the item that the user added. It may repeat a session's, so it is hidden while sessions are private."""
    if not memory.public.allows("session"):
        return
    project = PLAYBOOK if episode.text("scope") == "global" else episode.project or NO_PROJECT
    kind, topic = episode.text("item_kind"), episode.text("topic")
    base = Statement(episode.id, episode.kind, episode.start, project, project or NO_PROJECT, "", episode.staged)
    yield _item(base, kind if kind in _ITEM_KINDS else "fact", redact(episode.body))._replace(
        topic=topic if topic in ("structure", "run", "test", "deploy") else "other",
        target=episode.text("replaces"),
        owner=episode.text("owner"),
        due=episode.text("due"),
    )


_READERS = {"session": _of_session, "minutes": _of_meeting, kinds.KNOWLEDGE_NOTE: _of_note}
"""For each of `kinds.TEACHING`."""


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
    read = _READERS[episode.kind](memory, episode)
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
    meetings = [meeting for (meeting,) in memory.db.execute(query, (_json(changed),))]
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


def _json(values: Iterable[str]) -> str:
    return msgspec.json.encode(list(values)).decode()


def _query(memory: Memory, columns: str, where: str, rest: str = "", **values: object) -> list[sqlite3.Row]:
    """Queries the up-to-date rows of the kinds that are not private."""
    STATEMENTS.update(memory)
    allowed = memory.public.sql_allows("episode_kind")
    query = f"SELECT {columns} FROM knowledge_statements WHERE ({where}) AND {allowed} {rest}"
    return memory.db.execute(query, values).fetchall()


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
    return _select(memory, where, ids=_json(episodes), none=NO_PROJECT)


def made_since(memory: Memory, origin: str, since: float) -> list[Statement]:
    """Returns the items and evidence of a project's episodes from this time on."""
    where = "origin = :origin AND at >= :since AND text != '' AND kind != 'term'"
    return _select(memory, where, origin=origin, since=since)


def earliest(memory: Memory, episodes: Iterable[str]) -> dict[str, float]:
    """Returns the time at which these episodes first speak in each project, the PLAYBOOK and NO_PROJECT included."""
    where, ids = "episode IN (SELECT value FROM json_each(:ids))", _json(episodes)
    by_project = _query(memory, "project, min(at)", where, "GROUP BY project", ids=ids)
    by_origin = _query(memory, "origin, min(at)", where, "GROUP BY origin", ids=ids)
    return dict(map(tuple, [*by_project, *by_origin]))


def origins(memory: Memory) -> list[str]:
    """Returns the projects whose episodes have said anything."""
    return [row[0] for row in _query(memory, "DISTINCT origin", "origin != :none", none=NO_PROJECT)]


def owned_in(memory: Memory, episodes: Iterable[str]) -> list[Statement]:
    """Returns the published action items of these episodes that have an owner."""
    return _select(memory, "owner != '' AND episode IN (SELECT value FROM json_each(:ids))", True, ids=_json(episodes))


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
            return {PLAYBOOK, *origins(memory), *memory.episodes.count_by("project", retired=True)}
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
    where = "project NOT IN ('', :none) AND id != '' AND staged <= :staged"
    return sorted(row[0] for row in _query(memory, "DISTINCT project", where, none=NO_PROJECT, staged=not published))
