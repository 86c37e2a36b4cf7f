"""Defines the model answers that the wiki stores, and finds an episode's latest extraction."""

from datetime import date
from typing import Any, ClassVar, Literal

import msgspec

from lib.formats import facts
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.text import fingerprint, one_line

_MOST_GAPS = 8
"""A reading that was forgotten with an episode it drew on leaves a gap in the numbers."""


class Person(msgspec.Struct, frozen=True):
    name: str
    aliases: tuple[str, ...] = ()
    context: str = ""
    company: str = ""
    role: str = ""
    is_self: bool = False


class Org(msgspec.Struct, frozen=True):
    name: str
    aliases: tuple[str, ...] = ()
    context: str = ""
    category: Literal["other", "company", "hospital", "government", "academic"] = "other"


class Action(msgspec.Struct, frozen=True):
    """An action item. `due` is YYYY-MM-DD. The owner and the date are empty if the record gives none."""

    what: str
    owner: str = ""
    due: str = ""

    def __str__(self) -> str:
        details = ", ".join(detail for detail in (self.owner, self.due) if detail not in self.what)
        return f"{self.what} ({details})" if details else self.what

    def checked(self) -> "Action":
        """Returns it with a valid `due`. A deadline that is no date, such as "next sprint", moves into the text."""
        what, owner, due = map(one_line, (self.what, self.owner, self.due))
        try:
            return Action(what, owner, due and date.fromisoformat(due).isoformat())
        except ValueError:
            return Action(str(Action(what, due=due)), owner)


class Answer(msgspec.Struct, frozen=True):
    """What a model says of one part of minutes or of a diary entry."""

    people: tuple[Person, ...]
    orgs: tuple[Org, ...]
    title: str = ""
    summary: str = ""
    points: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    actions: tuple[Action, ...] = ()
    feelings: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    project: str = ""
    withdrawn: tuple[str, ...] = ()


class Extraction(msgspec.Struct, frozen=True):
    """What a model extracted from minutes or a diary entry."""

    TYPE: ClassVar[str] = "account"

    people: tuple[Person, ...]
    orgs: tuple[Org, ...]
    title: str = ""
    summary: str = ""
    points: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    actions: tuple[Action | str, ...] = ()
    """4.0.0 stored each as one sentence. Read them through `action_items`."""
    feelings: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    project: str = ""
    """The known project that the model took the meeting to be about. See `project_of`."""

    @property
    def action_items(self) -> list[Action]:
        return [Action(action) if isinstance(action, str) else action for action in self.actions]


class Progress(msgspec.Struct, frozen=True):
    """How far a long record has been read. It is removed once the Extraction is stored."""

    TYPE: ClassVar[str] = "progress"

    name: str
    """The name that the finished extraction will have."""
    characters: int
    so_far: Extraction


class Article(msgspec.Struct, frozen=True):
    TYPE: ClassVar[str] = "article"

    summary: str = ""
    theme: str = ""
    keywords: tuple[str, ...] = ()


class Overview(msgspec.Struct, frozen=True):
    TYPE: ClassVar[str] = "overview"

    overview: str = ""


class OrgCheck(msgspec.Struct, frozen=True):
    TYPE: ClassVar[str] = "orgcheck"

    found: bool = False
    official_name: str = ""
    website: str = ""
    summary: str = ""


class Named(msgspec.Struct, frozen=True):
    """The user's statement, through `enqueue.py`, that an episode is about a person or an organisation."""

    TYPE: ClassVar[str] = "named"

    slug: str
    person: Person | None = None
    org: Org | None = None


def project_of(memory: Memory, episode: Episode, answer: Extraction | None) -> str:
    """Returns the project that a meeting names or, failing that, the one that the model chose. It may be empty."""
    chosen = answer.project if answer else ""
    return episode.project or memory.settings.projects.get(chosen, chosen)


def extraction_name(episode: Episode, number: int) -> str:
    """Returns the stored name of an extraction. They are numbered, so the last is the same on every machine."""
    return fingerprint(episode.fingerprint, str(number))


def _last_extraction(memory: Memory, episode: Episode, published: bool) -> tuple[int, facts.Fact[Any] | None]:
    shape: type[Any] = Article if episode.kind == "web" else Extraction
    known = facts.about(memory.db, shape, episode.id, published=published)
    for number in reversed(range(len(known) + _MOST_GAPS if known else 0)):
        if fact := known.get(extraction_name(episode, number)):
            return number, fact
    return -1, None


def next_extraction_number(memory: Memory, episode: Episode) -> int:
    return _last_extraction(memory, episode, published=False)[0] + 1


def extraction(memory: Memory, episode: Episode, *, published: bool = True) -> Any:
    """The Article of a web page, the Extraction of anything else, or None."""
    _, last = _last_extraction(memory, episode, published)
    return last.answer if last and memory.public.has_all(last.inputs.keys() - {episode.id}, retired=True) else None
