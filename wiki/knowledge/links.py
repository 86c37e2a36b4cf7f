"""The stored answer of reconciling: how an episode's statements relate to older items. It holds ids and no words."""

from typing import ClassVar, Literal

import msgspec

Relation = Literal["same", "confirms", "resolves", "replaces"]


class Link(msgspec.Struct, frozen=True):
    new: str
    """The id of one of the episode's own statements."""
    relation: Relation
    old: str
    """The id of an older item."""
    old_episode: str
    """An episode that stated that item. It tells the item's project, even after a renaming."""


class Reconciliation(msgspec.Struct, frozen=True, kw_only=True):
    """A fact about the episode that made the new statements. Its inputs also name the older items' episodes."""

    TYPE: ClassVar[str] = "reconciliation"

    compared: dict[str, tuple[str, ...]]
    """For each new statement, the older items that it was compared with. No pair is paid for twice."""
    links: tuple[Link, ...]
