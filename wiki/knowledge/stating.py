"""Reads what one session, meeting or note of the user's states: items, threads, terms and verdicts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

import msgspec

from lib.formats import facts, kinds, segments
from lib.formats.episode import Episode
from lib.formats.segments import Segment, item_id
from lib.memory import Memory
from lib.placeholders import is_placeholder, is_unnamed_speaker
from lib.privacy.redaction import redact
from lib.text import one_line
from wiki.extraction import answers

PLAYBOOK = ""
"""Stands for the project of what holds in every project."""
NO_PROJECT = "/none/"
"""Stands for the project of a meeting that names none. No project can have this name."""
_ITEM_KINDS = (*get_args(segments.KnowledgeKind), "thread")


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


READERS = {"session": _of_session, "minutes": _of_meeting, kinds.KNOWLEDGE_NOTE: _of_note}
"""For each of `kinds.TEACHING`."""
