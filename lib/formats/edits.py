"""User edits (notes, merges, pins, types, tombstones), one file each, never rewritten."""

import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar, cast

import msgspec

from lib.catalog import edit_files
from lib.files import write_atomic
from lib.formats import layout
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


def new(db: sqlite3.Connection, payload: T, edit_id: str = "") -> Edit[T]:
    """Makes an edit that comes after every edit in the catalog. It is not saved."""
    clock = round(max(time.time(), edit_files.latest_clock(db) + 0.001), 3)
    return Edit(type=type_name(type(payload)), id=edit_id or layout.new_id(), clock=clock, payload=payload)


def every(db: sqlite3.Connection, shape: type[T], *, published: bool = False) -> list[Edit[T]]:
    """Returns all edits of one type, in the order in which every machine applies them."""
    found = edit_files.find(db, [type_name(shape)])
    return _decode(shape, (file.data for file in found if not (published and file.staged)))


def _decode(shape: type[T], contents: Iterable[bytes]) -> list[Edit[T]]:
    found: list[Edit[T]] = []
    for data in contents:
        with suppress(msgspec.DecodeError):  # changed by hand: as good as absent
            found.append(decoder(Edit, cast(type, shape)).decode(data))
    return found


def keep_on_machine(places: Places, path: str, data: bytes) -> None:
    """Keeps a forgetting from a store that this machine leaves, so that its transcripts do not bring that back."""
    if not (file := places.state / "forgotten" / path.removeprefix("edits/")).exists():
        write_atomic(file, data)


def kept_on_machine(places: Places, shape: type[T]) -> list[Edit[T]]:
    """Returns the edits that `keep_on_machine` kept. Like a pause, they prevent recording and erase nothing."""
    return _decode(shape, map(Path.read_bytes, sorted(places.state.glob(f"forgotten/{type_name(shape)}/*.json"))))
