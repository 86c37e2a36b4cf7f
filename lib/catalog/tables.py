"""The catalog's tables, and those that other parts derive from them and keep in the same file."""

import sqlite3
from contextlib import closing, suppress
from datetime import UTC
from pathlib import Path

from lib import database
from lib.text import fingerprint

NAME = "catalog.db"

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
CREATE TABLE scans (store TEXT PRIMARY KEY, finished REAL NOT NULL);
CREATE TABLE project_names (key TEXT PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE zone (name TEXT NOT NULL);  -- the time zone in which every episode was read, if there is just one
"""
_READING = 2
"""Raise it when the same bytes come to be read differently, so that every file is read again."""
_VERSION = int(fingerprint(_SCHEMA, str(_READING))[:7], 16)


def _open(path: Path) -> sqlite3.Connection | None:
    db = database.connect(path)
    db.execute("PRAGMA synchronous = NORMAL")
    if db.execute("PRAGMA user_version").fetchone()[0] == 0:
        with database.transaction(db):
            if db.execute("PRAGMA user_version").fetchone()[0] == 0:
                database.run_script(db, f"{_SCHEMA} PRAGMA user_version = {_VERSION}")
    if db.execute("PRAGMA user_version").fetchone()[0] == _VERSION:
        return db
    db.close()
    return None


def _open_if_sound(path: Path) -> sqlite3.Connection | None:
    try:
        return _open(path)
    except sqlite3.DatabaseError as error:
        if not database.is_damage(error):
            raise
    return None


def open_catalog(state: Path) -> sqlite3.Connection:
    """The catalog; a new one if it was missing, damaged or of another release."""
    if db := _open_if_sound(state / NAME):
        return db
    from lib.catalog import mirror

    with database.repairing(state):
        kept: list[sqlite3.Row] = []
        while not (db := _open_if_sound(state / NAME)):
            kept = _forgettings(state / NAME)
            database.delete(state / NAME)
        for path, data, staged in kept:
            mirror.absorb(db, path, data, UTC, staged=staged)
    return db


def _forgettings(path: Path) -> list[sqlite3.Row]:
    """These must hold while the store is away, or what was forgotten would be recorded again."""
    with suppress(sqlite3.DatabaseError), closing(database.connect(path)) as db:
        return db.execute("SELECT path, json, staged FROM edits WHERE type IN ('tombstone', 'lag')").fetchall()
    return []


def derive(db: sqlite3.Connection, name: str, schema: str, version: int = 1) -> None:
    """Makes sure of a follower's own tables, which must all be called `name_…`.

    If the schema or the version has changed they are made anew, and the follower sees every change again.
    """
    wanted = fingerprint(schema, str(version))
    is_current = "SELECT 1 FROM followers WHERE name = ? AND version = ?"
    if db.execute(is_current, (name, wanted)).fetchone():
        return
    with database.transaction(db):
        if db.execute(is_current, (name, wanted)).fetchone():
            return
        own = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB ? ORDER BY rootpage"
        for (table,) in db.execute(own, (f"{name}_*",)).fetchall():
            db.execute(f'DROP TABLE IF EXISTS "{table}"')
        database.run_script(db, schema)
        db.execute("REPLACE INTO followers VALUES (?, ?, 0)", (name, wanted))
