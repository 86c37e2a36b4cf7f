"""The user's word (notes, merges, pins, types, tombstones), one file each, never rewritten."""

import sqlite3
import time
from contextlib import suppress
from typing import Generic, TypeVar, cast

import msgspec

from lib.files import write_atomic
from lib.formats.facts import decoder, type_name
from lib.places import Places

T = TypeVar("T")
FORGETTINGS = ("tombstone", "forgottenactivity", "lag")
"""The types that erase. They hold only in the store that they were made in, and are never copied to another."""


class Edit(msgspec.Struct, Generic[T], frozen=True, kw_only=True):
    type: str
    """The `TYPE` of the payload's class. It is part of the store's format."""
    id: str
    clock: float
    """The time, pushed past every edit that its machine knew, so that a slow clock cannot reorder two."""
    payload: T = msgspec.field(name="word")

    @property
    def path(self) -> str:
        return f"edits/{self.type}/{self.id}.json"


def next_clock(db: sqlite3.Connection) -> float:
    latest: float = db.execute("SELECT coalesce(max(clock), 0) FROM edits").fetchone()[0]
    return round(max(time.time(), latest + 0.001), 3)


def every(db: sqlite3.Connection, shape: type[T], *, published: bool = False) -> list[Edit[T]]:
    """All edits of one type, in the order in which every machine applies them."""
    query = "SELECT json FROM edits WHERE type = ? AND staged <= ? ORDER BY clock, path"
    found: list[Edit[T]] = []
    for (data,) in db.execute(query, (type_name(shape), not published)):
        with suppress(msgspec.ValidationError):  # changed by hand: as good as absent
            found.append(decoder(Edit, cast(type, shape)).decode(data))
    return found


def keep_on_machine(places: Places, path: str, data: bytes) -> None:
    """Keeps a forgetting from a store that this machine leaves, so that its transcripts do not bring that back."""
    if not (file := places.state / "forgotten" / path.removeprefix("edits/")).exists():
        write_atomic(file, data)


def kept_on_machine(places: Places, shape: type[T]) -> list[Edit[T]]:
    """They keep things from being recorded here, as a pause does, and erase nothing."""
    found: list[Edit[T]] = []
    for file in sorted(places.state.glob(f"forgotten/{type_name(shape)}/*.json")):
        with suppress(msgspec.DecodeError):
            found.append(decoder(Edit, cast(type, shape)).decode(file.read_bytes()))
    return found
