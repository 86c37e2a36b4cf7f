"""The series that the timeline knows: the built-in kinds, and the types that users and tools append entries to."""

from typing import Any, ClassVar

import msgspec

from lib.dates.buckets import LEVELS
from lib.errors import BadInput
from lib.formats import edits, kinds
from lib.memory import Memory
from lib.text import fold


class EntryType(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    description: str = ""
    levels: tuple[str, ...] = LEVELS
    """The bucket sizes by which it is read, finest first."""
    summary_levels: tuple[str, ...] = ()
    """Those that are summarized without being asked."""
    schema: dict[str, Any] | None = None
    retention_days: int = 0
    """0 keeps entries for ever."""
    builtin: bool = False
    """A kind of episode with a recorder of its own. It cannot be appended to, truncated or deleted."""


class TypeChange(msgspec.Struct, frozen=True, kw_only=True):
    """The edit that creates or deletes a type. For each name, the last one holds."""

    TYPE: ClassVar[str] = "typechange"

    definition: EntryType
    deleted: bool = False


_PREDEFINED = (
    *(EntryType(name=k.name, description=k.description, builtin=True) for k in kinds.ALL if k.name != kinds.ENTRY),
    EntryType(name="worklog", description="Notes on work as it is done", summary_levels=("day", "week")),
)


def every(memory: Memory) -> dict[str, EntryType]:
    """Returns the types by name: the built-in kinds, then the others in the order of their creation."""
    last = {known.name: TypeChange(definition=known) for known in _PREDEFINED}
    last |= {edit.payload.definition.name: edit.payload for edit in edits.every(memory.db, TypeChange)}
    # A machine that had not heard of a deletion may have appended since, and its entries keep their type.
    return {
        name: change.definition
        for name, change in last.items()
        if not change.deleted or memory.episodes.find(kinds=[kinds.ENTRY], labels={"type": name}, limit=1)
    }


def get(memory: Memory, name: str) -> EntryType:
    """Returns the type that a name means, whatever its case or width."""
    if found := every(memory).get(fold(name)):
        return found
    raise BadInput(f"There is no type called {name!r}; `episodic types` lists them, and `types create` makes one.")
