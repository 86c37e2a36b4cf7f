"""Background work on computer activity."""

import shutil
from typing import TYPE_CHECKING

from lib.work.tasks import Chore, Handler, Priority, Task

if TYPE_CHECKING:
    from lib.memory import Memory

READ = "activity-read"
SUMMARIZE = "activity-summary"
EVERY_SECONDS = 300

TASKS: list[Task] = [
    Chore("recording.activity.forgetting:trim", Priority.PURGE),
    # After the scan, so that other machines' tombstones are known.
    Chore("recording.activity.jobs:look", Priority.INDEX, every=EVERY_SECONDS),
    Handler(READ, "recording.activity.recorder:run", Priority.INDEX),
    Handler(SUMMARIZE, "recording.activity.summaries:run", Priority.POLISH, calls_model=True, max_tries=3),
]


def look(memory: "Memory") -> bool:
    from recording.activity import state

    if state.scratch(memory).exists():  # a reading that was killed may have left its copy
        with state.lock(memory):
            shutil.rmtree(state.scratch(memory), ignore_errors=True)
    if state.load(memory):
        memory.queue.put(READ)
    return False
