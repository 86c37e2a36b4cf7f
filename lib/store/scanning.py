"""Brings the catalog in step with the store and with staging. Additions come before removals."""

import math
import time
from contextlib import suppress

from lib import database
from lib.catalog import files, mirror, vanished
from lib.files import TEMPORARY
from lib.formats import front_matter, layout
from lib.local_values import Key
from lib.memory import Memory
from lib.store import staging_scan, vanishing
from lib.store.share import NOT_DOWNLOADED, FileRefused, Share, Stamp

SCANNED = Key("scanned/", bool, False)
"""Whether the store at a path has ever been read. This outlasts the catalog."""
IDLE_SCAN_SECONDS = Key("idle-scan-seconds", float, 0.0)
"""How long the last scan took that found nothing."""
ABANDONED_SECONDS = 2 * 86400
"""Another machine's temporary file is its work in flight until it is this old. No time zone is wrong by so much."""
_NOT_A_NOTE = "only .md and .txt files are read here; `episodic minutes --from-file` takes .docx and captions"
_RESTS_PER_SCAN = 10
_LONGEST_REST_SECONDS = 1800
_SETTLED_SECONDS = 3
_MOST_SKEW_SECONDS = 26 * 3600
_COARSE_NANOSECONDS = 10**7
_BATCH_FILES = 200
_BATCH_BYTES = 8 * 2**20


def _last_scan(memory: Memory) -> float | None:
    return files.last_scan(memory.db, str(memory.root))


def scan_when_rested(memory: Memory) -> bool:
    """Scans the store unless that was done lately. A large store or a slow share is scanned less often."""
    started = time.time()
    rest = _RESTS_PER_SCAN * memory.values.get(IDLE_SCAN_SECONDS)
    if not memory.ignore_timers and 0 <= started - (_last_scan(memory) or 0) < rest:
        return False
    if not (changed := scan(memory)):
        memory.values.set(IDLE_SCAN_SECONDS, min(time.time() - started, _LONGEST_REST_SECONDS / _RESTS_PER_SCAN))
    return changed


def scan(memory: Memory, *, tidy: bool = True, give_up_at: float | None = None) -> bool:
    """Reads what changed in the store, and returns whether anything did. With the store away, nothing is pruned.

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
    if _last_scan(memory) is None:
        memory.values.set(SCANNED.of(str(memory.root)), True)
    files.record_scan(memory.db, str(memory.root), time.time())
    return changed


def scan_rules(memory: Memory) -> None:
    """Learns what must be known before anything is recorded, published or paid for: staging, store.toml, tombstones."""
    if _last_scan(memory) is None:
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
    return _last_scan(memory) is None and memory.values.get(SCANNED.of(str(memory.root)))


def scan_staging(memory: Memory) -> bool:
    return staging_scan.scan(memory.local, memory.db, memory.zone)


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
        self._last_scan = _last_scan(memory) or math.inf
        # Known files are listed first, so that one published meanwhile is not taken for removed.
        self._known = {file.path: file for file in files.every(memory.db, folder) if not file.staged}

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
        for path in filter(layout.is_unread_document, found.keys() - self._known.keys()):
            self._note_refusal(path, _NOT_A_NOTE)
        if tidy:
            _remove_temporaries(self._share, found)
        return changed

    def _add(self, found: dict[str, Stamp]) -> bool:
        changed, size = False, 0
        batch: list[tuple[str, Stamp, str, bytes]] = []
        for path, stamp in found.items():
            if self._known_stamp(path) == _text(stamp) or not (area := layout.area(path)):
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

    def _known_stamp(self, path: str) -> str:
        return self._known[path].stamp if path in self._known else ""

    def _known_time(self, path: str) -> float:
        """The file's time at the last scan; 0 if no scan has seen this version."""
        return int(self._known_stamp(path).partition(":")[2] or 0) / 1e9

    def _stamp_to_keep(self, path: str, stamp: Stamp) -> str:
        """Returns the stamp to record. A recent one gets a `?`, since the file may change again in the same tick.

        Where ticks are long, the server's clock may hide how recent it is; then only our own can tell.
        """
        now, doubted = time.time(), f"?{_text(stamp)}"
        age = abs(now - stamp.mtime_ns / 1e9)
        if stamp.mtime_ns % _COARSE_NANOSECONDS or age > _MOST_SKEW_SECONDS:
            is_settled = age > _SETTLED_SECONDS
        else:
            is_settled = self._known_stamp(path) == doubted and now - self._last_scan > _SETTLED_SECONDS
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
        now, listed = files.get(self._memory.db, path), self._known.get(path)
        if now and listed:
            return not now.staged and now.digest == listed.digest
        return not now and not listed

    def _note_refusal(self, path: str, why: str) -> None:
        files.add_unreadable(self._memory.db, path, why, staged=False)


def _text(stamp: Stamp) -> str:
    return f"{stamp.size}:{stamp.mtime_ns}"
