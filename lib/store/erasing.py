"""Erases episodes for good, for `forget`, typed entries and activity alike. The purge then clears what is left."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import msgspec

from lib.catalog import edit_files, snapshots
from lib.errors import StoreAway
from lib.formats import layout
from lib.memory import Memory
from lib.privacy import purge_state
from lib.privacy.gate import Gate, Tombstone
from lib.store import publishing, removal, saving

_ITEMS_PER_FILE = 20_000


def erase(memory: Memory, episode_ids: Collection[str], tombstones: Collection[Tombstone] = ()) -> bool:
    """Removes the episodes' revisions and snapshots, and returns whether there were any.

    The given tombstones are published first, with one for each id that none names yet. Otherwise another machine
    might put the files back.
    """
    named = {episode_id for tombstone in tombstones for episode_id in tombstone.episodes}
    unnamed = set(episode_ids) - named - Gate.of_store(memory).episodes if episode_ids else set()
    if save_tombstones(memory, [*tombstones, *(Tombstone(episodes=(one,)) for one in sorted(unnamed))]):
        with suppress(StoreAway):
            publish_tombstones(memory)
    paths = [path for (path,) in memory.episodes.fields("path", ids=episode_ids, retired=True)]
    paths += [path for owner in set(map(layout.plain, paths)) for path in snapshots.of(memory.db, owner)]
    return remove(memory, paths)


def remove(memory: Memory, paths: Collection[str]) -> bool:
    """Removes forbidden files, records what that leaves for the purge, and returns whether there were any."""
    if paths:
        purge_state.require(memory, purge_state.SCRUB_DUE)
        if not removal.remove(memory, list(paths)):
            purge_state.require(memory, purge_state.STORE_DUE)
    return bool(paths)


def save_tombstones(memory: Memory, tombstones: Iterable[Tombstone]) -> bool:
    """Saves them in few files, and returns False if all were empty. At most one may have a range."""
    batches: list[dict[str, Any]] = []
    size = _ITEMS_PER_FILE
    for fields in filter(None, map(msgspec.to_builtins, tombstones)):
        if size >= _ITEMS_PER_FILE:
            batches.append({})
            size = 0
        for field, value in fields.items():
            if isinstance(value, tuple | list):
                batches[-1].setdefault(field, []).extend(value)
                size += len(value)
            else:
                batches[-1][field] = value
    for batch in batches:
        saving.save_edit(memory, msgspec.convert(batch, Tombstone))
    return bool(batches)


def publish_tombstones(memory: Memory) -> None:
    """Publishes the staged tombstones. Raises StoreAway."""
    for file in edit_files.find(memory.db, [Tombstone.TYPE]):
        if file.staged:
            publishing.publish(memory, file.path)
