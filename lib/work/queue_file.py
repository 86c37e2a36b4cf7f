"""queue.db, which holds the queue and the local values. Unlike the catalog, it is migrated and mended."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from lib import database

NAME = "queue.db"
_MIGRATIONS = [
    """
    CREATE TABLE jobs (
        serial INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, key TEXT NOT NULL, payload BLOB NOT NULL,
        due REAL NOT NULL, queued REAL NOT NULL, rank INTEGER NOT NULL, tries INTEGER NOT NULL DEFAULT 0,
        state TEXT NOT NULL DEFAULT 'waiting',  -- or 'parked' (for the store or the model), or 'dead'
        error TEXT NOT NULL DEFAULT '', UNIQUE (kind, key)
    );
    CREATE INDEX jobs_order ON jobs (kind, rank, due);
    CREATE TABLE notes (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    """,
]


def _open(path: Path) -> sqlite3.Connection:
    db = database.connect(path)
    if db.execute("PRAGMA user_version").fetchone()[0] < len(_MIGRATIONS):
        with database.transaction(db):
            done = db.execute("PRAGMA user_version").fetchone()[0]
            database.run_script(db, f"{''.join(_MIGRATIONS[done:])} PRAGMA user_version = {len(_MIGRATIONS)}")
    return db


def open_database(state: Path) -> sqlite3.Connection:
    try:
        return _open(state / NAME)
    except sqlite3.DatabaseError as error:
        if not database.is_damage(error):
            raise
    mend(state)
    return _open(state / NAME)


def mend(state: Path) -> bool:
    """Makes a damaged queue anew from the rows that can still be read. False if it was sound.

    The sweep and the catalog's followers queue again the work that is lost with the rest.
    """
    with database.repairing(state):
        if database.is_sound(state / NAME):
            return False
        kept = {table: _readable(state / NAME, table) for table in ("notes", "jobs")}
        database.delete(state / NAME)
        with closing(_open(state / NAME)) as db, database.transaction(db):
            for table, rows in kept.items():
                for row in rows:
                    with suppress(sqlite3.DatabaseError, msgspec.DecodeError, TypeError):
                        msgspec.json.decode(row["value" if table == "notes" else "payload"])
                        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", tuple(row))
    return True


def _readable(path: Path, table: str) -> list[sqlite3.Row]:
    """From each end of the table, up to the damage."""
    rows: list[sqlite3.Row] = []
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError), closing(database.connect(path)) as db:
            rows += db.execute(f"SELECT * FROM {table} ORDER BY 1 {order}")
    return rows
