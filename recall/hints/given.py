"""Which hints this machine has given. It keeps ids and sizes, and none of a hint's words."""

import msgspec

from lib import database
from lib.local_values import Key
from lib.memory import Memory

KEPT_DAYS = 30


class Given(msgspec.Struct, frozen=True):
    at: float
    kind: str
    item: str
    """The id of the knowledge item. A `branch` hint has none."""
    source: str
    """The id of the episode that it cites."""
    characters: int


class _Session(msgspec.Struct):
    at: float = 0
    prompted: bool = False
    hints: tuple[Given, ...] = ()


_SESSIONS = Key[_Session]("hints/", _Session, _Session())
"""By the client's id of the session."""
_PRUNED = Key[float]("hints-pruned", float, 0)


def in_session(memory: Memory, session: str) -> tuple[Given, ...]:
    return memory.values.get(_SESSIONS.of(session)).hints


def was_prompted(memory: Memory, session: str) -> bool:
    return memory.values.get(_SESSIONS.of(session)).prompted


def note(memory: Memory, session: str, now: float, hint: Given | None, *, prompted: bool) -> None:
    """Notes that a session got a hint, or had a prompt."""
    values, key = memory.values, _SESSIONS.of(session)
    with database.transaction(values.db):
        known = values.get(key)
        values.set(key, _Session(now, known.prompted or prompted, (*known.hints, *filter(None, [hint]))))
        if now > values.get(_PRUNED) + 86400:
            values.set(_PRUNED, now)
            for name, one in values.under(_SESSIONS).items():
                if one.at < now - KEPT_DAYS * 86400:
                    values.delete(_SESSIONS.of(name))


def recent(memory: Memory, now: float) -> list[Given]:
    """Returns the hints of the last KEPT_DAYS days, newest first."""
    hints = (hint for session in memory.values.under(_SESSIONS).values() for hint in session.hints)
    return sorted((hint for hint in hints if hint.at > now - KEPT_DAYS * 86400), key=lambda hint: -hint.at)
