"""What the command and the console do around `selection.plan`: `look` before it, and `erase` after."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import msgspec

from forget import purge
from forget.selection import Plan, PlannedItem
from lib import locks
from lib.errors import StoreAway
from lib.formats import edits
from lib.memory import Memory
from lib.privacy import purge_state
from lib.privacy.purge_state import SCRUB_DUE, STORE_DUE, VACUUM_DUE
from lib.store import erasing, scanning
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

    With `settle`, what was typed into pages or left there by version 3 is taken in first, so that it is planned
    for too. A worker that is busy is at that already.
    """
    try:
        scanning.scan(memory)
    except StoreAway as error:
        memory.away = error
    else:
        if settle:
            with suppress(StoreAway, locks.Busy), model_wait.keep_worker_out(memory):
                engine.settle(memory)
    engine.WIKI.update(memory)
    return not memory.away


class Outcome(NamedTuple):
    """What was erased, as found in the catalog afterwards."""

    items: list[PlannedItem]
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
    episodes, standing = memory.episodes.ids(retired=True), notes.standing(memory)
    finished = apply(memory, plan, on_wait)
    left, notes_left = memory.episodes.ids(retired=True), {edit.id for edit in edits.every(memory.db, notes.Note)}
    items = [  # what is left of a stretch of activity has a new id
        item
        if item.kind == "activity"
        else msgspec.structs.replace(item, extent="part" if item.id in left else "whole")
        for item in plan.items
    ]
    unlisted = len(episodes - left - {item.id for item in items} - plan.hidden_ids)
    return Outcome(items, plan.hidden, unlisted, len(standing.keys() - notes_left), finished)


def apply(memory: Memory, plan: Plan, on_wait: Callable[[], None] = lambda: None) -> bool:
    """Saves the plan's tombstones and runs the purge. False if the store's part has to wait for it.

    Once the tombstones are saved, an interruption only delays the purge.
    """
    erasing.save_tombstones(memory, plan.tombstones)
    if plan.activity:
        activity.forget(memory, plan.activity)
    purge_state.require(memory, SCRUB_DUE, VACUUM_DUE)
    # A busy worker purges between two jobs, which may be long before it lets go of the lock.
    for tries in count():
        if not memory.values.get(SCRUB_DUE) and not purge_state.new_tombstones(memory):
            break
        with suppress(locks.Busy), model_wait.keep_worker_out(memory, patience=0.1):
            purge.run(memory, just_scanned=not tries)
            break
        if tries == _QUIET_TRIES:
            on_wait()
    wake.wake(memory.places)
    return not memory.values.get(STORE_DUE)
