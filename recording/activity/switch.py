"""Whether this machine reads its activity, from which sources, and how far it has got."""

import time
from datetime import datetime
from typing import TYPE_CHECKING

import msgspec
from filelock import FileLock

from lib import clock
from lib.errors import BadInput, Problem
from lib.memory import Memory
from lib.text import fingerprint
from recording.activity import history
from recording.activity.lists import Lists

if TYPE_CHECKING:
    from recording.activity.activitywatch import ActivityWatch

MAX_DAYS_BACK = 366
_NOTE = "activity"


class Cursor(msgspec.Struct, frozen=True):
    floor: float
    """Nothing earlier is read, even a second time."""
    reached: float


class State(msgspec.Struct):
    since: float
    cursors: dict[str, Cursor] = {}
    """By a hash of the source's name."""
    lists: str = ""
    """A hash of the lists under which the sources were last read."""

    def cursor(self, source: str) -> Cursor:
        return self.cursors.get(fingerprint(source), Cursor(self.since, self.since))


class SourceStatus(msgspec.Struct, frozen=True):
    name: str
    problem: str = ""


class Status(msgspec.Struct, frozen=True, kw_only=True):
    enabled: bool
    since: datetime | None
    read_until: datetime | None
    stretches: int
    sources: list[SourceStatus]
    lists: Lists


def load(memory: Memory) -> State | None:
    return msgspec.convert(memory.notes.get(_NOTE), State | None)


def save(memory: Memory, state: State) -> None:
    memory.notes.set(_NOTE, state)


def lock(memory: Memory) -> FileLock:
    """Held while sources are read, so that nothing is recorded once `disable` has returned."""
    return FileLock(memory.places.state / "activity.lock")


def parse_since(memory: Memory, typed: str) -> float:
    """A date, a time, or a length of time before now."""
    try:
        since = time.time() - clock.parse_duration(typed)
    except BadInput:
        since = clock.parse_moment(typed, memory.zone)
    if not 0 <= time.time() - since <= MAX_DAYS_BACK * 86400:
        raise BadInput(f"--since must lie within the last {MAX_DAYS_BACK} days; give a time like 2h or yesterday.")
    return since


def enable(memory: Memory, since: float | None = None) -> None:
    with lock(memory):
        if since is not None or not load(memory):
            save(memory, State(time.time() if since is None else since))


def disable(memory: Memory) -> None:
    with lock(memory):
        memory.notes.delete(_NOTE)


def sources(memory: Memory) -> "list[ActivityWatch | history.History]":
    """None is reached by asking for this. An excluded browser's history is not among them."""
    from recording.activity.activitywatch import ActivityWatch

    url, lists = memory.config.activitywatch_url, Lists.of(memory)
    profiles = [profile for profile in history.profiles(memory) if lists.admits_app(profile.app)]
    return [*[ActivityWatch(url)] * bool(url), *profiles]


def status(memory: Memory) -> Status:
    """Tries each source, but only while activity is enabled."""
    state = load(memory)
    found = []
    for source in sources(memory):
        try:
            if state:
                with lock(memory):
                    source.check()
            found.append(SourceStatus(source.name))
        except Problem as problem:
            found.append(SourceStatus(source.name, str(problem)))
    reached = max((cursor.reached for cursor in state.cursors.values()), default=None) if state else None
    return Status(
        enabled=state is not None,
        since=clock.local(state.since, memory.zone) if state else None,
        read_until=clock.local(reached, memory.zone) if reached else None,
        stretches=memory.db.execute("SELECT count(*) FROM episodes WHERE kind = 'activity' AND current").fetchone()[0],
        sources=found,
        lists=Lists.of(memory),
    )
