"""The log, the last error, and the one line that SessionStart shows while recording is broken."""

import json
import logging
import time
from logging.handlers import RotatingFileHandler

import msgspec

from lib.files import write_atomic
from lib.local_values import Key
from lib.memory import Memory
from lib.places import Places
from lib.privacy.redaction import redact
from lib.text import clip, one_line

log = logging.getLogger("episodic")
"""Takes ids, counts and causes; never a user's words, since forgetting must not depend on it."""


class LastError(msgspec.Struct, frozen=True):
    at: float
    text: str
    passing: bool = False
    """It came of the store's absence, and is cleared when the store is back."""


LAST_ERROR: Key[LastError | None] = Key("last-error", LastError, None)


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_log(places: Places) -> None:
    if not log.handlers:
        (places.state / "logs").mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(places.state / "logs/worker.log", "a", 2**20, 2, "utf-8", errors="replace")
        handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False


def sentence(error: object) -> str:
    return clip(one_line(redact(str(error))), 400)


def note_error(memory: Memory, error: object, *, passing: bool = False) -> None:
    """Logs an error, and keeps it for `status` to show."""
    log.warning("%s", sentence(error))
    memory.values.set(LAST_ERROR, LastError(time.time(), sentence(error), passing))


def note_store_back(memory: Memory) -> None:
    if (error := memory.values.get(LAST_ERROR)) and error.passing:
        memory.values.delete(LAST_ERROR)


def raise_alert(places: Places, cause: str, error: object) -> None:
    """Saves a line for SessionStart to show. The file is the hook's finished output, so the hook only prints it."""
    output = json.dumps({"systemMessage": f"episodic: {sentence(error)}"}, ensure_ascii=False)
    write_atomic(places.state / f"alert-{cause}", f"{output}\n".encode())


def clear_alert(places: Places, cause: str) -> None:
    (places.state / f"alert-{cause}").unlink(missing_ok=True)
