"""The lines that version 3's pages had about one episode. They are shown in the place of generated lines."""

import re
from collections.abc import Collection
from typing import ClassVar, Literal

import msgspec

from lib.formats import facts
from lib.memory import Memory
from wiki.people import names
from wiki.people.claims import Claim
from wiki.people.lookup import key


class V3Lines(msgspec.Struct, frozen=True):
    TYPE: ClassVar[str] = "inherited"

    folder: str
    part: Literal["entry", "decision", "dated"]
    text: str
    name: str = ""
    """The slug of the person or organisation whose page they were on, or else their theme."""


def about(memory: Memory, episode_id: str) -> list[V3Lines]:
    """Returns an episode's lines, except those that also cite an episode which is private or gone."""
    found = facts.about(memory.db, V3Lines, episode_id, published=True).values()
    shown = [fact.answer for fact in found if memory.public.has_all(fact.inputs.keys() - {episode_id}, retired=True)]
    return sorted(shown, key=lambda lines: lines.text)


def theme(found: list[V3Lines]) -> str:
    """Returns the theme under which a web page was listed, or ""."""
    return next((lines.name for lines in found if lines.name), "")


def claims(found: list[V3Lines]) -> list[Claim]:
    """Returns the people and organisations on whose pages the lines were."""
    return [Claim(lines.folder, lines.name, slug=lines.name) for lines in found if lines.folder in ("people", "orgs")]


def render(found: list[V3Lines], folder: str, part: str, path: str, name_keys: Collection[str]) -> str:
    """Returns the Markdown for one part of the page at `path`, with links that work from there.

    `name_keys` are those of the person or organisation that the page is about, if any.
    """
    chosen = [lines for lines in found if (lines.folder, lines.part) == (folder, part)]
    if name_keys:
        texts = [without_contacts(lines.text) for lines in chosen if key(lines.name, folder) in name_keys]
    else:
        texts = [lines.text for lines in chosen]
    return re.sub(r"(?<=[(<])(?:\.\./)+raw/", "../" * path.count("/") + "raw/", "\n".join(texts))


def without_contacts(text: str) -> str:
    """Removes addresses and phone numbers from Markdown, and keeps its layout and link targets."""
    parts = re.split(r"(\]\([^)]*\))", text)
    parts[::2] = map(names.strip_contacts, parts[::2])
    return "".join(parts)
