"""What a reading command does first, so that the catalog follows the store without anyone waiting for it."""

import time
from contextlib import suppress

from lib.errors import StoreAway
from lib.memory import Memory

SCAN_EVERY_SECONDS = 60
_FIRST_ANSWER_SECONDS = 2


def last_scan(memory: Memory) -> float | None:
    row = memory.db.execute("SELECT finished FROM scans WHERE store = ?", (str(memory.root),)).fetchone()
    return row[0] if row else None


def freshen(memory: Memory) -> None:
    """An old catalog is left to the worker. Only one that was never filled is worth waiting for."""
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
