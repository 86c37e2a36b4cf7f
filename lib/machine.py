"""Who and what is running this program."""

import hashlib
import os
import uuid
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
    """This machine's name in the store: the predecessor's, if it ran here."""
    file = state / "machine_id"
    if not file.exists():
        with locks.hold(state, "machine_id"):
            if not file.exists():
                write_atomic(file, f"{uuid.uuid4()}\n".encode())
    return hashlib.sha1(file.read_bytes().strip()).hexdigest()[:length]


def run_by_agent() -> bool:
    return any(map(os.environ.get, _AGENT_VARIABLES))
