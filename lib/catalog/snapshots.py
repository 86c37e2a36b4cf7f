"""The sessions' snapshots. Their bytes are zstd-compressed, and version 3's were never redacted."""

import sqlite3
from typing import NamedTuple


class SnapshotFile(NamedTuple):
    path: str
    owner: str
    """The path of its episode."""
    episode_id: str | None
    """None if the episode is gone, or has yet to arrive."""
    end: float | None
    """When the episode ended."""
    digest: str
    stamp: str
    staged: bool


def get(db: sqlite3.Connection, path: str) -> bytes | None:
    row = db.execute("SELECT data FROM snapshots WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def of(db: sqlite3.Connection, episode_path: str) -> dict[str, bytes]:
    """Returns the bytes of an episode's snapshots by path. The one that counts comes first."""
    query = "SELECT path, data FROM snapshots WHERE owner = ? ORDER BY path DESC"
    return dict(map(tuple, db.execute(query, (episode_path,))))


def every(db: sqlite3.Connection) -> list[SnapshotFile]:
    return _select(db, "TRUE")


def orphans(db: sqlite3.Connection) -> list[SnapshotFile]:
    """Returns the snapshots that have no episode."""
    return _select(db, "owner IN (SELECT owner FROM snapshots EXCEPT SELECT path FROM episodes)")


def _select(db: sqlite3.Connection, where: str) -> list[SnapshotFile]:
    query = f"""SELECT snapshots.path, owner, id, end, digest, stamp, files.staged
                FROM snapshots JOIN files USING (path) LEFT JOIN episodes ON episodes.path = owner
                WHERE {where} ORDER BY 1"""
    return [SnapshotFile(*row) for row in db.execute(query)]
