"""Removes snapshots that are older than `snapshot_retention_days`."""

import time
from contextlib import suppress

from lib.catalog import snapshots
from lib.errors import StoreAway
from lib.formats import layout
from lib.memory import Memory
from lib.store import removal


def expire_snapshots(memory: Memory) -> bool:
    """Removes the old snapshots of the sessions that this machine recorded, since the setting is this machine's."""
    if not (days := memory.config.snapshot_retention_days):
        return False
    cutoff = time.time() - days * 86400
    own = (one for one in snapshots.every(memory.db) if f"_{memory.host}_" in one.owner)
    old = [one.path for one in own if one.end is not None and one.end < cutoff]
    # One that is ahead of its episode is still to be summarized.
    busy = {episode.path for job in memory.queue.all() if (episode := memory.episodes.get(job.key))}
    owners = {layout.snapshot_owner(path) for path in old} - busy
    with suppress(StoreAway):
        for folder in {layout.snapshot_path(owner).rpartition("/")[0] for owner in owners}:
            for path in memory.share().list(folder, deep=False):
                if layout.revision(path) and layout.snapshot_owner(layout.plain(path)) in owners:  # version 3's
                    memory.share().remove(path)
    removal.expire(memory, [path for path in old if layout.snapshot_owner(path) in owners])
    return bool(owners)
