"""What a reading command does first, so that the catalog follows the store without anyone waiting for it."""

import time
from contextlib import suppress

from lib.catalog import files
from lib.errors import StoreAway
from lib.memory import Memory

SCAN_EVERY_SECONDS = 60
_FIRST_ANSWER_SECONDS = 2


def last_scan(memory: Memory) -> float | None:
    return files.last_scan(memory.db, str(memory.root))


def freshen(memory: Memory) -> None:
    """Wakes the worker if the catalog is old. Only a catalog that was never filled is scanned at once."""
    scanned = last_scan(memory)
    if scanned is None and _fill(memory):
        return
    if scanned is None or not 0 <= time.time() - scanned < SCAN_EVERY_SECONDS:
        from lib.work.wake import wake

        with suppress(OSError):  # a full disk is no reason not to read
            wake(memory.places)


def _fill(memory: Memory) -> bool:
    from lib.store import scanning, share

    if (memory.places.state / share.HUNG).exists():
        scanning.scan_staging(memory)
        return False
    try:
        scanning.scan(memory, tidy=False, give_up_at=time.monotonic() + _FIRST_ANSWER_SECONDS)
    except StoreAway:
        return False
    return True
