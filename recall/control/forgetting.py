"""What the command and the console do around `selection.plan`: `look` before it, and `apply` after."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count

from lib import locks
from lib.errors import StoreAway
from lib.memory import Memory
from lib.store import scanning
from lib.work import wake
from recall.control import purge, tombstones
from recall.control.selection import Plan
from recording.activity import forgetting as activity
from wiki import engine

BEYOND_REACH = (
    "Forgetting cannot reach the agent's own transcripts, the NAS's snapshots and your backups, or what was already "
    "sent to a model provider. Other machines erase their copies when they next reach the store."
)
_QUIET_TRIES = 3


def look(memory: Memory, *, settle: bool = False) -> bool:
    """Brings the catalog up to date, so that a plan misses nothing. False if the store is away.

    With `settle`, what was typed into pages or left there by the predecessor is taken in first, so that it is planned
    for too. A worker that holds the lock is at that already.
    """
    try:
        scanning.scan(memory)
    except StoreAway as error:
        memory.away = error
    else:
        with suppress(StoreAway, locks.Busy), locks.hold(memory.places.state, "work", patience=0):
            if settle:
                engine.settle(memory)
    while engine.follow(memory):
        pass
    return not memory.away


def apply(memory: Memory, plan: Plan, on_wait: Callable[[], None] = lambda: None) -> bool:
    """False if the store's part has to wait for it. Once the tombstones are saved, an interruption only delays."""
    tombstones.save(memory, plan.stones)
    if plan.activity:
        activity.forget(memory, plan.activity)
    todo = purge.Todo(memory)
    todo.add("derived", "vacuum")
    # A busy worker purges between two jobs, which may be long before it lets go of the lock.
    for tries in count():
        if "derived" not in todo and not purge.new_tombstones(memory):
            break
        with suppress(locks.Busy), locks.hold(memory.places.state, "work", patience=0.5):
            purge.run(memory, just_scanned=not tries)
            break
        if tries == _QUIET_TRIES:
            on_wait()
    wake.wake(memory.places)
    return "store" not in todo
