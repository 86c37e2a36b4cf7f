"""Removes snapshots that are older than `snapshot_retention_days`."""

import time
from contextlib import suppress

from lib.errors import StoreAway
from lib.formats import layout
from lib.memory import Memory
from lib.store import removal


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
    removal.expire(memory, [path for path in old if layout.snapshot_owner(path) in owners])
    return bool(owners)
