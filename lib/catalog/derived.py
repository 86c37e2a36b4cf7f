"""The contract for data that is computed from the catalog: the search index, the wiki's tables, briefs and so on.

Each is a `Derived`, listed in `recall/derived.py`. The worker keeps everything on that list up to date, and
forgetting scrubs all of it. For a table with some rows for each episode, use `EpisodeTable`.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lib import database
from lib.catalog import changes, dirty
from lib.catalog.changes import Change
from lib.memory import Memory
from lib.text import fingerprint


def _nothing(memory: Memory) -> bool:
    return False


@dataclass(frozen=True, kw_only=True)
class Derived:
    name: str
    """Its tables are called `name_…`, and its lists of dirty keys `name` or `name.…`."""
    version: int
    """Raise it when the schema changes, or the same input gives other rows. The tables are then built again."""
    schema: str = ""
    apply: Callable[[Memory, list[Change]], object]
    """Takes in a batch of changes, inside a transaction. It updates rows or, if that is slow, marks dirty keys."""
    work: Callable[[Memory], bool] = _nothing
    """Handles a few dirty keys, outside any transaction, and returns whether there were any."""
    scrub: Callable[[Memory], object] = _nothing
    """Erases the forgotten words that are left once it is up to date. Most leave none."""
    settings: Callable[[Memory], object] = _nothing
    """Returns the settings that its rows depend on. The tables are built again when these change."""
    needs: Sequence["Derived"] = ()
    """Other derived data that it reads, which is brought up to date first."""

    def prepare(self, memory: Memory) -> None:
        """Creates the tables if they are missing or outdated. They then start empty, and every change is new."""
        db = memory.db
        wanted = fingerprint(str(self.version), self.schema, repr(self.settings(memory)))
        if changes.version_of(db, self.name) == wanted:
            return
        with database.transaction(db):
            if changes.version_of(db, self.name) == wanted:  # another process was quicker
                return
            for table in self.tables(memory):
                db.execute(f'DROP TABLE IF EXISTS "{table}"')
            dirty.clear_lists_of(db, self.name)
            database.run_script(db, self.schema)
            changes.restart(db, self.name, wanted)

    def reset(self, memory: Memory) -> None:
        """Empties the tables, so that they are built again."""
        with database.transaction(memory.db):
            changes.restart(memory.db, self.name, version="")
            self.prepare(memory)

    def tables(self, memory: Memory) -> list[str]:
        query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB ? ORDER BY rootpage"
        return [table for (table,) in memory.db.execute(query, (f"{self.name}_*",))]

    def take_changes(self, memory: Memory) -> bool:
        """Applies one batch of the changes that it has not seen, and returns whether there were any."""
        db = memory.db
        self.prepare(memory)
        if not changes.pending(db, self.name, 1):
            return False
        with database.transaction(db):
            if batch := changes.pending(db, self.name):  # unless another process was quicker
                self.apply(memory, batch)
                changes.advance(db, self.name, batch[-1].seq)
        return True

    def update(self, memory: Memory, seconds: float = math.inf) -> bool:
        """Brings the data up to date, or stops after the step in which `seconds` run out. True if it did anything."""
        stop_at = time.monotonic() + seconds
        has_worked = False
        while self._step(memory):
            has_worked = True
            if time.monotonic() >= stop_at:
                break
        return has_worked

    def _step(self, memory: Memory) -> bool:
        if any(other._step(memory) for other in self.needs):
            return True
        return self.take_changes(memory) or self.work(memory)
