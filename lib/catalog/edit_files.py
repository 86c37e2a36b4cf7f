"""The stored user edits, undecoded. See `lib/formats/edits.py` for their format."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from lib.database import AMONG, as_json


class EditFile(NamedTuple):
    path: str
    type: str
    staged: bool
    digest: str
    data: bytes


def find(db: sqlite3.Connection, types: Collection[str] | None = None) -> list[EditFile]:
    """Returns all edits, or those of some types, in the order in which every machine applies them."""
    where, values = ("TRUE", []) if types is None else (f"type {AMONG}", [as_json(types)])
    query = f"""SELECT path, type, edits.staged, digest, json FROM edits CROSS JOIN files USING (path)
                WHERE {where} ORDER BY clock, path"""
    return list(map(EditFile._make, db.execute(query, values)))


def paths(db: sqlite3.Connection, types: Collection[str]) -> list[str]:
    query = f"SELECT path FROM edits WHERE type {AMONG} ORDER BY path"
    return [path for (path,) in db.execute(query, (as_json(types),))]


def latest_clock(db: sqlite3.Connection) -> float:
    return float(db.execute("SELECT coalesce(max(clock), 0) FROM edits").fetchone()[0])
