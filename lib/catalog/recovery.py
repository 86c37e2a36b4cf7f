"""What to do when SQLite reports damage, which does not say in which file, or when the disk is full."""

import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from lib import database
from lib.places import Places

if TYPE_CHECKING:
    from lib.memory import Memory

T = TypeVar("T")


def repair(where: "Places | Memory") -> None:
    """Mends the queue if it is damaged, and deletes the catalog unless the queue alone was the cause."""
    from lib.memory import Memory  # every command comes through this module, and some need no settings
    from lib.work import queue_file

    memory = where if isinstance(where, Memory) else Memory(where)
    memory.close()
    local = memory.local
    if not queue_file.mend(local.queue_folder) or not database.is_sound(local.catalog):
        with database.repairing(memory.places.state):
            database.delete(local.catalog)


def retrying(action: Callable[[], T], where: "Places | Memory", *, only_reads: bool = False) -> T:
    """Runs an action, and once more after repairing a database that it found damaged.

    An action that `only_reads` also runs again if the disk is full, on copies of the databases in memory.
    Pass the `Memory` if the action leaves one open.
    """
    try:
        return action()
    except (sqlite3.DatabaseError, OSError) as error:
        is_damaged = database.is_damage(error)
        if not (is_damaged or (only_reads and database.is_full(error))):
            raise
    if is_damaged:
        repair(where)
        return action()
    before = database.reads_copies.set(True)
    try:
        return action()
    finally:
        database.reads_copies.reset(before)
