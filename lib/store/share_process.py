"""Starts the I/O helper (`io_helper.py`), talks to it under a deadline, and limits how many can be stuck."""

import marshal
import math
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import lock_descriptor, unlock_descriptor

from lib.places import ROOT
from lib.text import fingerprint

SLOTS = 4
_POLL_SECONDS = 0.003
# Read now: a sleeping worker may outlive the plugin's folder.
_PROGRAM = "".join((ROOT / "lib" / name).read_text("utf-8") for name in ("files.py", "store/io_helper.py"))


class Agent:
    """One helper. Each access holds one of a few local locks, its slot. Methods raise TimeoutError at their deadline.

    The child inherits the locks, so an abandoned access keeps its slot until the process has really ended, whatever
    became of us. No more than SLOTS processes can therefore be stuck on one store. An idle helper holds none.
    """

    def __init__(self, root: Path, canary: str, state: Path) -> None:
        (state / "locks").mkdir(parents=True, exist_ok=True)
        names = (state / "locks" / f"share-{fingerprint(str(root))}-{slot}" for slot in range(SLOTS))
        self._slots = [os.open(name, os.O_RDWR | os.O_CREAT, 0o600) for name in names]
        self._command = [sys.executable, "-ISX", "utf8", "-c", _PROGRAM, str(root), canary]
        self._process: subprocess.Popen[bytes] | None = None

    def await_others(self, deadline: float) -> None:
        """Returns once every access that this machine had begun is over."""
        for slot in self._slots:
            unlock_descriptor(_take([slot], deadline))

    def ask(self, request: tuple[Any, ...], deadline: float) -> tuple[int, Any]:
        """Sends a request and returns the answer. After any exception the helper must be closed."""
        slot = _take(self._slots, deadline)
        self._process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            pass_fds=self._slots,
        )
        assert self._process.stdin and self._process.stdout
        seconds = max(1, math.ceil(deadline - time.monotonic()) + 1)
        _send(self._process.stdin.fileno(), marshal.dumps((seconds, *request)), deadline)
        answer: tuple[int, Any] = marshal.loads(_receive(self._process.stdout.fileno(), deadline))
        unlock_descriptor(slot)
        return answer

    def close(self) -> bool:
        """Ends the process. Returns False if it is stuck where no signal reaches it."""
        for slot in self._slots:
            os.close(slot)
        if not (process := self._process):
            return True
        process.kill()
        for pipe in filter(None, (process.stdin, process.stdout)):
            pipe.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
        return process.returncode is not None


def _take(slots: list[int], deadline: float) -> int:
    while True:
        for slot in slots:
            if lock_descriptor(slot, blocking=False):
                return slot
        if time.monotonic() >= deadline:
            raise TimeoutError
        time.sleep(_POLL_SECONDS)


def _send(pipe: int, request: bytes, deadline: float) -> None:
    os.set_blocking(pipe, False)
    unsent = memoryview(request)
    while unsent:
        if not select.select([], [pipe], [], max(0, deadline - time.monotonic()))[1]:
            raise TimeoutError
        unsent = unsent[os.write(pipe, unsent) :]


def _receive(pipe: int, deadline: float) -> bytearray:
    reply = bytearray()
    while len(reply) < 8 or len(reply) < 8 + int.from_bytes(reply[:8]):
        if not select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
            raise TimeoutError
        if not (chunk := os.read(pipe, 2**20)):
            raise BrokenPipeError
        reply += chunk
    return reply[8:]
