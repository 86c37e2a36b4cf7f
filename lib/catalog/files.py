"""What the catalog knows about each file that it has read. `mirror.content` returns a file's bytes."""

import sqlite3
from typing import NamedTuple


class FileRecord(NamedTuple):
    path: str
    stamp: str
    """`size:mtime in nanoseconds` when it was read. If it is empty or begins with `?`, the next scan reads it again."""
    digest: str
    """The fingerprint of its bytes."""
    staged: bool
    error: str | None
    """Why it could not be read."""


def get(db: sqlite3.Connection, path: str) -> FileRecord | None:
    return next(iter(_select(db, "path = ?", path)), None)


def every(db: sqlite3.Connection, under: str = "") -> list[FileRecord]:
    """Returns all files, or those in one folder of the store, by path."""
    return _select(db, "path > ?1 || '/' AND path < ?1 || '0'", under) if under else _select(db, "TRUE")


def staged(db: sqlite3.Connection) -> list[FileRecord]:
    return _select(db, "staged")


def unreadable(db: sqlite3.Connection) -> dict[str, str]:
    """Returns the reason for each file that could not be read, by path."""
    return {file.path: file.error or "" for file in _select(db, "error IS NOT NULL")}


def _select(db: sqlite3.Connection, where: str, *values: object) -> list[FileRecord]:
    rows = db.execute(f"SELECT path, stamp, digest, staged, error FROM files WHERE {where} ORDER BY path", values)
    return [FileRecord(path, stamp, digest, bool(staged), error) for path, stamp, digest, staged, error in rows]


def add_unreadable(db: sqlite3.Connection, path: str, reason: str, *, staged: bool) -> None:
    """Lists a file whose bytes could not be fetched, unless an earlier version of it is known."""
    db.execute("INSERT OR IGNORE INTO files VALUES (?, '', '', ?, ?)", (path, staged, reason))


def mark_unstaged(db: sqlite3.Connection, path: str) -> None:
    """Records that a file has left staging, so that the next scan looks for it in the store."""
    db.execute("UPDATE files SET staged = 0, digest = '', stamp = '' WHERE path = ? AND staged", (path,))


def clear_stamps(db: sqlite3.Connection) -> None:
    """Makes the next scan read every file again, even one whose size and time are unchanged."""
    db.execute("UPDATE files SET stamp = ''")


def last_scan(db: sqlite3.Connection, store: str) -> float | None:
    """Returns when the store at this path was last read in full."""
    row = db.execute("SELECT finished FROM scans WHERE store = ?", (store,)).fetchone()
    return row[0] if row else None


def record_scan(db: sqlite3.Connection, store: str, finished: float) -> None:
    db.execute("REPLACE INTO scans VALUES (?, ?)", (store, finished))
