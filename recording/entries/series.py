"""Creates, describes, empties and deletes types."""

import math
import re
import time
from collections.abc import Iterable
from typing import Any

import msgspec

from lib.catalog.episodes import EpisodeFilter
from lib.dates import clock
from lib.dates.buckets import LEVELS, parse_level
from lib.errors import BadInput
from lib.formats import entry_types
from lib.formats.entry_types import EntryType, TypeChange
from lib.formats.kinds import ENTRY
from lib.memory import Memory
from lib.store import erasing, saving
from lib.store.freshness import freshen
from lib.text import fold, one_line, split_list
from lib.work import wake

MAX_NAME_CHARACTERS = 64
MAX_DESCRIPTION_CHARACTERS = 1000
MAX_RETENTION_DAYS = 36500
_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
_RESERVED = (ENTRY, "all", "wiki", "note", "session-source")


class TypeInfo(EntryType, frozen=True, kw_only=True):
    count: int
    first: str | None
    last: str | None


def create(
    memory: Memory,
    name: str,
    *,
    description: str = "",
    levels: Iterable[str] = (),
    summary_levels: Iterable[str] = (),
    schema: dict[str, Any] | None = None,
    retention_days: int = 0,
) -> EntryType:
    """Creates a type. No `levels` means all.

    Creating the very same type again changes nothing, so a tool may do so at each start.
    """
    wanted = EntryType(
        name=_name(name),
        description=one_line(description),
        levels=_levels(levels) or LEVELS,
        summary_levels=_levels(summary_levels),
        schema=schema,
        retention_days=retention_days,
    )
    _check(wanted)
    freshen(memory)
    present = entry_types.every(memory).get(wanted.name)
    if present is None:
        saving.hand_over(memory, saving.save_edit(memory, TypeChange(definition=wanted)).path)
    elif present != wanted:
        raise BadInput(f"There is already a type called {wanted.name}; choose another name.")
    return wanted


def _name(given: str) -> str:
    name = fold(given)
    if len(given.split()) != 1 or len(name) > MAX_NAME_CHARACTERS or not _NAME.fullmatch(name):
        rule = f"up to {MAX_NAME_CHARACTERS} letters, digits and _ . -, with / between parts"
        raise BadInput(f"{given!r} cannot name a type; use {rule}, like proj/decisions.")
    if name in _RESERVED:
        raise BadInput(f"The name {name} is reserved; choose another.")
    return name


def _levels(given: Iterable[str]) -> tuple[str, ...]:
    chosen = [parse_level(fold(level)) for level in split_list(",".join(given))]
    return tuple(level for level in LEVELS if level in chosen)


def _check(kind: EntryType) -> None:
    if stray := [level for level in kind.summary_levels if level not in kind.levels]:
        raise BadInput(f"The summary level {stray[0]} is not among the type's levels; add it to them.")
    if not 0 <= kind.retention_days <= MAX_RETENTION_DAYS:
        raise BadInput(f"Retention must be from 1 to {MAX_RETENTION_DAYS} days; give 0 to keep entries for ever.")
    if len(kind.description) > MAX_DESCRIPTION_CHARACTERS:
        raise BadInput(f"The description is longer than {MAX_DESCRIPTION_CHARACTERS} characters; shorten it.")
    if kind.schema is not None:
        from recording.entries import schemas

        schemas.check(kind.schema)


def listing(memory: Memory) -> list[TypeInfo]:
    freshen(memory)
    return [_described(memory, kind) for kind in entry_types.every(memory).values()]


def info(memory: Memory, name: str) -> TypeInfo:
    freshen(memory)
    return _described(memory, entry_types.get(memory, name))


def _members(kind: EntryType) -> EpisodeFilter:
    """Returns the filter for a type's episodes."""
    return {"kinds": [kind.name]} if kind.builtin else {"kinds": [ENTRY], "labels": {"type": kind.name}}


def _described(memory: Memory, kind: EntryType) -> TypeInfo:
    starts = [start for (start,) in memory.visible.fields("start", **_members(kind))]
    first, last = (clock.iso(pick(starts), memory.zone) if starts else None for pick in (min, max))
    return TypeInfo(**msgspec.structs.asdict(kind), count=len(starts), first=first, last=last)


def own_type(memory: Memory, name: str, done: str) -> EntryType:
    """Returns the type of that name, and refuses a built-in kind. `done` names the action in the error."""
    freshen(memory)
    kind = entry_types.get(memory, name)
    if kind.builtin:
        raise BadInput(f"{kind.name} is a built-in kind and cannot be {done}; choose a type of your own.")
    return kind


def _ids(memory: Memory, kind: EntryType, before: float = math.inf) -> list[str]:
    return sorted(memory.episodes.ids(**_members(kind) | {"current": True, "until": before}))


def _erasable(memory: Memory, name: str, done: str) -> tuple[EntryType, list[str]]:
    kind = own_type(memory, name, done)
    if not memory.visible.allows(ENTRY):
        raise BadInput(f"Entries are private, so {kind.name} cannot be {done} by an agent; do it in your own terminal.")
    return kind, _ids(memory, kind)


def truncate(memory: Memory, name: str, *, apply: bool) -> int:
    """How many entries go, or without `apply` would go. The type stays."""
    _, ids = _erasable(memory, name, "truncated")
    if apply and erasing.erase(memory, ids):
        wake.wake(memory.places)
    return len(ids)


def delete(memory: Memory, name: str, *, apply: bool) -> EntryType:
    """Deletes an empty type. Without `apply`, only checks that it can be deleted."""
    kind, ids = _erasable(memory, name, "deleted")
    if ids:
        raise BadInput(f"{kind.name} is not empty; `episodic types truncate {kind.name} --apply` empties it.")
    if apply:
        saving.hand_over(memory, saving.save_edit(memory, TypeChange(definition=kind, deleted=True)).path)
    return kind


def cutoff(kind: EntryType) -> float:
    """Returns the moment before which entries have outlived the type's retention."""
    return time.time() - kind.retention_days * 86400 if kind.retention_days else -math.inf


def expire(memory: Memory) -> bool:
    """The worker's chore."""
    limited = [kind for kind in entry_types.every(memory).values() if kind.retention_days and not kind.builtin]
    ids = [entry_id for kind in limited for entry_id in _ids(memory, kind, cutoff(kind))]
    return erasing.erase(memory, ids)
