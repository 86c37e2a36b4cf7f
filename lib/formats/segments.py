"""What a model says of one range of a session's turns. Reports, pages and knowledge are all built from these."""

import sqlite3
from typing import ClassVar, Literal

import msgspec

from lib.formats import facts
from lib.formats.episode import Episode

KnowledgeKind = Literal["fix", "gotcha", "decision", "fact", "command", "preference"]


class Decision(msgspec.Struct, frozen=True):
    what: str
    reason: str = ""
    evidence: str = ""


class FileNote(msgspec.Struct, frozen=True):
    path: str
    note: str


class Lesson(msgspec.Struct, frozen=True):
    """Something worth knowing in a later session."""

    kind: KnowledgeKind
    text: str
    topic: Literal["structure", "run", "test", "deploy", "other"] = "other"
    scope: Literal["project", "global"] = "project"
    replaces: str = ""
    """The id of a known item that this one contradicts."""


class Term(msgspec.Struct, frozen=True):
    term: str
    definition: str
    aliases: tuple[str, ...] = ()
    use: str = ""


class Verdict(msgspec.Struct, frozen=True):
    """What these turns showed about a known item or open thread."""

    id: str
    action: Literal["confirm", "resolve", "retire"]


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    overview: str
    """Of the whole session so far. Everything below covers this segment only."""
    done: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()
    open_threads: tuple[str, ...] = ()
    files: tuple[FileNote, ...] = ()
    notes: tuple[str, ...] = ()
    knowledge: tuple[Lesson, ...] = ()
    glossary: tuple[Term, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    tags: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    confidence: float = 0.5


class Segment(msgspec.Struct, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "segment"

    start: float
    end: float
    turns: tuple[str, ...]
    """The identities of the turns that it covers."""
    events: int
    """How many events of its last turn it covers; a turn that grows afterwards continues in the next segment."""
    shortened: bool = False
    """Whether more than tool output had to be left out to fit the model."""
    summary: Summary


def of(db: sqlite3.Connection, episode: Episode) -> list[Segment]:
    """The segments that an episode was assembled from, in order. A digest or a predecessor's report has none."""
    if not (names := episode.items("segments")):
        return []
    known = facts.about(db, Segment, episode.id)
    return [known[name].answer for name in names if name in known]
