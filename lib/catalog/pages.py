"""The wiki's pages, as they were last read from the store or from staging."""

import sqlite3


def get(db: sqlite3.Connection, path: str) -> bytes | None:
    row = db.execute("SELECT data FROM pages WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def paths(db: sqlite3.Connection) -> list[str]:
    return [path for (path,) in db.execute("SELECT path FROM pages ORDER BY path")]


def every(db: sqlite3.Connection, pattern: str = "*") -> dict[str, bytes]:
    """Returns the bytes of the pages whose path matches a glob pattern, by path."""
    return dict(map(tuple, db.execute("SELECT path, data FROM pages WHERE path GLOB ? ORDER BY path", (pattern,))))
