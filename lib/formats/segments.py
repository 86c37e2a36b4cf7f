"""What a model says of one range of a session's turns. Reports, pages and knowledge are all built from these."""

import re
import sqlite3
import unicodedata
from typing import ClassVar, Literal

import msgspec

from lib.formats import facts
from lib.formats.episode import Episode
from lib.placeholders import without_placeholders
from lib.text import fingerprint, one_line

KnowledgeKind = Literal["fix", "gotcha", "decision", "fact", "command", "preference"]
_FLAG = re.compile(r"((?<!\w)-\w+)")
_WIDE_GAP = re.compile(r" (?=[^\x00-\u2e7f])|(?<=[^\x00-\u2e7f]) ")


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
    """The id of an earlier item that this one contradicts."""


class Term(msgspec.Struct, frozen=True):
    term: str
    definition: str
    aliases: tuple[str, ...] = ()
    use: str = ""


class Verdict(msgspec.Struct, frozen=True):
    """What these turns showed about an earlier item or open thread."""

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

    def __post_init__(self) -> None:
        """Drops threads such as "None". It runs on decoding too, so stored answers lose theirs."""
        msgspec.structs.force_setattr(self, "open_threads", without_placeholders(self.open_threads))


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
    isolated: bool = False
    """Whether the model saw only this session. 4.0.0 also showed it other sessions' items, and had it judge them."""
    taken_back: tuple[str, ...] = ()
    """Those of its turns that the model was shown as taken back."""
    summary: Summary

    def misreads(self, taken_back: set[str]) -> bool:
        """Whether the model was shown other turns as taken back than are so now."""
        return taken_back.intersection(self.turns) != set(self.taken_back)


def of(db: sqlite3.Connection, episode: Episode) -> list[Segment]:
    """Returns the segments that an episode was assembled from, in order. A digest or version 3's report has none."""
    if not (names := episode.items("segments")):
        return []
    known = facts.about(db, Segment, episode.id)
    return [known[name].answer for name in names if name in known]


def _normalized(text: str) -> str:
    """Removes differences of typography, so that repeats are equal. A changed digit, word or flag always counts."""
    parts = _FLAG.split(one_line(unicodedata.normalize("NFKC", text).replace("`", "").replace("’", "'")))
    parts[::2] = [part.casefold() for part in parts[::2]]
    return re.sub(r"(?<=[^ ./])[.。!]$", "", _WIDE_GAP.sub("", "".join(parts)))


def item_id(kind: str, text: str) -> str:
    """Returns an id made from an item's words. Repeats share it, even if one is a fact and one a gotcha."""
    return fingerprint(kind if kind == "thread" else "", _normalized(text))[:10]


def left_standing(parts: list[Segment]) -> dict[str, tuple[str, str]]:
    """Returns the kind and text of what these segments stated and have not closed or overturned since, by id."""
    items: dict[str, tuple[str, str]] = {}
    for said in (segment.summary for segment in parts):
        closed = {one.id for one in said.verdicts if one.action != "confirm"} | {one.replaces for one in said.knowledge}
        stated: list[tuple[str, str]] = [(lesson.kind, lesson.text) for lesson in said.knowledge]
        stated += [("decision", one.what) for one in said.decisions] + [("thread", text) for text in said.open_threads]
        items = {key: item for key, item in items.items() if key not in closed}
        items |= {item_id(kind, text): (kind, text) for kind, text in stated}
    return items
