"""Works out where this machine's clock stood at each forgetting, so that a slow one does not lose later work to it."""

import time
from collections.abc import Sequence

from lib.catalog import edit_files
from lib.files import TEMPORARY
from lib.formats import edits, facts
from lib.formats.edits import Edit
from lib.local_values import Key
from lib.memory import Memory
from lib.privacy import gate
from lib.privacy.gate import ClockSkew, Tombstone
from lib.store import publishing, scanning, staging
from lib.store.share import FileRefused

_FOLDER = "edits/tombstone"
_MEASURED = Key("timed/", bool, False)
_TOLERANCE_SECONDS = 2
"""Some file systems keep times no finer."""


def measure(memory: Memory, give_up_at: float | None = None) -> None:
    """Saves a ClockSkew for each range that ends later, by our clock, than its tombstone reached the store."""
    latest = time.time() + _TOLERANCE_SECONDS
    due = [
        tombstone
        for tombstone in gate.tombstones(memory.db, memory.host)
        if (end := tombstone.payload.end) is not None
        and (end > latest or not memory.values.get(_MEASURED.of(tombstone.id)))
    ]
    for tombstone, at in zip(due, _arrivals(memory, due, give_up_at) if due else (), strict=True):
        if at + _TOLERANCE_SECONDS < (tombstone.payload.end or 0):
            edit = edits.new(memory.db, ClockSkew(tombstone=tombstone.id, host=memory.host, at=round(at, 3)))
            staging.put(memory.staging, edit.path, facts.encode(edit))  # its name is new, so it needs no lock
            scanning.scan_staging(memory)
        memory.values.set(_MEASURED.of(tombstone.id), True)
    # Before our episodes, or another machine would take them for forgotten.
    for file in edit_files.find(memory.db, [ClockSkew.TYPE]):
        if file.staged:
            publishing.publish(memory, file.path, give_up_at=give_up_at)


def before_publishing(memory: Memory, give_up_at: float) -> None:
    """Reads new tombstones and measures them, since a user's save is published before the worker does that."""
    scanning.scan_folder(memory, _FOLDER, give_up_at)
    measure(memory, give_up_at)


def _arrivals(memory: Memory, tombstones: Sequence[Edit[Tombstone]], give_up_at: float | None) -> list[float]:
    """Returns when each reached the store, by our clock. Ages are measured against a file written just now."""
    share, probe = memory.share(give_up_at), f"{_FOLDER}/{TEMPORARY}{memory.host}-clock"
    try:
        share.write(probe, b"")
        now, found = time.time(), share.list(_FOLDER)
        share.remove(probe)
    except FileRefused:
        return [time.time()] * len(tombstones)
    if probe not in found:
        return [now] * len(tombstones)
    ages = (found[probe].mtime_ns - found.get(tombstone.path, found[probe]).mtime_ns for tombstone in tombstones)
    return [now - max(0, age) / 1e9 for age in ages]
