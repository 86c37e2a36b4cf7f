"""Erases whatever the tombstones forbid, on this machine and in the store. Callers hold the worker's lock.

1. Publish our tombstones and scan the store, so that what goes is decided on the store as it is now.
2. Erase the forbidden files that the catalog holds (`stored_files`), and those that it kept (`vanished_files`).
3. Make the wiki's pages again. That can turn up notes that must go too, so steps 2 and 3 repeat until nothing changes.
4. Erase the `copies` that the catalog does not hold, in the store and on this machine.
5. Scrub everything `derived`, and compact the databases.

`lib/privacy/purge_state.py` records the steps that are due, so an interrupted purge is finished by the next. The purge
also follows the catalog's changes, so a forbidden file that arrives late goes too.
"""

from contextlib import suppress

from forget.purge import copies, derived, vanished_files
from forget.purge.stored_files import StoredFiles
from lib.errors import StoreAway
from lib.memory import Memory
from lib.privacy import purge_state
from lib.privacy.forgotten import Forgotten
from lib.privacy.purge_state import SCRUB_DUE, STORE_DUE, VACUUM_DUE, require
from lib.store import clock_skew, erasing, scanning
from session.forgetting import shortening
from wiki import forgetting as wiki


def run_if_needed(memory: Memory) -> bool:
    return purge_state.has_tombstones(memory.db) and run(memory)


def run(memory: Memory, *, just_scanned: bool = False) -> bool:
    """Runs the steps that are due. True if there were any, and all are finished."""
    values = memory.values
    with suppress(StoreAway):
        clock_skew.measure(memory)
    needs_scan = values.get(STORE_DUE) or not just_scanned
    if purge_state.new_tombstones(memory):
        require(memory, SCRUB_DUE, STORE_DUE)
    has_reached_store = values.get(STORE_DUE) and _reach_store(memory, scan=needs_scan)
    if has_reached_store:
        require(memory, SCRUB_DUE)
        values.delete(STORE_DUE)

    files = StoredFiles(memory)
    while vanished_files.check(memory, files.erase_forbidden) or files.erase_forbidden() or _renew_pages(memory):
        pass
    if not values.get(SCRUB_DUE):
        return False

    try:
        copies.clear_store(Forgotten(memory), every_temporary=has_reached_store)
    except StoreAway:
        require(memory, STORE_DUE)
    copies.clear_machine(Forgotten(memory))

    if derived.clear(memory, vacuum=(vacuum := values.get(VACUUM_DUE))):
        if vacuum:
            values.delete(VACUUM_DUE)
        values.delete(SCRUB_DUE)
    purge_state.finish_tombstones(memory.db, files.applied)
    return not values.get(SCRUB_DUE) and not values.get(STORE_DUE)


def look_for_copies(memory: Memory) -> bool:
    """Checks the conflict copies and temporary files, which can arrive at any time and which a scan passes over."""
    purge_state.PROGRESS.prepare(memory)
    with suppress(StoreAway):
        copies.clear_store(Forgotten(memory), every_temporary=False)
    return False


def _reach_store(memory: Memory, *, scan: bool) -> bool:
    """Publishes our tombstones and scans the store. False if it is away or takes no writes."""
    try:
        memory.share()
        erasing.publish_tombstones(memory)
        if shortening.settle_staged(Forgotten(memory)) or scan:
            scanning.scan(memory)
    except StoreAway:
        return False
    return True


def _renew_pages(memory: Memory) -> bool:
    """Makes the stale pages again if anything went, or hides them if the store is away. True if any were made."""
    try:
        return memory.values.get(SCRUB_DUE) and wiki.renew_pages(memory)
    except StoreAway:
        require(memory, STORE_DUE)
        wiki.hide_pages(memory)
        return False
