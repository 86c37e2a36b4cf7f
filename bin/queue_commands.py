"""Commands that set the queue going."""

from bin.drain import drain
from bin.tasks import TASKS
from lib.memory import Memory
from lib.output import warn
from lib.store import staging
from lib.work import wake
from lib.work.model_pause import MODEL_PAUSE
from lib.work.tasks import Priority


def flush() -> None:
    """Do all waiting work now, ignoring timers: record, summarize, publish, scan, wiki and index."""
    with Memory(agent=False, ignore_timers=True) as memory:
        for trouble in drain(memory):
            warn(trouble)
        _report_staged(memory)


def sync() -> None:
    """Move staged files into the store, if it is there."""
    with Memory(agent=False, ignore_timers=True) as memory:
        for trouble in drain(memory, [task for task in TASKS if task.priority in (Priority.PUBLISH, Priority.SCAN)]):
            warn(trouble)
        _report_staged(memory)
        wake.wake(memory.places)


def retry() -> None:
    """Queue every dead letter again, and lift a pause after a login or quota failure."""
    with Memory() as memory:
        revived = memory.queue.revive()
        memory.values.delete(MODEL_PAUSE)
        wake.wake(memory.places)
    print(f"Queued {revived} dead letter{'' if revived == 1 else 's'} again.")


def _report_staged(memory: Memory) -> None:
    if count := len(staging.waiting(memory.staging)):
        warn(f"{count} file{' waits' if count == 1 else 's wait'} in {memory.staging} until the store takes them.")
