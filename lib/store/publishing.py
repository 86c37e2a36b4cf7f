"""Moves staged files into the store. Safe to interrupt at any step, and to repeat."""

import itertools
import math
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from lib import database, locks
from lib.catalog import mirror
from lib.dates import clock
from lib.errors import BadInput, StoreAway
from lib.formats import front_matter, layout, versions
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.store import staging
from lib.store.share import FileRefused, Share
from lib.text import fingerprint

JoinSnapshots = Callable[[Memory, bytes, bytes], bytes]
"""Given a staged snapshot and the different one in the store, returns what to publish in place of both."""
_SLICE_SECONDS = 5
_RETRY_SECONDS = 60
_refusals: WeakKeyDictionary[Memory, dict[str, tuple[float, str]]] = WeakKeyDictionary()
"""When and why each path was last refused, so that a read-only store is not offered them all after every job."""


def publish_waiting(memory: Memory, join: JoinSnapshots | None = None) -> bool:
    """Publishes staged files for a few seconds. One that cannot be read or is refused does not hold back the others."""
    refusals = _refusals.setdefault(memory, {})
    waiting = staging.waiting(memory.staging)
    stop_at, moved, refusal = time.monotonic() + _SLICE_SECONDS, False, ""
    for path, files in waiting.items():
        if path not in refusals or time.monotonic() > refusals[path][0] + _RETRY_SECONDS:
            try:
                publish(memory, path, files, join=join)
                moved = True
                refusals.pop(path, None)
            except FileRefused as error:
                refusals[path] = time.monotonic(), str(error)
        refusal = refusals[path][1] if path in refusals else refusal
        if moved and time.monotonic() > stop_at:
            break
    if refusal and not moved:
        raise FileRefused(refusal)
    return moved


def publish_batch(memory: Memory, files: dict[str, bytes]) -> None:
    """Publishes the files of a `saving.batch` that are new to the store. The others wait for `publish_waiting`.

    It takes no lock for each path, so the worker must be kept out, and no user's save may have the same paths.
    """
    share = memory.share()
    alone = {path: data for path, data in files.items() if not staging.file_for(memory.staging, path, 1).exists()}
    for is_episode in (False, True):  # an episode's snapshot is there before it
        added = share.add({path: data for path, data in alone.items() if path.endswith(".md") == is_episode})
        with locks.hold(memory.places.state, "staging"), database.transaction(memory.db):
            for path in added:
                _unstage(memory, staging.file_for(memory.staging, path), files[path], {path: files[path]})


def publish(
    memory: Memory,
    path: str,
    files: list[Path] | None = None,
    give_up_at: float | None = None,
    join: JoinSnapshots | None = None,
) -> None:
    """Publishes every staged version of a path. Give `files` if they have been looked up already."""
    share = memory.share(give_up_at)
    timeout = max(0, give_up_at - time.monotonic()) if give_up_at else math.inf
    try:
        with lock(memory, path, timeout):
            while oldest := _oldest(memory, path, files):
                _publish_file(memory, share, path, *oldest, join)
    except locks.Busy:
        raise StoreAway(f"The store at {memory.root} is slow; the file waits in staging.") from None
    except OSError as error:
        where = Path(error.filename or memory.staging).parent  # a file's name holds the user's words
        raise FileRefused(f"A file in {where} cannot be published: {error.strerror}; check its rights.") from None
    finally:
        share.give_up_at = None


def lock(memory: Memory, path: str, timeout: float = math.inf) -> AbstractContextManager[object]:
    """Keeps this machine's other processes from publishing the path."""
    return locks.hold(memory.places.state / "locks", f"publish-{fingerprint(path)[:2]}", timeout)


def _oldest(memory: Memory, path: str, seen: list[Path] | None) -> tuple[Path, bytes] | None:
    """Reads the oldest staged version. An episode's are looked up again, since a save may have renumbered them."""
    with locks.hold(memory.places.state, "staging"):
        files = staging.versions(memory.staging, path) if not seen or path.endswith(".md") else []
        file = next((file for file in files or seen or () if os.path.lexists(file)), None)
        return (file, file.read_bytes()) if file else None


def _publish_file(memory: Memory, share: Share, path: str, file: Path, data: bytes, join: JoinSnapshots | None) -> None:
    if layout.area(path) == "episode":
        written = _place_episode(memory, share, path, data)
    else:
        written = {path: data}
        if join and layout.area(path) == "snapshot":
            stored = share.read(path, mirror.MAX_SNAPSHOT_BYTES, len(data))
            if stored and stored != data:
                with suppress(BadInput):  # a damaged snapshot is replaced
                    written[path] = join(memory, data, stored)
        share.write(path, written[path])
    with locks.hold(memory.places.state, "staging"):
        _unstage(memory, file, data, written)


def _unstage(memory: Memory, file: Path, data: bytes, written: dict[str, bytes]) -> None:
    """Removes a published file from staging, unless it has changed, and tells the catalog what the store now holds."""
    if file.exists() and file.read_bytes() == data:
        file.unlink()
        if file.parent != memory.staging:
            with suppress(OSError):  # or each day would leave a folder to be searched for ever
                file.parent.rmdir()
    for name, content in written.items():
        if not staging.file_for(memory.staging, name).exists():
            mirror.absorb(memory.db, name, content, memory.zone, staged=False)


def _place_episode(memory: Memory, share: Share, path: str, data: bytes) -> dict[str, bytes]:
    """Writes an episode, keeping the lesser of two versions as `__rN`. Returns what the store now holds."""
    present = share.read(path, size=len(data))
    if not present:  # a server that lost power can leave the name without the bytes
        share.write(path, data)
        return {path: data}
    old, new = versions.parsed(path, present, memory.zone), versions.parsed(path, data, memory.zone)
    if present == data or versions.is_same(old, new):
        return {path: present}
    if old and new and _standing(memory, old) > _standing(memory, new):
        return {path: present, **retire(memory, share, path, data, old)}
    written = retire(memory, share, path, present, new)
    written[path] = front_matter.amend(data, supersedes=next(iter(written)))
    share.write(path, written[path])
    return written


def retire(memory: Memory, share: Share, path: str, data: bytes, successor: Episode | None) -> dict[str, bytes]:
    """Keeps a version of an episode as its next `__rN`. Returns that file's path and bytes."""
    when = clock.local(versions.updated(successor, memory.zone) or time.time(), memory.zone)
    version = versions.parsed(path, data, memory.zone)
    encoding = (version and version.text("read_as")) or "utf-8"
    retired = front_matter.amend(data, encoding, status="superseded", superseded_at=when, superseded_by=path)
    for number in itertools.count(1):
        name = layout.revised(path, number)
        if not (present := share.read(name, size=len(data))):
            share.write(name, retired)
            break
        if present == retired or versions.is_same(versions.parsed(name, present, memory.zone), version):
            return {name: present}  # an interrupted run's work
    return {name: retired}


def _standing(memory: Memory, episode: Episode) -> tuple[bool, float, float]:
    """Ranks a version. A summary beats a digest. Ours arrive in order, and version 3's are ordered by their times."""
    times = (math.inf, math.inf) if episode.host else (episode.end, versions.updated(episode, memory.zone))
    return not episode.is_digest, *times
