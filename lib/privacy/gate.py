"""The one filter that turns and activity pass before they reach a model, an episode, a snapshot or the index."""

import math
import sqlite3
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import ClassVar, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from lib.formats import edits
from lib.memory import Memory
from lib.privacy import pauses
from lib.text import fingerprint, fold

Range = tuple[float, float]
AFTER = "after_forgetting"
"""The front-matter key that lists the tombstones which a file was written in knowledge of."""


class ProjectRange(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    marks: tuple[str, ...]
    """`project_mark` of its names and of its repositories' keys."""
    since: float | None = None
    until: float


class Tombstone(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was forgotten, by id, hash and time. It holds no content."""

    TYPE: ClassVar[str] = "tombstone"

    episodes: tuple[str, ...] = ()
    turns: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    """With `until`, every turn and activity from `since` (or from the beginning) up to then is forgotten."""
    project: ProjectRange | None = None
    shortened: tuple[str, ...] = ()
    """Sessions that lost turns. Of their files, only those that name this tombstone under AFTER may stay."""
    contents: tuple[str, ...] = ()
    """Fingerprints of episodes, facts and edits that must go, under whatever name they turn up."""
    names: tuple[str, ...] = ()
    """Fingerprints of file names, by which copies of those files and of pages that link to them are known."""
    pages: tuple[str, ...] = ()
    """The addresses of the pages whose notes go."""

    @property
    def end(self) -> float | None:
        """Of its range, if it has one."""
        return self.project.until if self.project else self.until

    def ending_by(self, latest: float) -> Self:
        project = self.project and replace(self.project, until=min(self.project.until, latest))
        return replace(self, until=self.until and min(self.until, latest), project=project)

    def ranges(self, marks: Iterable[str] = ()) -> list[Range]:
        """What it closes for everything, and for the project with these marks."""
        found = [] if self.until is None else [(self.since, self.until)]
        if self.project and not set(self.project.marks).isdisjoint(marks):
            found.append((self.project.since, self.project.until))
        return [(-math.inf if since is None else since, until) for since, until in found if not since or since < until]


class ClockSkew(msgspec.Struct, frozen=True, kw_only=True):
    """By this host's clock, the forgetting was over `at` a time before its range ends. Its later work stays.

    With `at` 0 the range does not hold for the host at all, which brought its work from another store.
    """

    TYPE: ClassVar[str] = "lag"

    tombstone: str
    host: str
    at: float


def tombstones(db: sqlite3.Connection, host: str) -> list[edits.Edit[Tombstone]]:
    """All of them, as they hold for what this host recorded."""
    return _with_lags(edits.every(db, Tombstone), edits.every(db, ClockSkew), host)


def _of_earlier_stores(memory: Memory) -> list[edits.Edit[Tombstone]]:
    places = memory.places
    return _with_lags(edits.kept_on_machine(places, Tombstone), edits.kept_on_machine(places, ClockSkew), memory.host)


def _with_lags(
    made: Iterable[edits.Edit[Tombstone]], lags: Iterable[edits.Edit[ClockSkew]], host: str
) -> list[edits.Edit[Tombstone]]:
    stones = {stone.id: stone for stone in made}
    for lag in (edit.payload for edit in lags):
        if lag.host == host and (stone := stones.get(lag.tombstone)):
            # A record's time is cut to whole seconds, and one of that very second may be the later.
            clock = min(stone.clock, lag.at - 1)
            stones[stone.id] = replace(stone, clock=clock, payload=stone.payload.ending_by(lag.at))
    return list(stones.values())


def project_mark(name: str) -> str:
    return fingerprint("project", fold(name))


class Gate(NamedTuple):
    episodes: frozenset[str]
    turns: frozenset[str]
    closed: tuple[Range, ...]
    """Pauses and forgotten ranges."""
    by_project: tuple[Tombstone, ...] = ()

    @classmethod
    def of(cls, stones: Iterable[Tombstone], paused: Iterable[Range] = ()) -> Self:
        stones = list(stones)
        return cls(
            frozenset(episode for stone in stones for episode in stone.episodes),
            frozenset(turn for stone in stones for turn in stone.turns),
            (*(closed for stone in stones for closed in stone.ranges()), *paused),
            tuple(stone for stone in stones if stone.project),
        )

    @classmethod
    def load(cls, memory: Memory) -> Self:
        """For what happens on this machine, with its pauses and what was forgotten in the stores that it has left."""
        stones = (*tombstones(memory.db, memory.host), *_of_earlier_stores(memory))
        return cls.of((edit.payload for edit in stones), pauses.intervals(memory.places))

    @classmethod
    def of_earlier_stores(cls, memory: Memory) -> Self:
        return cls.of(edit.payload for edit in _of_earlier_stores(memory))

    @classmethod
    def of_store(cls, memory: Memory) -> Self:
        """For what the store holds already: only its own tombstones count."""
        return cls.of(edit.payload for edit in tombstones(memory.db, memory.host))

    def in_project(self, *names: str) -> Self:
        """Also closed where the project with one of these names or repository keys was forgotten."""
        marks = [project_mark(name) for name in names if name]
        return self._replace(closed=(*self.closed, *(r for stone in self.by_project for r in stone.ranges(marks))))

    def admits_episode(self, episode_id: str) -> bool:
        return episode_id not in self.episodes

    def admits_span(self, start: float, end: float) -> bool:
        return not any(start < until and end >= since for since, until in self.closed)

    def admits_turn(self, turn_id: str, moments: Iterable[float]) -> bool:
        """A turn is kept or dropped whole, since a reply repeats what it answers."""
        return turn_id not in self.turns and all(self.admits_span(moment, moment) for moment in moments)


def stamp(memory: Memory, meta: Mapping[str, object]) -> dict[str, list[str]]:
    """Front matter for an episode being saved, wherever its times alone would make it seem forgotten.

    That is a session that began before a forgotten range ended, and anything saved by a clock that is behind.
    """
    now, started = int(time.time()), meta.get("started_at")
    start = started.timestamp() if isinstance(started, datetime) and meta.get("kind") == "session" else math.inf

    def bears(edit: edits.Edit[Tombstone]) -> bool:
        until = edit.payload.end
        return meta.get("id") in edit.payload.shortened or (until is not None and (edit.clock >= now or start < until))

    known = [edit.id for edit in edits.every(memory.db, Tombstone) if bears(edit)]
    return {AFTER: known} if known else {}
