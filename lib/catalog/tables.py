"""The catalog's own tables. Derived tables share their file; see `derived.py`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from lib import database
from lib.files import write_atomic
from lib.formats import front_matter
from lib.text import fingerprint

VERSION = 2
"""Raise it with any change to these tables; 4.0's count as 1. Each version has a file of its own."""
NAME = f"catalog-{VERSION}.db"

_SCHEMA = """
CREATE TABLE files (  -- every file that was read, whatever came of it
    path TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest TEXT NOT NULL, staged INTEGER NOT NULL, error TEXT
) WITHOUT ROWID;
CREATE INDEX files_staged ON files (path) WHERE staged;
CREATE INDEX files_errors ON files (path) WHERE error IS NOT NULL;
CREATE TABLE episodes (  -- one row for each revision
    path TEXT NOT NULL UNIQUE, id TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL,
    current INTEGER NOT NULL,  -- the revision that stands for its id
    staged INTEGER NOT NULL, project TEXT NOT NULL, host TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    fingerprint TEXT NOT NULL, title TEXT NOT NULL, spans TEXT NOT NULL, meta TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX episodes_id ON episodes (id);
CREATE INDEX episodes_start ON episodes (start, path);
CREATE INDEX episodes_end ON episodes (end, path);
CREATE INDEX episodes_kind ON episodes (kind, start, current);
CREATE INDEX episodes_project ON episodes (project, start);
CREATE INDEX episodes_project_kind ON episodes (project, kind, start);
CREATE TABLE episode_heads (  -- see mirror.content; the whole file if its bytes do not end in the body's
    path TEXT NOT NULL UNIQUE, is_whole INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE TABLE labels (  -- see mirror.LABELS; values are folded
    name TEXT, value TEXT, path TEXT, PRIMARY KEY (name, value, path)
) WITHOUT ROWID;
CREATE INDEX labels_path ON labels (path);
CREATE TABLE snapshots (path TEXT NOT NULL UNIQUE, owner TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX snapshots_owner ON snapshots (owner);
CREATE TABLE facts (
    path TEXT NOT NULL UNIQUE, type TEXT NOT NULL, subject TEXT NOT NULL, fingerprint TEXT NOT NULL,
    staged INTEGER NOT NULL, json BLOB NOT NULL
);
CREATE INDEX facts_subject ON facts (type, subject, fingerprint, path);
CREATE TABLE fact_inputs (episode TEXT, path TEXT, PRIMARY KEY (episode, path)) WITHOUT ROWID;
CREATE INDEX fact_inputs_path ON fact_inputs (path);
CREATE TABLE edits (
    path TEXT NOT NULL UNIQUE, type TEXT NOT NULL, clock REAL NOT NULL, staged INTEGER NOT NULL, json BLOB NOT NULL
);
CREATE INDEX edits_type ON edits (type, clock, path);
CREATE TABLE pages (path TEXT NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE vanished (  -- see lib.catalog.vanished; these rows cannot be read from the store again
    path TEXT NOT NULL, digest TEXT NOT NULL, noticed REAL NOT NULL, modified REAL NOT NULL, episode TEXT NOT NULL,
    kind TEXT NOT NULL, title TEXT NOT NULL, replaced INTEGER NOT NULL, mass INTEGER NOT NULL, checked TEXT NOT NULL,
    data BLOB NOT NULL, UNIQUE (path, digest)
);
CREATE TABLE changes (seq INTEGER PRIMARY KEY AUTOINCREMENT, area TEXT NOT NULL, key TEXT NOT NULL, UNIQUE (area, key));
CREATE TABLE followers (name TEXT PRIMARY KEY, version TEXT NOT NULL DEFAULT '', seq INTEGER NOT NULL DEFAULT 0);
CREATE TABLE dirty (  -- see dirty.py
    serial INTEGER PRIMARY KEY AUTOINCREMENT, list TEXT NOT NULL, key TEXT NOT NULL, UNIQUE (list, key)
);
CREATE INDEX dirty_order ON dirty (list, serial);
CREATE TABLE scans (store TEXT PRIMARY KEY, finished REAL NOT NULL);
CREATE TABLE project_names (key TEXT PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE zone (name TEXT NOT NULL);  -- the time zone in which every episode was read, if there is just one
"""
_NAME_IN_4_0 = "catalog.db"
"""In the state folder itself. That release deletes the file if its schema differs, so it is only ever read."""
_INHERITED = "inherited"
"""An empty file in the folder of the store that 4.0's catalog mirrors."""


def _open(path: Path) -> sqlite3.Connection | None:
    """None if it is damaged, or has not been made yet."""
    try:
        db = database.connect(path)
        db.execute("PRAGMA synchronous = NORMAL")
        if db.execute("PRAGMA user_version").fetchone()[0] == VERSION:
            return db
        db.close()
    except sqlite3.DatabaseError as error:
        if not database.is_damage(error):
            raise
    return None


