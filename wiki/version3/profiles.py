"""What version 3's pages said about a person or an organisation, apart from the lines about single episodes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar

import msgspec

from lib.catalog import pages
from lib.errors import BadInput
from lib.formats import facts
from lib.formats.episode import items_of, text_of
from lib.memory import Memory
from lib.text import fingerprint
from wiki import version3
from wiki.pages import page_file
from wiki.people import names, registry
from wiki.people.claims import Claim
from wiki.people.lookup import key
from wiki.people.registry import Entity
from wiki.version3.lines import without_contacts

PARTS = ("overview", "roles", "members", "timeline")
_COMPUTED_FIELDS = "title slug aliases status first_seen last_seen mention_count is_self members kind category"


class V3Page(msgspec.Struct, frozen=True, kw_only=True):
    """A whole page, stored under the fingerprint of its path."""

    TYPE: ClassVar[str] = "heirloom"

    path: str
    text: str
    meta: dict[str, Any]
    parts: dict[str, list[str]] = {}


class V3Profile:
    """Joins the stored pages of all of one person's or organisation's names. It is empty if there are none."""

    def __init__(self, memory: Memory, entity: Entity) -> None:
        self._memory = memory
        self._pages = [page for subject in subjects(entity) if (page := _stored(memory, subject))]

    def part(self, name: str) -> list[str]:
        """Returns the blocks of Markdown in one of the `PARTS`."""
        blocks = (block for page in self._pages for block in page.parts.get(name, ()))
        return list(dict.fromkeys(map(without_contacts, blocks)))

    def days(self) -> list[str]:
        """Returns the dates of the timeline's entries."""
        return re.findall(r"(?m)^- \*\*(\d{4}-\d\d-\d\d)", "\n".join(self.part("timeline")))

    def other_fields(self) -> dict[str, object]:
        """Returns the front matter that is not computed again. The first page that has a field wins."""
        fields: dict[str, object] = {}
        for page in self._pages:
            for name, value in page.meta.items():
                if name not in _COMPUTED_FIELDS.split():
                    fields.setdefault(name, value)
        return fields

    def web_field(self, name: str) -> str:
        """Returns a field of an organisation's web check, or "" if it was never filled in."""
        values = (text_of(page.meta, name) for page in self._pages)
        return next((value for value in values if value not in ("", "None", "unchecked")), "")

    def members(self) -> list[Entity | None]:
        """Returns the people in an organisation's front matter, with None for any who has no page now."""
        listed = (name for page in self._pages for name in items_of(page.meta, "members"))
        return [registry.named(self._memory, "people", key(name)) for name in listed]

    def member_lines(self) -> dict[str, str]:
        """Returns the lines about each member, by slug, linked to that person's page of today. Others are under ""."""
        found: dict[str, list[str]] = {}
        for line in self.part("members"):
            target = re.search(r"\.\./people/(.+?)\.md", line)
            person = registry.named(self._memory, "people", key(target[1])) if target else None
            text = line.replace(target[0], f"../people/{person.slug}.md") if target and person else line
            found.setdefault(person.slug if person else "", []).append(text)
        return {slug: "\n".join(texts) for slug, texts in found.items()}


def subjects(entity: Entity) -> list[str]:
    """Returns the subjects under which the pages for an entity's names are stored."""
    return [fingerprint(f"wiki/{entity.folder}/{slug}.md") for slug in entity.slugs]


def claims(memory: Memory, subject: str) -> list[Claim]:
    """Returns whom a stored page is about, if anyone."""
    page = _stored(memory, subject)
    return _claims(page.path, page.meta) if page else []


def not_taken_over(memory: Memory) -> Iterator[tuple[str, Claim, int]]:
    """Yields the subject, the claim and the count of mentions of each profile that is still version 3's own file."""
    for path, data in (pages.every(memory.db, "wiki/people/*") | pages.every(memory.db, "wiki/orgs/*")).items():
        with suppress(BadInput, ValueError):
            if b"episodic:seal" not in data and version3.is_page(path, parsed := page_file.load(data)):
                (claim,) = _claims(path, parsed.meta)
                count = text_of(parsed.meta, "mention_count")
                yield fingerprint(path), claim, int(count) if count.isdecimal() else 0


def _stored(memory: Memory, subject: str) -> V3Page | None:
    found = facts.about(memory.db, V3Page, subject, published=True).values()
    return next((fact.answer for fact in reversed(found) if memory.public.has_all(fact.inputs, retired=True)), None)


def _claims(path: str, meta: dict[str, Any]) -> list[Claim]:
    if not path.startswith(("wiki/people/", "wiki/orgs/")):
        return []
    _, folder, stem = path.removesuffix(".md").split("/", 2)
    aliases = tuple(filter(None, map(names.without_contacts, items_of(meta, "aliases"))))
    traits = text_of(meta, "company"), text_of(meta, "category"), text_of(meta, "is_self").lower() == "true"
    return [Claim(folder, text_of(meta, "title") or stem, aliases, *traits, slug=stem)]
