"""The log, the last error, and the one line that SessionStart shows while recording is broken."""

import json
import logging
import time
from logging.handlers import RotatingFileHandler

from lib.files import write_atomic
from lib.memory import Memory
from lib.places import Places
from lib.privacy.redaction import redact
from lib.text import clip, one_line

log = logging.getLogger("episodic")
"""Takes ids, counts and causes; never a user's words, since forgetting must not depend on it."""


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
    """A `passing` one comes of the store's absence, and goes with it."""
    log.warning("%s", sentence(error))
    memory.notes.set("last-error", {"at": time.time(), "text": sentence(error), "passing": passing})


def note_store_back(memory: Memory) -> None:
    if memory.notes.get("last-error", {}).get("passing"):
        memory.notes.delete("last-error")


def raise_alert(places: Places, cause: str, error: object) -> None:
    """Kept as the hook's finished output, so that the hook only has to print it."""
    output = json.dumps({"systemMessage": f"episodic: {sentence(error)}"}, ensure_ascii=False)
    write_atomic(places.state / f"alert-{cause}", f"{output}\n".encode())


def clear_alert(places: Places, cause: str) -> None:
    (places.state / f"alert-{cause}").unlink(missing_ok=True)
