"""Brings the catalog in step with the store and with staging. Additions come before removals."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

from lib import database, locks
from lib.catalog import mirror, vanished
from lib.files import TEMPORARY
from lib.formats import front_matter, layout
from lib.memory import Memory
from lib.store import staging, vanishing
from lib.store.freshness import last_scan
from lib.store.share import NOT_DOWNLOADED, FileRefused, Share, Stamp

ABANDONED_SECONDS = 2 * 86400
"""Another machine's temporary file is its work in flight until it is this old. No time zone is wrong by so much."""
_RESTS_PER_SCAN = 10
_LONGEST_REST_SECONDS = 1800
_SETTLED_SECONDS = 3
_MOST_SKEW_SECONDS = 26 * 3600
_COARSE_NANOSECONDS = 10**7
_BATCH_FILES = 200
_BATCH_BYTES = 8 * 2**20


def scan_when_rested(memory: Memory) -> bool:
    """The worker's chore. A scan looks at every file, so a large store or a slow share is scanned less often."""
    started = time.time()
    rest = _RESTS_PER_SCAN * memory.notes.get("idle-scan-seconds", 0)
    if not memory.ignore_timers and 0 <= started - (last_scan(memory) or 0) < rest:
        return False
    if not (changed := scan(memory)):
        memory.notes.set("idle-scan-seconds", min(time.time() - started, _LONGEST_REST_SECONDS / _RESTS_PER_SCAN))
    return changed


def scan(memory: Memory, *, tidy: bool = True, give_up_at: float | None = None) -> bool:
    """True if anything changed. With the store away, nothing is pruned.

    With `tidy`, the temporary files that crashes left in the store are removed.
    """
    changed = scan_staging(memory)
    share = memory.share(give_up_at)
    memory.reload_settings(share)
    share.give_up_at = None
    changed |= mirror.follow_zone(memory.db, memory.zone)
    kept = set(vanished.every(memory.db))
    for folder in layout.FOLDERS:
        changed |= _Folder(memory, share, folder).scan(tidy)
    if not kept.issuperset(vanished.every(memory.db)):  # another machine may have forgotten them during this scan
        _Folder(memory, share, "edits").scan(tidy=False)
    vanishing.discard_unneeded(memory)
    if tidy:
        _remove_temporaries(share, share.list("", deep=False))
    if last_scan(memory) is None:
        memory.notes.set(f"scanned/{memory.root}", True)
    memory.db.execute("REPLACE INTO scans VALUES (?, ?)", (str(memory.root), time.time()))
    return changed


def scan_rules(memory: Memory) -> None:
    """Learns what must be known before anything is recorded, published or paid for: staging, store.toml, tombstones."""
    if last_scan(memory) is None:
        scan(memory)
    else:
        scan_staging(memory)
        memory.share()
        mirror.follow_zone(memory.db, memory.zone)
        kept = set(vanished.every(memory.db))
        scan_folder(memory, "edits")
        if not kept.issuperset(vanished.every(memory.db)):  # how much is gone decides whether pages are rewritten
            scan(memory)


def scan_folder(memory: Memory, folder: str, give_up_at: float | None = None) -> None:
    _Folder(memory, memory.share(give_up_at), folder).scan(tidy=False)


def has_lost_the_store(memory: Memory) -> bool:
    """Whether the catalog was thrown out, and the store has not been read since."""
    return last_scan(memory) is None and bool(memory.notes.get(f"scanned/{memory.root}"))


def scan_staging(memory: Memory) -> bool:
    """Finds what a crash, the predecessor or a deleted catalog left unknown."""
    changed = False
    known = dict(map(tuple, memory.db.execute("SELECT path, stamp FROM files WHERE staged")))
    waiting = staging.waiting(memory.staging)
    for path in filter(layout.is_nameable, sorted(known.keys() | waiting.keys())):
        with suppress(KeyError, OSError):
            if known[path] == _staged_stamp(waiting[path][-1].stat()):
                continue
        with locks.hold(memory.places.state, "staging"):
            changed |= _absorb_staged(memory, path, waiting.get(path, []))
    return changed


def _staged_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def _absorb_staged(memory: Memory, path: str, seen: list[Path]) -> bool:
    newest = (staging.file_for(memory.staging, path), *reversed(seen))
    if not (file := next(filter(os.path.lexists, newest), None)):  # published or removed: the store will tell which
        memory.db.execute("UPDATE files SET staged = 0, digest = '', stamp = '' WHERE path = ? AND staged", (path,))
        return False
    try:
        data, status = file.read_bytes(), file.stat()
    except OSError as error:
        reason = f"its staged file cannot be read: {error.strerror}"
        memory.db.execute("INSERT OR IGNORE INTO files VALUES (?, '', '', 1, ?)", (path, reason))
        return False
    stamp = _staged_stamp(status)
    return mirror.absorb(memory.db, path, data, memory.zone, staged=True, stamp=stamp, modified=status.st_mtime)


def is_abandoned(share: Share, path: str, stamp: Stamp) -> bool:
    """Whether it is a temporary file that a crash left. Call `share.await_own_writes` before acting on that."""
    is_old = time.time() - stamp.mtime_ns / 1e9 > ABANDONED_SECONDS
    return f"/{TEMPORARY}" in f"/{path}" and (is_old or share.is_our_temporary(path))


