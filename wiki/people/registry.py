"""Stores the people and organisations that have pages, and the user's merges and splits."""

from collections.abc import Collection
from typing import ClassVar

import msgspec

from lib.formats import edits
from lib.memory import Memory
from lib.text import fingerprint


class Entity(msgspec.Struct, kw_only=True):
    folder: str
    keys: list[str]
    """Of the names that lead here, its own first."""
    slug: str
    title: str
    aliases: list[str]
    slugs: list[str]
    """What each of those names would be called alone."""
    company: str = ""
    """The group of the organisation."""
    category: str = ""
    is_self: bool = False

    @property
    def group(self) -> str:
        return f"{self.folder}/{self.keys[0]}"

    @property
    def path(self) -> str:
        return f"wiki/{self.folder}/{self.slug}.md"

    @property
    def check_subjects(self) -> list[str]:
        """Under which the web checks of its names are kept."""
        return [fingerprint(f"{self.folder}/{name}") for name in self.keys]


class Identity(msgspec.Struct, frozen=True):
    """The user's decision that names are, or are not, one. It holds their `token`s, so it repeats no name."""

    TYPE: ClassVar[str] = "identity"

    same: bool
    name: str
    others: tuple[str, ...]


Overrides = dict[frozenset[str], tuple[bool, str]]
"""For pairs of tokens, oldest first: whether they are one, and which keeps its page."""


def token(folder: str, name_key: str) -> str:
    return fingerprint(folder, name_key)


def overrides(memory: Memory) -> Overrides:
    decided: Overrides = {}
    for edit in edits.every(memory.db, Identity, published=True):
        for other in edit.payload.others:
            decided.pop(pair := frozenset((edit.payload.name, other)), None)
            decided[pair] = (edit.payload.same, edit.payload.name)
    return decided


def load(memory: Memory) -> dict[str, Entity]:
    rows = memory.db.execute("SELECT group_id, json FROM wiki_entities ORDER BY group_id")
    return {group: msgspec.json.decode(data, type=Entity) for group, data in rows}


def get(memory: Memory, group: str) -> Entity | None:
    row = memory.db.execute("SELECT json FROM wiki_entities WHERE group_id = ?", (group,)).fetchone()
    return msgspec.json.decode(row[0], type=Entity) if row else None


def named(memory: Memory, folder: str, name_key: str) -> Entity | None:
    query = "SELECT json FROM wiki_names JOIN wiki_entities USING (group_id) WHERE folder = ? AND key = ?"
    row = memory.db.execute(query, (folder, name_key)).fetchone()
    return msgspec.json.decode(row[0], type=Entity) if row else None


def replace(memory: Memory, groups: Collection[str], entities: Collection[Entity]) -> None:
    db, given = memory.db, (msgspec.json.encode(list(groups)).decode(),)
    for table in ("wiki_entities", "wiki_names"):
        db.execute(f"DELETE FROM {table} WHERE group_id IN (SELECT value FROM json_each(?))", given)
    for one in entities:
        db.execute("INSERT INTO wiki_entities VALUES (?, ?, ?)", (one.group, one.company, msgspec.json.encode(one)))
        db.executemany("INSERT INTO wiki_names VALUES (?, ?, ?)", [(one.folder, name, one.group) for name in one.keys])
