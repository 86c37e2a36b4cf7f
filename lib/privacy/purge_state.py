"""What the purge (forget/purge/) has yet to do on this machine, and what it has checked already."""

import sqlite3
from collections.abc import Iterable
from typing import cast

from lib.catalog import edit_files, pages
from lib.catalog.changes import Change
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKey, DirtyKeys
from lib.formats import edits
from lib.formats.layout import Area
from lib.local_values import Key
from lib.memory import Memory
from lib.privacy.gate import Tombstone

# Each is set before its step is needed, so that it outlasts a crash and the loss of the catalog.
STORE_DUE = Key[bool]("purge/store", bool, False)
"""The store may still hold forgotten files."""
SCRUB_DUE = Key[bool]("purge/derived", bool, False)
"""Copies and derived data may still hold forgotten words."""
VACUUM_DUE = Key[bool]("purge/vacuum", bool, False)
"""So may the logs, and the free space in the databases."""

CHANGED = DirtyKeys("purge")
"""The changes that have yet to be checked against the tombstones; see `as_change`."""
_SCHEMA = """
CREATE TABLE purge_done (tombstone TEXT PRIMARY KEY) WITHOUT ROWID;  -- the paths of those already acted on
CREATE TABLE purge_allowed (file TEXT PRIMARY KEY) WITHOUT ROWID;  -- hashes of files that none of those forbids
"""


def _mark(memory: Memory, batch: list[Change]) -> None:
    """Marks the changes for the purge. The path of a removed page is left out, since it may be a forgotten name."""
    if edit_files.paths(memory.db, [Tombstone.TYPE]):
        kept = (one for one in batch if one.area != "page" or pages.get(memory.db, one.key) is not None)
        CHANGED.mark(memory.db, (f"{change.area} {change.key}" for change in kept))


PROGRESS = Derived(name="purge", version=2, schema=_SCHEMA, apply=_mark)


def as_change(dirty: DirtyKey) -> Change:
    area, _, key = dirty.key.partition(" ")
    return Change(dirty.serial, cast(Area, area), key)


def require(memory: Memory, *steps: Key[bool]) -> None:
    for step in steps:
        memory.values.set(step, True)


def new_tombstones(memory: Memory) -> set[str]:
    """Returns the paths of the tombstones that no purge has finished with."""
    PROGRESS.prepare(memory)
    done = {path for (path,) in memory.db.execute("SELECT tombstone FROM purge_done")}
    return set(edit_files.paths(memory.db, [Tombstone.TYPE])) - done


def finish_tombstones(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO purge_done VALUES (?)", [(path,) for path in paths])


def is_allowed(db: sqlite3.Connection, file_hash: str) -> bool:
    """Whether this version of a file has passed all the tombstones."""
    return bool(db.execute("SELECT 1 FROM purge_allowed WHERE file = ?", (file_hash,)).fetchone())


def allow(db: sqlite3.Connection, file_hashes: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO purge_allowed VALUES (?)", [(one,) for one in file_hashes])


def clear_allowed(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM purge_allowed")


def has_tombstones(db: sqlite3.Connection) -> bool:
    """Whether anything was ever forgotten. If not, there is nothing to purge."""
    return bool(edit_files.paths(db, edits.FORGETTINGS))
