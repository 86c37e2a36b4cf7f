"""A request to forget, and the plan that is made for it."""

from typing import Literal, NamedTuple

import msgspec

from lib.privacy.gate import Tombstone
from recording.activity import forgetting as activity

NO_TITLE = "(not summarized yet)"


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """What the user asked to forget. Each selector that is given narrows the others."""

    episodes: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    last: float | None = None
    """Seconds up to now. Unlike `since`, it also takes what was saved in that time under an earlier date."""
    project: str = ""
    person: str = ""
    app: str = ""
    everything: bool = False
    asked: float | None = None
    """When the user was first shown the list, if that was earlier than now. A range ends then, so later work stays."""


class PlannedItem(msgspec.Struct, frozen=True):
    id: str
    kind: str
    title: str
    path: str
    date: str
    extent: Literal["whole", "part"]


class Plan(NamedTuple):
    items: list[PlannedItem]
    hidden_ids: set[str]
    """Those of a private kind, which are not listed to an agent."""
    mentions: list[PlannedItem]
    """Episodes and notes that stay, though they spell the person's name or state the same knowledge."""
    later_summaries: int
    """How many later summaries repeat its words, and so are erased and made again."""
    tombstones: list[Tombstone]
    activity: activity.ForgottenActivity | None
    """What to take out of the stretches of activity."""

    @property
    def hidden(self) -> int:
        return len(self.hidden_ids)
