"""Small values that this machine keeps between runs, in queue.db. They hold none of the user's words."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

T = TypeVar("T")


@dataclass(frozen=True)
class Key(Generic[T]):
    """Names a value and its type. Names are stored, so they never change.

    A name that ends in `/` stands for many values: `of` gives the key of one, and `LocalValues.under` lists them.
    """

    name: str
    shape: Any
    default: T

    def of(self, member: str) -> "Key[T]":
        return Key(self.name + member, self.shape, self.default)


class LocalValues:
    """Unlike the catalog, these cannot be worked out again from the store."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def get(self, key: Key[T]) -> T:
        row = self.db.execute("SELECT value FROM notes WHERE key = ?", (key.name,)).fetchone()
        return msgspec.json.decode(row[0], type=key.shape) if row else key.default

    def set(self, key: Key[T], value: T) -> None:
        self.db.execute("REPLACE INTO notes VALUES (?, ?)", (key.name, msgspec.json.encode(value)))

    def delete(self, key: Key[Any]) -> None:
        self.db.execute("DELETE FROM notes WHERE key = ?", (key.name,))

    def under(self, key: Key[T]) -> dict[str, T]:
        """Every value of a key that stands for many, by member."""
        query = "SELECT key, value FROM notes WHERE key >= ?1 AND key < ?1 || char(1114111)"
        rows = self.db.execute(query, (key.name,))
        return {name.removeprefix(key.name): msgspec.json.decode(value, type=key.shape) for name, value in rows}

    def copy_to(self, other: "LocalValues", prefixes: Iterable[str]) -> None:
        """Copies the values whose names begin with one of the prefixes."""
        for prefix in prefixes:
            rows = self.db.execute("SELECT key, value FROM notes WHERE key GLOB ?", (f"{prefix}*",))
            other.db.executemany("REPLACE INTO notes VALUES (?, ?)", rows)
