"""What changed in the catalog, so that whatever is derived from it costs only the change."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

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
    """Marks every change up to `seq` as seen."""
    query = "INSERT INTO followers (name, seq) VALUES (?, ?) ON CONFLICT DO UPDATE SET seq = excluded.seq"
    db.execute(query, (follower, seq))


def version_of(db: sqlite3.Connection, follower: str) -> str | None:
    row = db.execute("SELECT version FROM followers WHERE name = ?", (follower,)).fetchone()
    return row[0] if row else None


def restart(db: sqlite3.Connection, follower: str, version: str) -> None:
    """Records a follower's version, and has it see every change again."""
    db.execute("REPLACE INTO followers VALUES (?, ?, 0)", (follower, version))


def fact_subjects(batch: Iterable[Change], types: Collection[str]) -> list[str]:
    """The subjects of the changed facts that have one of these types."""
    facts = (change.key.partition("/") for change in batch if change.area == "fact")
    return [subject for fact_type, _, subject in facts if fact_type in types]


def episode_ids(batch: Sequence[Change], fact_types: Collection[str] = ()) -> list[str]:
    """The episodes whose file or snapshot changed, or a fact about which did, if it has one of these types."""
    ids = [change.key for change in batch if change.area in ("episode", "snapshot")]
    return list(dict.fromkeys([*ids, *fact_subjects(batch, fact_types)]))


def has_edit(batch: Iterable[Change], *types: str) -> bool:
    """Whether an edit of one of these types was added or removed."""
    return any(change.area == "edit" and change.key in types for change in batch)


def scrub(db: sqlite3.Connection) -> None:
    """Removes the changes of pages that are gone, whose paths hold names. Every follower must have seen them."""
    db.execute("DELETE FROM changes WHERE area = 'page' AND key NOT IN (SELECT path FROM pages)")
