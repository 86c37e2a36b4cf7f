"""Getting a newly configured model. A download takes minutes, so the worker leaves it to a process of its own."""

import subprocess
import sys
import time

from lib import health
from lib.errors import Problem
from lib.memory import Memory
from lib.places import ROOT
from lib.work.wake import wake
from recall.search.semantic import model

_RETRY_SECONDS = 3600
_TRIED = "embedding-model-tried"


def ensure(memory: Memory) -> bool:
    """Whether the model is ready. Only a flush waits for it; otherwise one model is tried at most once in a while."""
    if model.is_ready(memory):
        return True
    if memory.ignore_timers:
        model.prepare(memory)
        return True
    note = f"{_TRIED}/{model.folder(memory).name}"
    if time.time() - memory.notes.get(note, 0) > _RETRY_SECONDS:
        memory.notes.set(note, time.time())
        command, null = [sys.executable, "-EsX", "utf8", "-m", __name__], subprocess.DEVNULL
        subprocess.Popen(command, cwd=ROOT, stdin=null, stdout=null, stderr=null, start_new_session=True)
    return False


def _fetch() -> None:
    with Memory() as memory:
        try:
            model.prepare(memory)
        except Problem as problem:
            health.note_error(memory, str(problem))
        else:
            memory.notes.delete(f"{_TRIED}/{model.folder(memory).name}")
            wake(memory.places)


if __name__ == "__main__":
    _fetch()
