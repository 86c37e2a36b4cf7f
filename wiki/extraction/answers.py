"""Defines the model answers that the wiki stores, and finds an episode's latest extraction."""

from typing import Any, ClassVar, Literal

import msgspec

from lib.formats import facts
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.text import fingerprint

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


class Extraction(msgspec.Struct, frozen=True):
    """What a model extracted from minutes or a diary entry."""

    TYPE: ClassVar[str] = "account"

    people: tuple[Person, ...]
    orgs: tuple[Org, ...]
    title: str = ""
    summary: str = ""
    points: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    feelings: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()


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
