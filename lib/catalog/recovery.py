"""What to do when SQLite reports damage, which does not say in which file, or when the disk is full."""

from collections.abc import Callable
from typing import TypeVar

from lib import database
from lib.memory import Memory
from lib.places import Places
from lib.store.local_state import LocalState
from lib.work import queue_file

T = TypeVar("T")


def recover(places: Places, local: LocalState | None = None) -> None:
    """Mends the queue if it is damaged, and otherwise throws out the catalog. Close both first."""
    local = local or Memory(places).local
    if not queue_file.mend(local.queue_folder) or not database.is_sound(local.catalog):
        with database.repairing(places.state):
            database.delete(local.catalog)


def retry(places: Places, error: Exception, action: Callable[[], T], *, only_reads: bool) -> T:
    """Runs a failed action again: after mending a damaged database or, if it only reads, on copies in memory."""
    if database.is_damage(error):
        recover(places)
        return action()
    if not (only_reads and database.is_full(error)):
        raise error
    before = database.reads_copies.set(True)
    try:
        return action()
    finally:
        database.reads_copies.reset(before)
