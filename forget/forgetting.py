"""What the command and the console do around `selection.plan`: `look` before it, and `erase` after."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import msgspec

from forget import purge, tombstones
from forget.selection import Item, Plan
from lib import locks
from lib.errors import StoreAway
from lib.formats import edits
from lib.memory import Memory
from lib.store import scanning
from lib.work import model_wait, wake
from recording.activity import forgetting as activity
from wiki.pages import engine
from wiki.user_edits import notes

BEYOND_REACH = (
    "Forgetting cannot reach the agent's own transcripts, the NAS's snapshots and your backups, or what was already "
    "sent to a model provider. Other machines erase their copies when they next reach the store."
)
_QUIET_TRIES = 15


def look(memory: Memory, *, settle: bool = False) -> bool:
    """Brings the catalog up to date, so that a plan misses nothing. False if the store is away.

    With `settle`, what was typed into pages or left there by the predecessor is taken in first, so that it is planned
    for too. A worker that is busy is at that already.
    """
    try:
        scanning.scan(memory)
    except StoreAway as error:
        memory.away = error
    else:
        if settle:
            with suppress(StoreAway, locks.Busy), model_wait.hold_for_erasing(memory):
                engine.settle(memory)
    engine.WIKI.update(memory)
    return not memory.away


class Outcome(NamedTuple):
    """What was erased, as found in the catalog afterwards."""

    items: list[Item]
    hidden: int
    """How many more are of a private kind, and so not listed to an agent."""
    unlisted: int
    """How many more episodes went: those that arrived after the plan was made, and that its range covers."""
    notes: int
    """How many of the user's notes went."""
    finished: bool
    """False if the store's part has to wait for it."""


def erase(memory: Memory, plan: Plan, on_wait: Callable[[], None] = lambda: None) -> Outcome:
    """Applies the plan, and reports what went. A session that has gone on since is erased only in part."""
    episodes, standing = _episode_ids(memory), notes.standing(memory)
    finished = apply(memory, plan, on_wait)
    left, notes_left = _episode_ids(memory), {edit.id for edit in edits.every(memory.db, notes.Note)}
    items = [  # what is left of a stretch of activity has a new id
        item
        if item.kind == "activity"
        else msgspec.structs.replace(item, extent="part" if item.id in left else "whole")
        for item in plan.items
    ]
    unlisted = len(episodes - left - {item.id for item in items} - plan.hidden_ids)
    return Outcome(items, plan.hidden, unlisted, len(standing.keys() - notes_left), finished)


def _episode_ids(memory: Memory) -> set[str]:
    return {key for (key,) in memory.db.execute("SELECT id FROM episodes")}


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
        with suppress(locks.Busy), model_wait.hold_for_erasing(memory, patience=0.1):
            purge.run(memory, just_scanned=not tries)
            break
        if tries == _QUIET_TRIES:
            on_wait()
    wake.wake(memory.places)
    return "store" not in todo
