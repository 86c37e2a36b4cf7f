"""Background work on computer activity."""

import shutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lib.memory import Memory

READ = "activity-read"
SUMMARIZE = "activity-summary"
EVERY_SECONDS = 300


def look(memory: "Memory") -> bool:
    from recording.activity import state

    if state.scratch(memory).exists():  # a reading that was killed may have left its copy
        with state.lock(memory):
            shutil.rmtree(state.scratch(memory), ignore_errors=True)
    if state.load(memory):
        memory.queue.put(READ)
    return False
