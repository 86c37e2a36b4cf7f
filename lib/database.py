"""SQLite on local disk, opened the same way for the catalog and for the queue."""

import errno
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

from lib import locks

AMONG = "IN (SELECT value FROM json_each(?))"
"""An SQL test against a list of any length. Pass the list through `as_json`."""
_TIMEOUT_SECONDS = 30
reads_copies = ContextVar("reads_copies", default=False)
"""While it is set, a connection is to a copy in memory, so that a command which only reads works on a full disk."""


def as_json(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def connect(path: Path) -> sqlite3.Connection:
    """A connection that commits each statement, unless it stands inside `transaction`."""
    if reads_copies.get():
        return _copy_in_memory(path)
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    db = sqlite3.connect(path, timeout=_TIMEOUT_SECONDS, isolation_level=None)
    db.row_factory = sqlite3.Row
    give_up = time.monotonic() + _TIMEOUT_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.DatabaseError as error:  # changing the mode does not wait for other processes by itself
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                db.close()
                raise
            time.sleep(0.01)
    db.execute("PRAGMA secure_delete = ON")
    return db


def _copy_in_memory(path: Path) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", isolation_level=None)
    copy.row_factory = sqlite3.Row
    copy.execute("PRAGMA temp_store = MEMORY")
    if not path.exists():
        return copy
    # Reading a write-ahead log needs an index file, unless another process has made that or we are its only reader.
    has_log = Path(f"{path}-wal").exists()
    attempts = [("mode=rw", "NORMAL"), ("mode=rw", "EXCLUSIVE") if has_log else ("immutable=1", "NORMAL")]
    for option, locking in attempts:
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?{option}", _TIMEOUT_SECONDS, uri=True)) as source:
                source.execute(f"PRAGMA locking_mode = {locking}")
                source.execute("PRAGMA schema_version")
                source.backup(copy)
            break
        except sqlite3.DatabaseError as error:
            if not is_full(error) or (option, locking) == attempts[-1]:
                raise
    return copy


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Opens a write transaction. Keep it short: a user's save waits for it. One inside another joins the outer."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Runs several statements. Unlike `executescript`, this stays inside the caller's transaction."""
    statement = ""
    for part in script.split(";"):
        statement += part + ";"
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


def distinct(table: str, column: str, where: str = "TRUE") -> str:
    """Returns a query for an indexed column's values in the rows that pass `where`, in order.

    It jumps from one value to the next. SQLite's own DISTINCT reads every row.
    """
    following = f"SELECT min({column}) FROM {table} WHERE {column} > value"
    return f"""WITH RECURSIVE every (value) AS (
                   SELECT min({column}) FROM {table} UNION ALL SELECT ({following}) FROM every WHERE value NOT NULL
               ) SELECT value FROM every WHERE EXISTS (SELECT 1 FROM {table} WHERE {column} = value AND {where})"""


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_garbled = isinstance(error, sqlite3.OperationalError) and str(error).startswith("Could not decode to UTF-8")
    return is_garbled or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_full(error: BaseException) -> bool:
    """Whether a full disk explains it. SQLite has other codes for a log or an index file that it cannot make."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_refused = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
    return is_refused or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)


def is_sound(path: Path) -> bool:
    """Checks a database for damage, by reading the whole file."""
    try:
        with closing(connect(path)) as db:
            return bool(db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    return False


def repairing(state: Path) -> AbstractContextManager[object]:
    """The lock for deleting a database. Look again once you hold it: another process may have made a new one."""
    return locks.hold(state, "repair")


def delete(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
