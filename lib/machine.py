"""Who and what is running this program."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from lib import locks
from lib.files import write_atomic

_AGENT_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "COPILOT_CLI",
    "CURSOR_AGENT",
    "GEMINI_CLI",
)


def host(state: Path, length: int) -> str:
    """Returns this machine's name in the store. It is the one that version 3 used, if that ran here.

    Migration Assistant copies the state folder. So the folder notes its hardware, and a copy takes a new id.
    """
    file, note, hardware = state / "machine_id", state / "machine_hardware", _hardware_id()

    def noted() -> bytes:
        return note.read_bytes() if note.exists() else b""

    if not file.exists() or (hardware and noted() != hardware):
        with locks.hold(state, "machine_id"):
            if not file.exists() or (hardware and noted() not in (b"", hardware)):
                import uuid

                write_atomic(file, f"{uuid.uuid4()}\n".encode())
            if hardware:
                with suppress(OSError):  # a full disk is no reason not to read
                    write_atomic(note, hardware)
    return hashlib.sha1(file.read_bytes().strip()).hexdigest()[:length]


@cache
def _hardware_id() -> bytes:
    """Returns a hash of a Mac's hardware UUID. Elsewhere it is empty: a container's ids change with each rebuild."""
    if sys.platform != "darwin":
        return b""
    import ctypes

    found, one_second = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(1, 0)
    with suppress(AttributeError, OSError):
        if ctypes.CDLL(None).gethostuuid(found, one_second) == 0:
            return hashlib.sha1(found.raw).hexdigest().encode()
    return b""


def run_by_agent() -> bool:
    return any(map(os.environ.get, _AGENT_VARIABLES))
