"""The small notes that this machine keeps between runs. They hold no user's words."""

import sqlite3
from typing import Any

import msgspec


class Notes:
    """JSON values by key. Unlike the catalog, they cannot be worked out again from the store."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def get(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return msgspec.json.decode(row[0]) if row else default

    def set(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO notes VALUES (?, ?)", (key, msgspec.json.encode(value)))

    def delete(self, key: str) -> None:
        self.db.execute("DELETE FROM notes WHERE key = ?", (key,))

    def under(self, prefix: str) -> dict[str, Any]:
        """The notes whose keys begin so, by the rest of the key."""
        rows = self.db.execute("SELECT key, value FROM notes WHERE key >= ?1 AND key < ?1 || char(1114111)", (prefix,))
        return {key.removeprefix(prefix): msgspec.json.decode(value) for key, value in rows}
