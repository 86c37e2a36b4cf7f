"""Brings the catalog in step with staging, after a crash, a deleted catalog, or a write by version 3."""

import os
import sqlite3
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path

from lib import locks
from lib.catalog import files, mirror
from lib.formats import layout
from lib.store import staging
from lib.store.local_state import LocalState


def scan(local: LocalState, db: sqlite3.Connection, zone: tzinfo) -> bool:
    """Reads the staged files that the catalog does not know, and returns whether anything changed."""
    changed = False
    known = {file.path: file.stamp for file in files.staged(db)}
    waiting = staging.waiting(local.staging)
    for path in filter(layout.is_nameable, sorted(known.keys() | waiting.keys())):
        with suppress(KeyError, OSError):
            if known[path] == _stamp(waiting[path][-1].stat()):
                continue
        newest_first = [staging.file_for(local.staging, path), *reversed(waiting.get(path, []))]
        with locks.hold(local.places.state, "staging"):
            changed |= _read(db, zone, path, next(filter(os.path.lexists, newest_first), None))
    return changed


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"


def _read(db: sqlite3.Connection, zone: tzinfo, path: str, file: Path | None) -> bool:
    if not file:  # published or removed: the store will tell which
        files.mark_unstaged(db, path)
        return False
    try:
        data, status = file.read_bytes(), file.stat()
    except OSError as error:
        files.add_unreadable(db, path, f"its staged file cannot be read: {error.strerror}", staged=True)
        return False
    return mirror.absorb(db, path, data, zone, staged=True, stamp=_stamp(status), modified=status.st_mtime)
