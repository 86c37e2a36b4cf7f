"""What the wiki's commands do around their own work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from lib import locks
from lib.errors import StoreAway
from lib.memory import Memory
from lib.output import warn
from lib.store import publishing, scanning
from lib.work import wake
from wiki.pages import engine
from wiki.people import claims, identifying
from wiki.people.registry import Entity
from wiki.version3 import profiles as v3_profiles

StoreOption = Annotated[str | None, typer.Option(metavar="DIR", help="Another store than the configured one.")]
UnusedOption = Annotated[str, typer.Option(hidden=True)]
"""Version 3's flag that is accepted and has no work left to do."""


@contextmanager
def working(memories_dir: str | None, *, write: bool) -> Iterator[Memory]:
    """Takes the worker's place, with a current catalog. Without `write`, no page changes."""
    if memories_dir:
        os.environ["MEMORIES_DIR"] = os.path.abspath(os.path.expanduser(memories_dir))
    with Memory(ignore_timers=True) as memory, locks.hold(memory.places.state, "work"):
        try:
            scanning.scan(memory)
            if write:
                catch_up(memory)
        except StoreAway as away:
            warn(f"{away} Working from what this machine last saw.")
        engine.WIKI.update(memory)
        yield memory
        if write:
            with suppress(StoreAway):
                catch_up(memory)
            wake.wake(memory.places)


def catch_up(memory: Memory) -> None:
    while publishing.publish_waiting(memory):
        pass
    engine.settle(memory)


def everyone(memory: Memory) -> tuple[list[Entity], dict[str, int]]:
    """Returns all people and organisations, and their counts of mentions, version 3's untouched pages included."""
    db = memory.db
    counts = dict(map(tuple, db.execute("SELECT group_id, count(*) FROM wiki_groups GROUP BY group_id")))
    db.execute("BEGIN IMMEDIATE")  # their claims are entered only for this look
    try:
        for subject, claim, count in v3_profiles.not_taken_over(memory):
            claims.replace(memory, subject, 0, [claim])
            counts[f"{claim.folder}/{claim.key}"] = count
        return list(identifying.work_out(memory).values()), counts
    finally:
        db.execute("ROLLBACK")
