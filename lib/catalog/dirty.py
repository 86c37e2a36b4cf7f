"""Lists of keys whose derived data is out of date. All lists share the catalog's table `dirty`."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple


class DirtyKey(NamedTuple):
    key: str
    serial: int
    """Changes each time the key is marked, so work that began before the latest mark can be recognized."""


class DirtyKeys(NamedTuple):
    """One list. Its name is that of its owner, or that name, a dot and any word; see `Derived`."""

    name: str

    def mark(self, db: sqlite3.Connection, keys: Iterable[str]) -> None:
        db.executemany("REPLACE INTO dirty (list, key) VALUES (?, ?)", [(self.name, key) for key in keys])

    def oldest(self, db: sqlite3.Connection, limit: int = -1) -> list[DirtyKey]:
        return self._select(db, "ASC", limit)

    def newest(self, db: sqlite3.Connection, limit: int) -> list[DirtyKey]:
        return self._select(db, "DESC", limit)

    def has_any(self, db: sqlite3.Connection) -> bool:
        return bool(self.oldest(db, 1))

    def is_waiting(self, db: sqlite3.Connection, dirty: DirtyKey) -> bool:
        """Whether this mark still stands. It does not if the key was marked again, or another process finished it."""
        return bool(db.execute("SELECT 1 FROM dirty WHERE serial = ?", (dirty.serial,)).fetchone())

    def finish(self, db: sqlite3.Connection, dirty: DirtyKey) -> bool:
        """Removes a mark, and returns whether it still stood. Write the key's rows in the same transaction if so."""
        return db.execute("DELETE FROM dirty WHERE serial = ?", (dirty.serial,)).rowcount > 0

    def take(self, db: sqlite3.Connection, limit: int = -1) -> list[str]:
        """Removes and returns the oldest keys, for work that is done inside the caller's transaction."""
        return [dirty.key for dirty in self.oldest(db, limit) if self.finish(db, dirty)]

    def _select(self, db: sqlite3.Connection, order: str, limit: int) -> list[DirtyKey]:
        query = f"SELECT key, serial FROM dirty WHERE list = ? ORDER BY serial {order} LIMIT ?"
        return [DirtyKey(*row) for row in db.execute(query, (self.name, limit))]


def clear_lists_of(db: sqlite3.Connection, owner: str) -> None:
    db.execute("DELETE FROM dirty WHERE list = ?1 OR list GLOB ?1 || '.*'", (owner,))
