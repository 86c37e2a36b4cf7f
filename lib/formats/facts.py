"""Model answers, kept in the store so that nothing is paid for twice. Each names what it was drawn from."""

import sqlite3
from contextlib import suppress
from functools import cache
from typing import Any, Generic, TypeVar, cast

import msgspec

from lib.catalog import fact_files

T = TypeVar("T")


class Fact(msgspec.Struct, Generic[T], frozen=True, kw_only=True):
    type: str
    """The `TYPE` of the answer's class. It is part of the store's format."""
    subject: str
    """An episode's id, or the fingerprint of whatever else the answer is about."""
    fingerprint: str
    """Of everything that the model was given."""
    inputs: dict[str, str]
    """The ids of the episodes behind it, each with the fingerprint it had then."""
    host: str
    at: float
    version: int = 0
    """0 in what 4.0.0 wrote, and 1 since. Minutes that were read before the upgrade are not reconciled."""
    answer: T

    @property
    def path(self) -> str:
        return f"facts/{self.type}/{self.subject[0]}/{self.subject}.{self.fingerprint}.{self.host}.json"


def type_name(shape: Any) -> str:
    """The `TYPE` of a fact's answer or an edit's payload, under which its files are stored."""
    return str(shape.TYPE)


def encode(fact_or_edit: msgspec.Struct) -> bytes:
    """Returns the bytes of a fact's or an edit's file."""
    return msgspec.json.format(msgspec.json.encode(fact_or_edit), indent=1) + b"\n"


@cache
def decoder(envelope: Any, shape: type) -> msgspec.json.Decoder[Any]:
    """Returns a decoder for `envelope[shape]`. Building one takes longer than decoding with it."""
    return msgspec.json.Decoder(envelope[shape])


def about(db: sqlite3.Connection, shape: type[T], subject: str, *, published: bool = False) -> dict[str, Fact[T]]:
    """A subject's answers by fingerprint, oldest first. Of two for the same input, the lower name wins."""
    found: dict[str, Fact[T]] = {}
    for file in fact_files.about(db, type_name(shape), subject):
        if file.fingerprint not in found and not (published and file.staged):
            with suppress(msgspec.ValidationError):  # changed by hand: as good as absent
                found[file.fingerprint] = decoder(Fact, cast(type, shape)).decode(file.data)
    return dict(sorted(found.items(), key=lambda item: (item[1].at, item[0])))
