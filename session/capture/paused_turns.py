"""Stores the ids of turns that were paused, so that no other machine records them from a copy of the transcript.

A pause's times cannot do that: they hold for one machine, and a transcript does not say where it was written.
"""

import sqlite3
from typing import ClassVar

import msgspec

from lib.formats import edits
from lib.memory import Memory
from lib.store import saving
from lib.text import fingerprint
from session.events import DRAFT


class PausedTurns(msgspec.Struct, frozen=True, kw_only=True):
    """An edit that holds only turn ids. Unlike a tombstone, it erases nothing that is stored already."""

    TYPE: ClassVar[str] = "pausedturns"

    turns: tuple[str, ...]


def load(db: sqlite3.Connection) -> set[str]:
    """Returns the ids of the turns that were paused on any machine."""
    return {turn for edit in edits.every(db, PausedTurns) for turn in edit.payload.turns}


def save(memory: Memory, turn_ids: set[str]) -> None:
    """Stores those of the ids that the store does not have yet."""
    finished = {turn.partition(DRAFT)[0] for turn in turn_ids}
    if finished and (new := sorted(finished - load(memory.db))):
        saving.save_edit(memory, PausedTurns(turns=tuple(new)), fingerprint(*new))
