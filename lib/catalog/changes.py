"""What changed in the catalog, so that whatever is derived from it costs only the change."""

import math
import sqlite3
import time
from collections.abc import Callable
from typing import NamedTuple

from lib import database
from lib.formats.layout import Area


class Change(NamedTuple):
    """Something was added, changed, published or removed; look it up to learn which.

    The key is an episode's id (for a snapshot too), a fact's `type/subject`, an edit's type, or a page's path.
    """

    seq: int
    area: Area
    key: str


def note(db: sqlite3.Connection, area: Area, key: str) -> None:
    db.execute("REPLACE INTO changes (area, key) VALUES (?, ?)", (area, key))


def pending(db: sqlite3.Connection, follower: str, limit: int = 500) -> list[Change]:
    query = """SELECT seq, area, key FROM changes
               WHERE seq > coalesce((SELECT seq FROM followers WHERE name = ?), 0) ORDER BY seq LIMIT ?"""
    return [Change(*row) for row in db.execute(query, (follower, limit))]


def advance(db: sqlite3.Connection, follower: str, seq: int) -> None:
    """Marks every change up to `seq` as seen. With 0, the follower starts again."""
    query = "INSERT INTO followers (name, seq) VALUES (?, ?) ON CONFLICT DO UPDATE SET seq = excluded.seq"
    db.execute(query, (follower, seq))


def follow(
    db: sqlite3.Connection, follower: str, apply: Callable[[list[Change]], object], seconds: float = math.inf
) -> bool:
    """Applies the changes that a follower has not seen, a short transaction at a time. True if there were any.

    With `seconds`, it stops after the batch in which they run out, so 0 means one batch.
    """
    stop_at, has_worked = time.monotonic() + seconds, False
    while pending(db, follower, 1) and not (has_worked and time.monotonic() >= stop_at):
        with database.transaction(db):
            if batch := pending(db, follower):  # another process may have been quicker
                apply(batch)
                advance(db, follower, batch[-1].seq)
        has_worked = True
    return has_worked
