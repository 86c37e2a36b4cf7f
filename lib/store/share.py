"""The only way to the store's folder. Every access has a deadline, and a hung one is left behind."""

import errno
import math
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lib import machine
from lib.errors import BadInput, StoreAway
from lib.files import TEMPORARY
from lib.store.io_helper import DENIED, EVICTED
from lib.store.share_process import Agent

DEADLINE_SECONDS = 10.0
SLOWEST_BYTES_PER_SECOND = 256 * 1024
RECENTLY_HUNG_SECONDS = 30
"""For so long after a hang, the store has only PROBE_SECONDS to show that it is back."""
PROBE_SECONDS = 1.0
HUNG = "share-hung"
"""The file in the state folder that says so. It holds the pid of the process that saw the hang."""
NOT_DOWNLOADED = "iCloud has taken it off this disk; in Finder, choose Download Now on the store's folder"
_FOLDERS_PER_REQUEST = 16
_BYTES_PER_FILE = 32 * 1024
"""What making a file adds to a deadline, as a size."""


class Stamp(NamedTuple):
    size: int
    mtime_ns: int


class FileRefused(StoreAway):
    """This file could not be read or written, though others may be."""


class Share:
    """Paths are store paths. Every method raises StoreAway if the canary is missing or an access fails."""

    def __init__(self, root: Path, canary: str, state: Path, *, full_timeout: bool = False) -> None:
        """A `full_timeout` caller gives the store its full time even after a hang, unless it saw that hang itself."""
        self.root, self._canary, self._state, self._full_timeout = root, canary, state, full_timeout
        self._writer = machine.host(state, 8)
        self._helper: Agent | None = None
        self._is_doubted = False
        self.give_up_at: float | None = None
        """A `time.monotonic()` that no access may outlast, for callers that a person waits for."""
        self.troubles: dict[str, str] = {}
        """What the last listing could not show, by path, with the reason."""

    def create(self) -> None:
        """Makes the folder and its canary. Only setup may, except for the default local store."""
        self._ask("create", self._writer)

    def check(self) -> None:
        self._ask("check")

    def read(self, path: str, limit: int = -1, size: int = 0) -> bytes | None:
        """At most `limit` bytes, or None if there is no such file. An expected `size` extends the deadline."""
        data: bytes | None = self._ask("read", _inside(path), limit, size=size)
        return data

    def write(self, path: str, data: bytes) -> None:
        """Whole or not at all, and read back."""
        self._ask("write", _inside(path), data, self._writer, size=3 * len(data))

    def add(self, files: dict[str, bytes]) -> Collection[str]:
        """Writes those of the files that are not there yet, each as `write` does, and returns their paths."""
        size = sum(3 * len(data) + _BYTES_PER_FILE for data in files.values())
        added: Collection[str] = self._ask(
            "add", {_inside(path): files[path] for path in files}, self._writer, size=size
        )
        return added

    def backdate(self, path: str, modified: float) -> None:
        """Sets a file's time, where the share allows that."""
        with suppress(FileRefused):
            self._ask("backdate", _inside(path), modified)

    def remove(self, path: str) -> None:
        self._ask("remove", _inside(path))

    def is_our_temporary(self, path: str) -> bool:
        return f"/{TEMPORARY}{self._writer}-" in f"/{path}"

    def await_own_writes(self) -> None:
        """Afterwards, a temporary file of ours that was listed before and is still there is a crash's."""
        self._ask("check", alone=True)

    def list(self, folder: str, *, deep: bool = True, skip: Collection[str] = ()) -> dict[str, Stamp]:
        """The files in a folder. Folders below it whose name is in `skip` are not opened."""
        files: dict[str, Stamp] = {}
        self.troubles, waiting = {}, [_inside(folder)]
        while waiting:
            found, below, troubles = self._ask("list", waiting[:_FOLDERS_PER_REQUEST])
            files.update(zip(found, map(Stamp._make, found.values()), strict=True))
            self.troubles |= troubles
            below = [path for path in below if deep and path.rpartition("/")[2] not in skip]
            waiting = waiting[_FOLDERS_PER_REQUEST:] + below
        return files

    def close(self) -> None:
        helper, self._helper = self._helper, None
        if helper:
            helper.close()

    def _allowance(self) -> float:
        """The seconds that the first access of a new helper may take."""
        hung = self._state / HUNG
        try:
            age, seen_by = time.time() - hung.stat().st_mtime, hung.read_bytes()
        except OSError:
            return DEADLINE_SECONDS
        self._is_doubted = True
        recently_hung = 0 <= age < RECENTLY_HUNG_SECONDS and (not self._full_timeout or seen_by == b"%d" % os.getpid())
        return PROBE_SECONDS if recently_hung else DEADLINE_SECONDS

    def _exchange(self, request: tuple[object, ...], size: int, alone: bool) -> tuple[int, Any]:
        allowed = DEADLINE_SECONDS if self._helper and not self._is_doubted else self._allowance()
        overdue = time.monotonic() + allowed + size / SLOWEST_BYTES_PER_SECOND
        deadline = min(overdue, self.give_up_at or math.inf)
        # A stuck rename can land late, so it must be over before a newer version is sent after it.
        alone = alone or (not self._helper and (self._is_doubted or not self.give_up_at))
        helper = self._helper = self._helper or Agent(self.root, self._canary, self._state)
        try:
            if alone:
                helper.await_others(deadline)
            return helper.ask(request, deadline)
        except BaseException as error:
            self._helper = None  # its late answer would be taken for that of the next request
            has_ended = helper.close()
            if not isinstance(error, TimeoutError | BrokenPipeError):
                raise
            if allowed >= DEADLINE_SECONDS and (time.monotonic() >= overdue or not has_ended):
                with suppress(OSError):  # the local disk may be full
                    (self._state / HUNG).write_bytes(b"%d" % os.getpid())
            raise StoreAway(f"The store at {self.root} is not answering; check the NAS and its mount.") from None

    def _ask(self, *request: object, size: int = 0, alone: bool = False) -> Any:
        code, value = self._exchange(request, size, alone)
        if self._is_doubted and (code or request[0] != "check"):  # a hung mount can answer a check from its cache
            self._is_doubted = False
            (self._state / HUNG).unlink(missing_ok=True)
        if code == errno.ENODEV:
            raise StoreAway(f"The store at {self.root} is not mounted (it has no {self._canary}); mount it.")
        # macOS can let us see the canary and still refuse to open anything, and then says EPERM.
        if code == DENIED or (code == errno.EPERM and request[0] == "read" and "/" not in str(request[1])):
            raise StoreAway(f"Access to the store at {self.root} is denied ({value}). {_permission(self.root)}")
        if code == EVICTED:
            raise FileRefused(f"A file of the store at {self.root} cannot be read: {NOT_DOWNLOADED}.")
        if code:
            raise FileRefused(f"The store at {self.root} refused to {request[0]}: {value}; check its space and rights.")
        return value


def _permission(root: Path) -> str:
    grant = "Files & Folders > Network Volumes, or " if root.is_relative_to("/Volumes") else "Files & Folders, or "
    return (
        f"On macOS, open System Settings > Privacy & Security, and grant {grant}Full Disk Access, to the app that runs "
        "episodic (your terminal, editor or agent). Otherwise check the folder's rights."
    )


def _inside(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/") or "\0" in path:
        raise BadInput(f"{path!r} is not a path inside the store.")
    return path