def open_catalog(folder: Path, state: Path) -> sqlite3.Connection:
    """The catalog in a store's folder. A new one starts with the files that an earlier release's has mirrored."""
    path = folder / NAME
    if path.exists() and (db := _open(path)):
        return db
    made = folder / f"made-{VERSION}"  # after that, an earlier release's catalog is too old to start from
    if database.reads_copies.get():
        return _create(path, None if made.exists() else next(iter([*earlier(folder), *_of_4_0(state, folder)]), None))
    with database.repairing(state):
        if path.exists() and (db := _open(path)):
            return db
        database.delete(path)
        db = _create(path, None if made.exists() else next(iter([*earlier(folder), *inherited(folder, state)]), None))
        made.touch()
        return db


def _create(path: Path, source: Path | None) -> sqlite3.Connection:
    db = database.connect(path)
    db.execute("PRAGMA synchronous = NORMAL")
    try:
        with database.transaction(db):
            database.run_script(db, f"{_SCHEMA} PRAGMA user_version = {VERSION}")
            if source:
                _copy_mirror(source, db)
                _supply_heads(db)
                _doubt_notes(db)
    except sqlite3.DatabaseError as error:
        db.close()
        if not (source and database.is_damage(error)):
            raise
        return _create(path, None)
    return db


def _copy_mirror(source: Path, db: sqlite3.Connection) -> None:
    """Copies the columns that both catalogs have. No follower is copied, so each derives its tables again."""
    names = """SELECT name FROM sqlite_schema
               WHERE type = 'table' AND name NOT IN ('followers', 'dirty', 'sqlite_sequence')"""
    columns = "SELECT name FROM pragma_table_info(?)"
    with closing(database.connect(source)) as old:
        old.execute("BEGIN")  # the other release may be writing
        for (table,) in db.execute(names).fetchall():
            ours, theirs = ({name for (name,) in one.execute(columns, (table,))} for one in (db, old))
            if common := [f'"{name}"' for name in ours & theirs]:
                insert = f"INSERT INTO {table} ({', '.join(common)}) VALUES ({', '.join('?' * len(common))})"
                db.executemany(insert, old.execute(f"SELECT {', '.join(common)} FROM {table}"))


def _supply_heads(db: sqlite3.Connection) -> None:
    """4.0 kept only the values of front matter. Where those do not give back its bytes, the file is read again."""
    query = """SELECT path, meta, body, digest FROM episodes JOIN files USING (path)
               WHERE path NOT IN (SELECT path FROM episode_heads)"""
    for path, meta, body, digest in db.execute(query):
        data = front_matter.dump(json.loads(meta), body)
        head = data.removesuffix(body.encode())
        db.execute("INSERT INTO episode_heads VALUES (?, ?, ?)", (path, head == data, head))
        if fingerprint(data) != digest:
            doubt = "UPDATE files SET stamp = '?' || ltrim(stamp, '?'), digest = ? WHERE path = ?"
            db.execute(doubt, (fingerprint(data), path))


def _doubt_notes(db: sqlite3.Connection) -> None:
    """Has the next scan parse users' own notes again, since this release may make more of them than the last."""
    db.execute(
        """UPDATE files SET stamp = '?' || ltrim(stamp, '?'), digest = ''
           WHERE NOT staged AND path LIKE 'raw/%' AND path NOT LIKE 'raw/session%'
           AND (error IS NOT NULL OR path IN (SELECT path FROM episodes WHERE meta NOT LIKE '%"created_at"%'))"""
    )


def earlier(folder: Path) -> list[Path]:
    """The catalogs that earlier releases keep in a store's folder, newest first."""
    return [file for version in range(VERSION - 1, 0, -1) if (file := folder / f"catalog-{version}.db").exists()]


def inherited(folder: Path, state: Path) -> list[Path]:
    """4.0's catalog, if it mirrors the store of this folder."""
    file = state / _NAME_IN_4_0
    return [file] if (folder / _INHERITED).exists() and file.exists() else []


def unclaimed(state: Path) -> list[Path]:
    """4.0's catalog, if it mixes two stores and so is no store's own."""
    return [] if any(state.glob(f"stores/*/{_INHERITED}")) else [state / _NAME_IN_4_0]


def _of_4_0(state: Path, folder: Path) -> list[Path]:
    """For a disk that is too full to note whose it is."""
    is_undecided = not (folder.parent / "main.json").exists() and (state / _NAME_IN_4_0).exists()
    return [state / _NAME_IN_4_0] if is_undecided else inherited(folder, state)


def scanned_by_4_0(state: Path) -> list[str]:
    """The paths of the stores that 4.0 has read into its catalog. It mirrors the last."""
    try:
        if (state / _NAME_IN_4_0).exists():
            with closing(database.connect(state / _NAME_IN_4_0)) as db:
                return [store for (store,) in db.execute("SELECT store FROM scans ORDER BY finished")]
    except sqlite3.DatabaseError as error:
        if not (database.is_damage(error) or "no such table" in str(error)):
            raise
    return []


def take_over_from_4_0(folder: Path) -> None:
    write_atomic(folder / _INHERITED, b"")
