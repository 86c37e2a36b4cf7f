"""The only way to the store's folder. Every access has a deadline, and a hung one is left behind."""

import errno
import fcntl
import os
import pickle
import select
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from lib.errors import BadInput, StoreAway
from lib.places import ROOT

DEADLINE_SECONDS = 10.0
SLOWEST_BYTES_PER_SECOND = 256 * 1024
REST_AFTER_HANG_SECONDS = 30
_FOLDERS_PER_REQUEST = 16
# Read now: a sleeping worker may outlive the plugin's folder.
_AGENT = "".join((ROOT / "lib" / name).read_text("utf-8") for name in ("files.py", "share_agent.py"))


class Stamp(NamedTuple):
    size: int
    mtime_ns: int


class FileRefused(StoreAway):
    """The store answered, but would not read or write this file."""


class Share:
    """Paths are store paths. Every method raises StoreAway if the canary is missing or an access fails."""

    def __init__(self, root: Path, canary: str, state: Path, *, patient: bool = False) -> None:
        """A `patient` caller tries again straight after a hang, provided that the hung process has ended."""
        self.root, self._canary, self._patient = root, canary, patient
        self._hung, self._agents = state / "share-hung", state / "share-agents.lock"
        self._agent: subprocess.Popen[bytes] | None = None
        self.give_up_at: float | None = None
        """A `time.monotonic()` that no access may outlast, for callers that a person waits for."""

    def create(self) -> None:
        """Makes the folder and its canary. Only setup may, except for the default local store."""
        self._ask("create")

    def check(self) -> None:
        self._ask("check")

    def read(self, path: str, limit: int = -1, size: int = 0) -> bytes | None:
        """At most `limit` bytes, or None if there is no such file. An expected `size` extends the deadline."""
        data: bytes | None = self._ask("read", _inside(path), limit, size=size)
        return data

    def write(self, path: str, data: bytes) -> None:
        """Whole or not at all, and read back."""
        self._ask("write", _inside(path), data, size=2 * len(data))

    def remove(self, path: str) -> None:
        self._ask("remove", _inside(path))

    def list(self, folder: str, *, deep: bool = True) -> dict[str, Stamp]:
        files: dict[str, Stamp] = {}
        waiting = [_inside(folder)]
        while waiting:
            found, below = self._ask("list", waiting[:_FOLDERS_PER_REQUEST])
            files.update(zip(found, map(Stamp._make, found.values()), strict=True))
            waiting = waiting[_FOLDERS_PER_REQUEST:] + (below if deep else [])
        return files

    def close(self) -> None:
        if agent := self._agent:
            self._agent = None
            agent.kill()
            for pipe in filter(None, (agent.stdin, agent.stdout)):
                pipe.close()
            try:
                agent.wait(0.2)
            except subprocess.TimeoutExpired:
                self._hung.touch()

    def _start(self) -> "subprocess.Popen[bytes]":
        # Every agent holds a shared lock until it really ends, so after a hang no second one is sent in.
        self._agents.parent.mkdir(parents=True, exist_ok=True)
        with self._agents.open("a") as lock:
            try:
                if self._hung.exists():
                    if not self._patient and 0 <= time.time() - self._hung.stat().st_mtime < REST_AFTER_HANG_SECONDS:
                        raise BlockingIOError
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._hung.unlink(missing_ok=True)
            except (BlockingIOError, FileNotFoundError):
                raise self._not_answering() from None
            fcntl.flock(lock, fcntl.LOCK_SH)
            return subprocess.Popen(
                [sys.executable, "-ISX", "utf8", "-c", _AGENT, self.root, self._canary],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd="/",
                pass_fds=[lock.fileno()],
            )

    def _not_answering(self) -> StoreAway:
        return StoreAway(f"The store at {self.root} is not answering; check the NAS and its mount.")

    def _ask(self, *request: object, size: int = 0) -> Any:
        deadline = time.monotonic() + DEADLINE_SECONDS + size / SLOWEST_BYTES_PER_SECOND
        self._agent = self._agent or self._start()
        try:
            code, value = _exchange(self._agent, pickle.dumps(request), min(deadline, self.give_up_at or deadline))
        except (TimeoutError, BrokenPipeError):
            if time.monotonic() >= deadline:
                self._hung.touch()
            self.close()
            raise self._not_answering() from None
        if code == errno.ENODEV:
            raise StoreAway(f"The store at {self.root} is not mounted (it has no {self._canary}); mount it.")
        if code:
            raise FileRefused(f"The store at {self.root} refused to {request[0]}: {value}; check its space and rights.")
        return value


def _inside(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/") or "\0" in path:
        raise BadInput(f"{path!r} is not a path inside the store.")
    return path


def _exchange(agent: "subprocess.Popen[bytes]", request: bytes, deadline: float) -> tuple[int, Any]:
    assert agent.stdin and agent.stdout
    unsent = memoryview(request)
    while unsent:  # the agent makes no other call until it has read the whole request
        unsent = unsent[os.write(agent.stdin.fileno(), unsent) :]
    reply = bytearray()
    while len(reply) < 8 or len(reply) < 8 + int.from_bytes(reply[:8]):
        if not select.select([agent.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
            raise TimeoutError
        if not (chunk := os.read(agent.stdout.fileno(), 2**20)):
            raise BrokenPipeError
        reply += chunk
    answer: tuple[int, Any] = pickle.loads(reply[8:])
    return answer
