"""Carries out a plan to forget."""

from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock, Timeout

from lib import scanning, wake
from lib.errors import StoreAway
from lib.memory import Memory
from recall.control import erasing, purge
from recall.control.selection import Plan
from recall.control.traces import Owed
from recording.activity import forgetting
from wiki import engine

BEYOND_REACH = (
    "Forgetting cannot reach the agent's own transcripts, the NAS's snapshots and your backups, or what was already "
    "sent to a model provider. Other machines erase their copies when they next reach the store."
)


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
        with suppress(StoreAway, Timeout), FileLock(memory.places.state / "work.lock", timeout=0):
            if settle:
                engine.settle(memory)
    while engine.follow(memory):
        pass
    return not memory.away


def apply(memory: Memory, plan: Plan, on_wait: Callable[[], None] = lambda: None) -> bool:
    """False if the store's part has to wait for it. Once the tombstones are saved, an interruption only delays."""
    erasing.bury(memory, plan.stones)
    if plan.activity:
        app, since, until = plan.activity
        forgetting.forget(memory, app=app, since=since, until=until, apply=True)
    owed = Owed(memory)
    owed.add(thorough=True)
    waited = 0
    # A busy worker purges between two jobs, which may be long before it lets go of the lock.
    while owed.scrub or purge.unobeyed(memory):
        try:
            with FileLock(memory.places.state / "work.lock", timeout=0.5):
                purge.enforce(memory)
            break
        except Timeout:
            if (waited := waited + 1) == 4:
                on_wait()
    wake.wake(memory.places)
    return not owed.store