def _remove_temporaries(share: Share, found: dict[str, Stamp]) -> None:
    if left := [path for path, stamp in found.items() if TEMPORARY in path and is_abandoned(share, path, stamp)]:
        share.await_own_writes()
        for path in left:
            with suppress(FileRefused):
                share.remove(path)


class _Folder:
    """One scan of one of the store's top folders. A user's save may change the catalog at any point of it."""

    def __init__(self, memory: Memory, share: Share, folder: str) -> None:
        self._memory, self._share, self._folder = memory, share, folder
        self._last_scan = last_scan(memory) or math.inf
        # Known files are listed first, so that one published meanwhile is not taken for removed.
        query = "SELECT path, stamp, digest FROM files WHERE path > ?1 || '/' AND path < ?1 || '0' AND NOT staged"
        self._known = {path: (stamp, digest) for path, stamp, digest in memory.db.execute(query, (folder,))}

    def scan(self, tidy: bool) -> bool:
        found = self._share.list(self._folder)
        closed = {f"{path}/": why for path, why in self._share.troubles.items() if path not in found}
        changed = self._add(found)
        for path in self._known.keys() - found.keys() - closed.keys():
            changed |= self._drop(path)
        for path, why in closed.items():
            if layout.is_nameable(path) and not layout.is_hidden(path):
                self._note_refusal(path, why)
        for path in filter(None, map(layout.placeholder_for, found)):
            if path not in found and layout.area(path):
                self._note_refusal(path, NOT_DOWNLOADED)
        if tidy:
            _remove_temporaries(self._share, found)
        return changed

    def _add(self, found: dict[str, Stamp]) -> bool:
        changed, size = False, 0
        batch: list[tuple[str, Stamp, str, bytes]] = []
        for path, stamp in found.items():
            if self._known.get(path, ("",))[0] == _text(stamp) or not (area := layout.area(path)):
                continue
            limit = mirror.MAX_SNAPSHOT_BYTES if area == "snapshot" else front_matter.MAX_FILE_BYTES
            kept = self._stamp_to_keep(path, stamp)
            try:
                data = self._share.read(path, limit + 1, min(stamp.size, limit))
            except FileRefused as error:
                self._note_refusal(path, str(error))
                continue
            if data is not None and not self._mends_tombstone(path, data):
                batch.append((path, stamp, kept, data))
                size += len(data)
            if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
                changed |= self._absorb(batch)
                batch, size = [], 0
        return self._absorb(batch) | changed if batch else changed

    def _mends_tombstone(self, path: str, data: bytes) -> bool:
        """True if the file is a tombstone that has lost its end, and the catalog's copy was staged in its place."""
        known = mirror.content(self._memory.db, path) if vanishing.is_forgetting(path) else None
        is_cut = bool(known and known.strip() != data.strip() and known.startswith(data.strip(b"\0")))
        return is_cut and vanishing.stage_again(self._memory, path)

    def _known_time(self, path: str) -> float:
        """The file's time at the last scan; 0 if no scan has seen this version."""
        return int(self._known[path][0].partition(":")[2] or 0) / 1e9

    def _stamp_to_keep(self, path: str, stamp: Stamp) -> str:
        """A file may change again within the same tick, so a recent time is only noted, as `?…`, and not trusted.

        Where ticks are long, the server's clock may hide how recent it is; then only our own can tell.
        """
        now, doubted = time.time(), f"?{_text(stamp)}"
        age = abs(now - stamp.mtime_ns / 1e9)
        if stamp.mtime_ns % _COARSE_NANOSECONDS or age > _MOST_SKEW_SECONDS:
            is_settled = age > _SETTLED_SECONDS
        else:
            is_settled = self._known.get(path, ("",))[0] == doubted and now - self._last_scan > _SETTLED_SECONDS
        return _text(stamp) if is_settled else doubted

    def _absorb(self, batch: list[tuple[str, Stamp, str, bytes]]) -> bool:
        db, zone, changed = self._memory.db, self._memory.zone, False
        with database.transaction(db):
            for path, stamp, kept, data in batch:
                if self._is_as_listed(path):
                    modified = stamp.mtime_ns / 1e9
                    if path in self._known:
                        before = self._known_time(path)
                        vanishing.keep_if_newer(self._memory, path, data, before, is_backdated=modified < before)
                    changed |= mirror.absorb(db, path, data, zone, staged=False, stamp=kept, modified=modified)
        return changed

    def _drop(self, path: str) -> bool:
        with suppress(FileRefused):
            # A listing can miss a file that another machine is replacing just then. A placeholder's read is refused.
            if path.endswith("/") or self._share.read(path, 1) is None:
                if vanishing.is_forgetting(path) and vanishing.stage_again(self._memory, path):
                    return True
                with database.transaction(self._memory.db):
                    if self._is_as_listed(path):
                        vanishing.keep_missing(self._memory, path, self._known_time(path))
                        mirror.drop(self._memory.db, path)
                        return True
        return False

    def _is_as_listed(self, path: str) -> bool:
        """False if it was staged or published meanwhile, so that what we read is older than what the catalog has."""
        row = self._memory.db.execute("SELECT staged, digest FROM files WHERE path = ?", (path,)).fetchone()
        return (tuple(row) if row else None) == ((0, self._known[path][1]) if path in self._known else None)

    def _note_refusal(self, path: str, why: str) -> None:
        self._memory.db.execute("INSERT OR IGNORE INTO files VALUES (?, '', '', 0, ?)", (path, why))


def _text(stamp: Stamp) -> str:
    return f"{stamp.size}:{stamp.mtime_ns}"
