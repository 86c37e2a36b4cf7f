"""Takes files out of staging, the store and the catalog. Safe to interrupt at any step, and to repeat."""

from collections.abc import Sequence
from contextlib import suppress

from lib import database, locks
from lib.catalog import mirror, vanished
from lib.errors import StoreAway
from lib.memory import Memory
from lib.store import publishing, saving, staging
from lib.store.vanishing import Expiry
from lib.text import fingerprint

_BATCH_FILES = 200


def expire(memory: Memory, paths: Sequence[str]) -> None:
    """Removes files that a retention setting no longer wants."""
    if paths:
        edit = saving.save_edit(memory, Expiry(paths=tuple(map(fingerprint, paths))), fingerprint(*sorted(paths)))
        with suppress(StoreAway):
            publishing.publish(memory, edit.path)
        remove(memory, paths)


def remove(memory: Memory, paths: Sequence[str]) -> bool:
    """Removes files everywhere. Returns False if the store still holds some, which its next scan will find again."""
    if not paths:
        return True
    unstage(memory, paths)
    # The store comes before the catalog, or a scan in between would bring the files back.
    finished = _unpublish(memory, paths)
    vanished.discard_current(memory.db, paths)
    drop(memory, paths)
    return finished


def unstage(memory: Memory, paths: Sequence[str]) -> None:
    with locks.hold(memory.places.state, "staging"):
        waiting = staging.waiting(memory.staging)
        for path in paths:
            for file in waiting.get(path, ()):
                file.unlink(missing_ok=True)


def drop(memory: Memory, paths: Sequence[str]) -> None:
    """Removes files from the catalog only."""
    for at in range(0, len(paths), _BATCH_FILES):
        with database.transaction(memory.db):
            for path in paths[at : at + _BATCH_FILES]:
                mirror.drop(memory.db, path)


def _unpublish(memory: Memory, paths: Sequence[str]) -> bool:
    try:
        for path in paths:
            memory.share().remove(path)
    except StoreAway:
        return False
    return True
