"""Background work that keeps the promises about privacy."""

from typing import TYPE_CHECKING

from lib.work.tasks import Chore, Priority, Task, resolve

if TYPE_CHECKING:
    from lib.memory import Memory

TASKS: list[Task] = [
    Chore("forget.jobs:purge", Priority.PURGE),
    Chore("forget.jobs:look_for_copies", Priority.INDEX, every=900),
    Chore("forget.retention:expire_snapshots", Priority.INDEX, every=3600),
    Chore("forget.permissions:keep_private", Priority.IDLE, every=3600),
]


def _has_tombstones(memory: "Memory") -> bool:
    """Until something is forgotten, the purge is not even imported."""
    return bool(memory.db.execute("SELECT 1 FROM edits WHERE type IN ('tombstone', 'forgottenactivity')").fetchone())


def purge(memory: "Memory") -> bool:
    return _has_tombstones(memory) and resolve("forget.purge:run")(memory)


def look_for_copies(memory: "Memory") -> bool:
    return _has_tombstones(memory) and resolve("forget.purge:look_for_copies")(memory)
