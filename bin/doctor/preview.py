"""Finds the stale pages by making the whole wiki on a copy of the catalog, over a store that takes no real write."""

import sqlite3
import tempfile
from pathlib import Path

from lib.memory import Memory
from lib.store.share import Share
from wiki.pages import engine


class _Overlay(Share):
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory.root, memory.config.mount_canary_filename, memory.places.state, full_timeout=True)
        self.changed: dict[str, bytes | None] = {}

    def read(self, path: str, limit: int = -1, size: int = 0) -> bytes | None:
        return self.changed[path] if path in self.changed else super().read(path, limit, size)

    def write(self, path: str, data: bytes) -> None:
        self.changed[path] = data

    def remove(self, path: str) -> None:
        self.changed[path] = None


class _Preview(Memory):
    def __init__(self, memory: Memory, staging: Path) -> None:
        super().__init__(memory.places, agent=False, ignore_timers=True)
        self._staging = staging
        self._share = self.overlay = _Overlay(memory)
        self.db = _copy(memory.db)
        self._queue_db = _copy(memory.values.db)

    @property
    def staging(self) -> Path:
        return self._staging


def _copy(db: sqlite3.Connection) -> sqlite3.Connection:
    copy = sqlite3.connect("", isolation_level=None)  # a file with no name, which not even a crash leaves behind
    db.backup(copy)
    copy.row_factory = sqlite3.Row
    return copy


def page_changes(memory: Memory) -> dict[str, bytes | None]:
    """Returns the stale pages, each with the bytes that it should have, or None if it should be removed."""
    with tempfile.TemporaryDirectory(dir=memory.places.state) as staging, _Preview(memory, Path(staging)) as preview:
        engine.WIKI.reset(preview)
        while engine.render(preview):
            pass
        return {path: data for path, data in sorted(preview.overlay.changed.items()) if path.startswith("wiki/")}
