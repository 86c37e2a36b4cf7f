"""Brings the catalog in step with the store and with staging. Additions come before removals."""

import time

from filelock import FileLock

from lib import database, front_matter, layout, staging
from lib.catalog import mirror
from lib.freshness import last_scan
from lib.memory import Memory
from lib.share import FileRefused, Share, Stamp

_SETTLED_SECONDS = 3
_BATCH_FILES = 200
_BATCH_BYTES = 8 * 2**20


def scan(memory: Memory) -> bool:
    """The worker's chore; True if anything changed. With the store away, nothing is pruned."""
    changed = scan_staging(memory)
    share = memory.share()
    memory.reload_settings(share)
    for folder in layout.FOLDERS:
        changed |= _scan_folder(memory, share, folder)
    memory.db.execute("REPLACE INTO scans VALUES (?, ?)", (str(memory.root), time.time()))
    return changed


def scan_rules(memory: Memory) -> None:
    """Learns store.toml and the tombstones, which must be known before anything is recorded or published."""
    if last_scan(memory) is None:
        scan(memory)
    else:
        _scan_folder(memory, memory.share(), "edits")


def scan_staging(memory: Memory) -> bool:
    """Finds what a crash, the predecessor or a deleted catalog left unknown."""
    changed = False
    known = {path for (path,) in memory.db.execute("SELECT path FROM files WHERE staged")}
    for path in known | staging.waiting(memory.staging).keys():
        with FileLock(memory.places.state / "staging.lock"):
            if files := staging.versions(memory.staging, path):
                data, modified = files[-1].read_bytes(), files[-1].stat().st_mtime
                changed |= mirror.absorb(memory.db, path, data, memory.zone, staged=True, modified=modified)
            else:  # published or removed: the store's scan will tell which
                memory.db.execute("UPDATE files SET staged = 0, digest = '' WHERE path = ? AND staged", (path,))
    return changed


def _scan_folder(memory: Memory, share: Share, folder: str) -> bool:
    # Known files are listed first, so that one published meanwhile is not taken for removed.
    query = "SELECT path, stamp FROM files WHERE path > ?1 || '/' AND path < ?1 || '0' AND NOT staged"
    known = dict(map(tuple, memory.db.execute(query, (folder,))))
    found = share.list(folder)
    changed, size = False, 0
    batch: list[tuple[str, Stamp, bytes]] = []
    for path, stamp in found.items():
        if known.get(path) == _text(stamp) or not path.isprintable() or not (area := layout.area(path)):
            continue
        limit = mirror.MAX_SNAPSHOT_BYTES if area == "snapshot" else front_matter.MAX_FILE_BYTES
        try:
            data = share.read(path, limit + 1, min(stamp.size, limit))
        except FileRefused as error:
            memory.db.execute("INSERT OR IGNORE INTO files VALUES (?, '', '', 0, ?)", (path, str(error)))
            continue
        if data is not None:
            batch.append((path, stamp, data))
            size += len(data)
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            changed |= _absorb(memory, batch)
            batch, size = [], 0
    changed |= _absorb(memory, batch)
    for path in known.keys() - found.keys():
        # A listing can miss a file that another machine is replacing just then.
        if not _is_staged(memory, path) and share.read(path, 1) is None:
            mirror.drop(memory.db, path)
            changed = True
    return changed


def _absorb(memory: Memory, batch: list[tuple[str, Stamp, bytes]]) -> bool:
    changed = False
    with database.transaction(memory.db):
        for path, stamp, data in batch:
            if not _is_staged(memory, path):
                modified = stamp.mtime_ns / 1e9
                # A file may change again within the same tick, so a very recent time is never trusted.
                trusted = _text(stamp) if abs(time.time() - modified) > _SETTLED_SECONDS else ""
                changed |= mirror.absorb(
                    memory.db, path, data, memory.zone, staged=False, stamp=trusted, modified=modified
                )
    return changed


def _is_staged(memory: Memory, path: str) -> bool:
    return bool(memory.db.execute("SELECT 1 FROM files WHERE path = ? AND staged", (path,)).fetchone())


def _text(stamp: Stamp) -> str:
    return f"{stamp.size}:{stamp.mtime_ns}"
