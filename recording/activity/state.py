"""Whether this machine reads its activity, and how far it has got with each source."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec

from lib import locks
from lib.local_values import Key
from lib.memory import Memory
from lib.text import fingerprint

DENIED = Key[list[str]]("denied/", list[str], [])
"""For each reader, what the system refused to let it read last time. `status` shows them."""


class Cursor(msgspec.Struct, frozen=True):
    floor: float
    """Nothing earlier is read, even a second time."""
    reached: float


class Progress(msgspec.Struct):
    since: float
    cursors: dict[str, Cursor] = {}
    """By a hash of the source's name."""
    lists: str = ""
    """A hash of the lists under which the sources were last read."""

    def cursor(self, source: str) -> Cursor:
        return self.cursors.get(fingerprint(source), Cursor(self.since, self.since))


_PROGRESS = Key[Progress | None]("activity", Progress, None)


def load(memory: Memory) -> Progress | None:
    """Returns how far the sources were read, or None while activity is disabled."""
    return memory.values.get(_PROGRESS)


def save(memory: Memory, progress: Progress) -> None:
    memory.values.set(_PROGRESS, progress)


def note_denied(memory: Memory, problems: list[str]) -> None:
    """Tells `episodic status` which sources the system denied at the last reading."""
    memory.values.set(DENIED.of("activity"), problems)


def lock(memory: Memory) -> AbstractContextManager[None]:
    """Returns the lock that is held while sources are read, so that nothing is recorded once `disable` has returned."""
    return locks.hold(memory.places.state, "activity")


def scratch(memory: Memory) -> Path:
    """Returns the folder for copies of browsers' databases, which last only while they are read."""
    return memory.places.state / "activity-copies"


def enable(memory: Memory, since: float | None = None) -> None:
    with lock(memory):
        if since is not None or not load(memory):
            save(memory, Progress(time.time() if since is None else since))


def disable(memory: Memory) -> None:
    with lock(memory):
        memory.values.delete(_PROGRESS)
        note_denied(memory, [])
