"""Works out where this machine's clock stood at each forgetting, so that a slow one does not lose later work to it."""

import time
from collections.abc import Sequence

from lib.files import TEMPORARY
from lib.formats.edits import Edit
from lib.memory import Memory
from lib.privacy import gate
from lib.privacy.gate import ClockSkew, Tombstone
from lib.store import publishing, saving, scanning
from lib.store.share import FileRefused

_FOLDER = "edits/tombstone"
_TOLERANCE_SECONDS = 2
"""Some file systems keep times no finer."""


def measure(memory: Memory, give_up_at: float | None = None) -> None:
    """Saves a ClockSkew for each range that ends later, by our clock, than its tombstone reached the store."""
    latest = time.time() + _TOLERANCE_SECONDS
    ranged = [stone for stone in gate.tombstones(memory.db, memory.host) if stone.payload.end is not None]
    due = [stone for stone in ranged if (stone.payload.end or 0) > latest or not memory.notes.get(f"timed/{stone.id}")]
    for stone, at in zip(due, _arrivals(memory, due, give_up_at) if due else (), strict=True):
        if at + _TOLERANCE_SECONDS < (stone.payload.end or 0):
            saving.save_edit(memory, ClockSkew(tombstone=stone.id, host=memory.host, at=round(at, 3)))
        memory.notes.set(f"timed/{stone.id}", True)
    # Before our episodes, or another machine would take them for forgotten.
    for (path,) in memory.db.execute("SELECT path FROM edits WHERE type = 'lag' AND staged").fetchall():
        publishing.publish(memory, path, give_up_at=give_up_at)


def before_publishing(memory: Memory, give_up_at: float) -> None:
    """For a user's save, which reaches the store before the worker has looked for tombstones."""
    scanning.scan_folder(memory, _FOLDER, give_up_at)
    measure(memory, give_up_at)


def _arrivals(memory: Memory, stones: Sequence[Edit[Tombstone]], give_up_at: float | None) -> list[float]:
    """A file's age is told against one written just now, so the store's clock need agree with nobody's."""
    share, probe = memory.share(give_up_at), f"{_FOLDER}/{TEMPORARY}{memory.host}-clock"
    try:
        share.write(probe, b"")
        now, found = time.time(), share.list(_FOLDER)
        share.remove(probe)
    except FileRefused:
        return [time.time()] * len(stones)
    ages = (found[probe].mtime_ns - found[s.path].mtime_ns if {probe, s.path} <= found.keys() else 0 for s in stones)
    return [now - max(0, age) / 1e9 for age in ages]
