"""The one filter that turns and activity pass before they reach a model, an episode, a snapshot or the index."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import msgspec

from lib import edits, pauses
from lib.memory import Memory


class Tombstone(msgspec.Struct, frozen=True, kw_only=True):
    """What was forgotten, by id and by time. It holds no content."""

    episodes: tuple[str, ...] = ()
    turns: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    """With `until`, every turn and activity from `since` (or from the beginning) up to then is forgotten."""


class Gate(NamedTuple):
    episodes: frozenset[str]
    turns: frozenset[str]
    closed: tuple[tuple[float, float], ...]
    """Pauses and forgotten ranges."""

    @classmethod
    def load(cls, memory: Memory) -> Self:
        stones = [edit.word for edit in edits.every(memory.db, Tombstone)]
        ranges = [(stone.since or -math.inf, stone.until) for stone in stones if stone.until is not None]
        return cls(
            frozenset(episode for stone in stones for episode in stone.episodes),
            frozenset(turn for stone in stones for turn in stone.turns),
            (*ranges, *pauses.intervals(memory.places)),
        )

    def admits_episode(self, episode_id: str) -> bool:
        return episode_id not in self.episodes

    def admits_span(self, start: float, end: float) -> bool:
        return not any(start < until and end >= since for since, until in self.closed)

    def admits_turn(self, turn_id: str, moments: Iterable[float]) -> bool:
        """A turn is kept or dropped whole, since a reply repeats what it answers."""
        return turn_id not in self.turns and all(self.admits_span(moment, moment) for moment in moments)
