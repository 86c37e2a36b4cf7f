"""Hourly chores: old snapshots are removed, and local files are closed to other users."""

import os
import stat
import time
from contextlib import suppress

from lib.errors import StoreAway
from lib.formats import layout
from lib.memory import Memory
from lib.store import removal

_SHARED = stat.S_IRWXG | stat.S_IRWXO


def expire_snapshots(memory: Memory) -> bool:
    """The retention is this machine's setting, so it holds for the sessions that this machine recorded."""
    if not (days := memory.config.snapshot_retention_days):
        return False
    query = """SELECT snapshots.path FROM snapshots JOIN episodes ON episodes.path = owner
               WHERE end < ? AND instr(owner, ?)"""
    old = [path for (path,) in memory.db.execute(query, (time.time() - days * 86400, f"_{memory.host}_"))]
    # One that is ahead of its episode is still to be summarized.
    busy = {episode.path for job in memory.queue.all() if (episode := memory.episodes.get(job.key))}
    owners = {layout.snapshot_owner(path) for path in old} - busy
    with suppress(StoreAway):
        for folder in {layout.snapshot_path(owner).rpartition("/")[0] for owner in owners}:
            for path in memory.share().list(folder, deep=False):
                if layout.revision(path) and layout.snapshot_owner(layout.plain(path)) in owners:  # the predecessor's
                    memory.share().remove(path)
    removal.remove(memory, [path for path in old if layout.snapshot_owner(path) in owners])
    return bool(owners)


def keep_private(memory: Memory) -> bool:
    """We create nothing that others can read, but the predecessor did, and so may a restored backup."""
    for top in (memory.places.state, memory.staging):
        for path in (top, *top.rglob("*")):
            with suppress(OSError):
                if (mode := path.lstat().st_mode) & _SHARED and not stat.S_ISLNK(mode):
                    os.chmod(path, stat.S_IMODE(mode) & ~_SHARED)
    return False
