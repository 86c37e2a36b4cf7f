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


def _ranges(since: float | None, until: float | None) -> list[Range]:
    """Returns the range in a list, or an empty list if there is none."""
    if until is None or (since and since >= until):
        return []
    return [(-math.inf if since is None else since, until)]


class ProjectRange(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    hashes: tuple[str, ...] = msgspec.field(name="marks")
    """`project_hash` of its names and of its repositories' keys."""
    since: float | None = None
    until: float

    def ranges(self) -> list[Range]:
        return _ranges(self.since, self.until)


class Tombstone(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was forgotten, by id, hash and time. It holds no content. `forgotten.py` decodes it into rules."""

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
        """The end of its range, if it has one."""
        return self.project.until if self.project else self.until

    def ending_by(self, latest: float) -> Self:
        project = self.project and replace(self.project, until=min(self.project.until, latest))
        return replace(self, until=self.until and min(self.until, latest), project=project)

    def ranges(self) -> list[Range]:
        """Returns the range that it forgets for every project, if it has one."""
        return _ranges(self.since, self.until)


class ClockSkew(msgspec.Struct, frozen=True, kw_only=True):
    """Ends a tombstone's range earlier for a host whose clock is slow: `at` that time, so that its later work stays.

    With `at` 0 the range does not hold for the host at all, which brought its work from another store.
    """

    TYPE: ClassVar[str] = "lag"

    tombstone: str
    host: str
    at: float


def tombstones(db: sqlite3.Connection, host: str | None) -> list[edits.Edit[Tombstone]]:
    """Returns all tombstones, as they hold for what this host recorded."""
    return _adjusted(edits.every(db, Tombstone), edits.every(db, ClockSkew), host)


def _of_earlier_stores(memory: Memory) -> list[edits.Edit[Tombstone]]:
    places = memory.places
    return _adjusted(edits.kept_on_machine(places, Tombstone), edits.kept_on_machine(places, ClockSkew), memory.host)


def _adjusted(
    made: Iterable[edits.Edit[Tombstone]], skews: Iterable[edits.Edit[ClockSkew]], host: str | None
) -> list[edits.Edit[Tombstone]]:
    by_id = {tombstone.id: tombstone for tombstone in made}
    for skew in (edit.payload for edit in skews):
        if skew.host == host and (tombstone := by_id.get(skew.tombstone)):
            # A record's time is cut to whole seconds, and one of that very second may be the later.
            clock = min(tombstone.clock, skew.at - 1)
            by_id[tombstone.id] = replace(tombstone, clock=clock, payload=tombstone.payload.ending_by(skew.at))
    return list(by_id.values())


def project_hash(name: str) -> str:
    return fingerprint("project", fold(name))


class Gate(NamedTuple):
    episodes: frozenset[str]
    turns: frozenset[str]
    closed: tuple[Range, ...]
    """Pauses and forgotten ranges."""
    by_project: tuple[ProjectRange, ...] = ()

    @classmethod
    def of(cls, tombstones: Iterable[Tombstone], paused: Iterable[Range] = ()) -> Self:
        tombstones = list(tombstones)
        return cls(
            frozenset(episode for tombstone in tombstones for episode in tombstone.episodes),
            frozenset(turn for tombstone in tombstones for turn in tombstone.turns),
            (*(closed for tombstone in tombstones for closed in tombstone.ranges()), *paused),
            tuple(tombstone.project for tombstone in tombstones if tombstone.project),
        )

    @classmethod
    def load(cls, memory: Memory) -> Self:
        """Returns the gate for new work: this machine's pauses, and the tombstones of all stores that it has used."""
        known = (*tombstones(memory.db, memory.host), *_of_earlier_stores(memory))
        return cls.of((edit.payload for edit in known), pauses.intervals(memory.places))

    @classmethod
    def of_earlier_stores(cls, memory: Memory) -> Self:
        return cls.of(edit.payload for edit in _of_earlier_stores(memory))

    @classmethod
    def of_store(cls, memory: Memory) -> Self:
        """Returns the gate for what the store holds already, to which only its own tombstones apply."""
        return cls.of(edit.payload for edit in tombstones(memory.db, memory.host))

    def in_project(self, *names: str) -> Self:
        """Returns a gate that also refuses what was forgotten of the project with one of these names or keys."""
        hashes = {project_hash(name) for name in names if name}
        added = (
            span for project in self.by_project if hashes.intersection(project.hashes) for span in project.ranges()
        )
        return self._replace(closed=(*self.closed, *added))

    def admits_episode(self, episode_id: str) -> bool:
        return episode_id not in self.episodes

    def admits_span(self, start: float, end: float) -> bool:
        return not any(start < until and end >= since for since, until in self.closed)

    def admits_turn(self, turn_id: str, moments: Iterable[float]) -> bool:
        """Whether a turn may be kept. It is kept or dropped whole, since a reply repeats what it answers."""
        return turn_id not in self.turns and all(self.admits_span(moment, moment) for moment in moments)


def stamp(memory: Memory, meta: Mapping[str, object]) -> dict[str, list[str]]:
    """Returns the front matter that keeps a new episode from seeming forgotten by its times alone.

    That is a session that began before a forgotten range ended, and anything saved by a clock that is behind.
    """
    now, started = int(time.time()), meta.get("started_at")
    start = started.timestamp() if isinstance(started, datetime) and meta.get("kind") == "session" else math.inf

    def applies(edit: edits.Edit[Tombstone]) -> bool:
        until = edit.payload.end
        return meta.get("id") in edit.payload.shortened or (until is not None and (edit.clock >= now or start < until))

    known = [edit.id for edit in edits.every(memory.db, Tombstone) if applies(edit)]
    return {AFTER: known} if known else {}
