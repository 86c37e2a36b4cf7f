"""Getting a newly configured model. A download takes minutes, so the worker leaves it to a process of its own."""

import subprocess
import sys
import time

from lib import health
from lib.errors import Problem
from lib.local_values import Key
from lib.memory import Memory
from lib.places import ROOT
from lib.work.wake import wake
from recall.search.semantic import model

_RETRY_SECONDS = 3600
_TRIED_AT = Key("embedding-model-tried/", float, 0.0)


def prepare(memory: Memory) -> None:
    """Downloads and converts the configured model, unless that is done. Raises Problem."""
    model.check_installed()
    from recall.search.semantic import preparing

    preparing.prepare(memory.config.embedding_model, model.folder(memory))


def ensure(memory: Memory) -> bool:
    """Returns whether the model is ready, and starts to fetch it if not, at most once an hour. A flush waits."""
    if model.is_ready(memory):
        return True
    if memory.ignore_timers:
        prepare(memory)
        return True
    tried_at = _TRIED_AT.of(model.folder(memory).name)
    if time.time() - memory.values.get(tried_at) > _RETRY_SECONDS:
        memory.values.set(tried_at, time.time())
        command, null = [sys.executable, "-EsX", "utf8", "-m", __name__], subprocess.DEVNULL
        subprocess.Popen(command, cwd=ROOT, stdin=null, stdout=null, stderr=null, start_new_session=True)
    return False


def _fetch() -> None:
    with Memory() as memory:
        try:
            prepare(memory)
        except Problem as problem:
            health.note_error(memory, str(problem))
        else:
            memory.values.delete(_TRIED_AT.of(model.folder(memory).name))
            wake(memory.places)


if __name__ == "__main__":
    _fetch()
