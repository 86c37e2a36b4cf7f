"""Keeps the files that left the store without being forgotten, since the catalog is their only other copy.

They are in a table of their own, so no search, page or model sees them.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from typing import NamedTuple

from lib import database
from lib.catalog import mirror
from lib.formats import layout, versions
from lib.text import fingerprint

KEEP_DAYS = 30
_MASS_COUNT = 10
_MASS_SECONDS = 3600
"""A sync tool spreads one disappearance over several scans."""
_REVIVED = "revived"
"""In place of a stamp, so that the next scan corrects the row if a crash leaves it."""


class Vanished(NamedTuple):
    path: str
    digest: str
    noticed: float
    modified: float
    episode: str
    """The id, kind and title are empty for a file that is not an episode."""
    kind: str
    title: str
    replaced: bool
    """The store did not lose the path, but holds an older version under it."""

    @property
    def expires(self) -> float:
        return self.noticed + KEEP_DAYS * 86400

    def is_of(self, kinds: Sequence[str]) -> bool:
        folder = layout.page_kind(self.path) if self.path.startswith("wiki/") else self.path.split("/")[1]
        return self.kind in kinds or folder.removesuffix("-source") in kinds


def keep(db: sqlite3.Connection, path: str, data: bytes, modified: float, *, replaced: bool = False) -> None:
    """Call it while the catalog still holds the file."""
    episode = db.execute("SELECT id, kind, title FROM episodes WHERE path = ?", (path,)).fetchone() or ("", "", "")
    row = (path, fingerprint(data), time.time(), modified, *episode, replaced, data)
    db.execute("INSERT OR IGNORE INTO vanished VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, '', ?)", row)


def _select(db: sqlite3.Connection, where: str, *values: object) -> list[Vanished]:
    query = f"SELECT {', '.join(Vanished._fields)} FROM vanished WHERE {where} ORDER BY path, noticed"
    return [Vanished(*row)._replace(replaced=bool(row["replaced"])) for row in db.execute(query, values)]


def every(db: sqlite3.Connection) -> list[Vanished]:
    return _select(db, "TRUE")


def has_any(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM vanished").fetchone())


def unchecked(db: sqlite3.Connection, rules: str) -> list[Vanished]:
    """Those that have not been checked against the tombstones with this fingerprint."""
    return _select(db, "checked != ?", rules)


def mark_checked(db: sqlite3.Connection, files: Iterable[Vanished], rules: str) -> None:
    with database.transaction(db):
        query = "UPDATE vanished SET checked = ? WHERE (path, digest) = (?, ?)"
        db.executemany(query, [(rules, file.path, file.digest) for file in files])


def with_counterpart(db: sqlite3.Connection) -> list[Vanished]:
    """Those that may be back: the catalog has a file with the same path, id or bytes."""
    if not has_any(db):
        return []
    if db.execute("SELECT 1 FROM files WHERE stamp = ?", (_REVIVED,)).fetchone():
        return []
    where = """path IN (SELECT path FROM files) OR episode IN (SELECT id FROM episodes)
               OR digest IN (SELECT digest FROM files) OR path GLOB 'facts/overview/*'"""
    return _select(db, where)


def content(db: sqlite3.Connection, file: Vanished) -> bytes | None:
    """None if it was discarded meanwhile."""
    row = db.execute("SELECT data FROM vanished WHERE (path, digest) = (?, ?)", file[:2]).fetchone()
    return row[0] if row else None


def versions_of(db: sqlite3.Connection, path: str) -> list[bytes]:
    return [data for (data,) in db.execute("SELECT data FROM vanished WHERE path = ? ORDER BY noticed", (path,))]


def discard(db: sqlite3.Connection, files: Iterable[Vanished]) -> None:
    if keys := [file[:2] for file in files]:
        with database.transaction(db):
            db.executemany("DELETE FROM vanished WHERE (path, digest) = (?, ?)", keys)


def discard_current(db: sqlite3.Connection, paths: Sequence[str]) -> None:
    """Discards the versions that the catalog holds under these paths. A newer one that they replaced stays."""
    query = "DELETE FROM vanished WHERE path = ?1 AND digest = (SELECT digest FROM files WHERE path = ?1)"
    with database.transaction(db):
        db.executemany(query, [(path,) for path in paths])


def mark_mass(db: sqlite3.Connection) -> None:
    """Marks the files of the latest disappearance if it looks like an accident, and not like tidying by hand."""
    recent = f"noticed > (SELECT max(noticed) FROM vanished) - {_MASS_SECONDS}"
    query = f"""SELECT count(DISTINCT coalesce(nullif(episode, ''), path)), count(DISTINCT nullif(episode, '')),
                       max(replaced OR path GLOB 'facts/*' OR path GLOB 'edits/*'), min(mass)
                FROM vanished WHERE {recent}"""
    things, episodes, is_not_by_hand, is_marked = db.execute(query).fetchone()
    if not things or is_marked:
        return
    (remaining,) = db.execute("SELECT count(*) FROM episodes WHERE current").fetchone()
    if things >= _MASS_COUNT or (episodes > 1 and (is_not_by_hand or episodes > remaining)):
        db.execute(f"UPDATE vanished SET mass = 1 WHERE {recent} AND NOT mass")


def is_mass(db: sqlite3.Connection) -> bool:
    """Whether files of a mass disappearance are still waiting for the user."""
    return bool(db.execute("SELECT 1 FROM vanished WHERE mass").fetchone())


@contextmanager
def revived(db: sqlite3.Connection, zone: tzinfo, files: Iterable[Vanished]) -> Iterator[None]:
    """Puts files back into the catalog's own tables for a while, so that forgetting treats them like any other."""
    displaced: dict[str, bytes | None] = {}
    try:
        with database.transaction(db):
            for file in files:
                if (data := content(db, file)) is None:
                    continue
                is_staged = db.execute("SELECT 1 FROM files WHERE path = ? AND staged", (file.path,)).fetchone()
                present = mirror.content(db, file.path)
                if not is_staged and (present is None or versions.is_older(file.path, present, data, zone)):
                    displaced.setdefault(file.path, present)
                    mirror.absorb(db, file.path, data, zone, staged=False, stamp=_REVIVED, modified=file.modified)
        yield
    finally:
        with database.transaction(db):
            for path, present in displaced.items():
                if db.execute("SELECT 1 FROM files WHERE (path, stamp) = (?, ?)", (path, _REVIVED)).fetchone():
                    mirror.drop(db, path)
                    if present is not None:
                        mirror.absorb(db, path, present, zone, staged=False)


def is_revived(db: sqlite3.Connection, file: Vanished) -> bool:
    query = "SELECT 1 FROM files WHERE (path, digest, stamp) = (?, ?, ?)"
    return bool(db.execute(query, (file.path, file.digest, _REVIVED)).fetchone())


@contextmanager
def included(db: sqlite3.Connection, zone: tzinfo) -> Iterator[bool]:
    """Shows every vanished file to this connection alone, and then undoes all writes. Yields whether there are any."""
    if not (files := every(db)):
        yield False
        return
    db.execute("BEGIN IMMEDIATE")
    try:
        with revived(db, zone, files):
            yield True
    finally:
        db.rollback()
