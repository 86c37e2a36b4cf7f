"""The stored model answers, undecoded. See `lib/formats/facts.py` for their format."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from lib.database import AMONG, as_json


class FactFile(NamedTuple):
    path: str
    type: str
    subject: str
    fingerprint: str
    staged: bool
    digest: str
    data: bytes


def find(
    db: sqlite3.Connection,
    *,
    types: Collection[str] | None = None,
    subjects: Collection[str] | None = None,
    drawn_from: Collection[str] | None = None,
) -> Iterator[FactFile]:
    """Yields the facts that pass every given test, by path. `drawn_from` has ids of episodes among their inputs."""
    tests = {
        f"type {AMONG}": types,
        f"subject {AMONG}": subjects,
        f"path IN (SELECT path FROM fact_inputs WHERE episode {AMONG})": drawn_from,
    }
    given = {test: as_json(values) for test, values in tests.items() if values is not None}
    return _select(db, " AND ".join(given) or "TRUE", list(given.values()))


def about(db: sqlite3.Connection, fact_type: str, subject: str) -> Iterator[FactFile]:
    """Yields the facts of one type about one subject, by path."""
    return _select(db, "type = ? AND subject = ?", [fact_type, subject])


def _select(db: sqlite3.Connection, where: str, values: list[str]) -> Iterator[FactFile]:
    query = f"""SELECT path, type, subject, fingerprint, facts.staged, digest, json
                FROM facts CROSS JOIN files USING (path) WHERE {where} ORDER BY +path"""
    return map(FactFile._make, db.execute(query, values).fetchall())


def inputs(db: sqlite3.Connection) -> dict[str, set[str]]:
    """Returns the ids of the episodes behind each fact, by the fact's path. A fact without any is left out."""
    found: dict[str, set[str]] = defaultdict(set)
    for episode_id, path in db.execute("SELECT episode, path FROM fact_inputs"):
        found[path].add(episode_id)
    return dict(found)
