"""The events that every agent's reader yields. No other code sees an agent's own format."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec


class _Event(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    id: str
    """Its record's identity: the same on every reading, and in a fork that copies it."""
    at: float
    """Its time, or else the last time seen before it. Times can go backwards; the order is the file's."""
    subagent: str = ""
    """Empty on the main thread."""


class Prompt(_Event, frozen=True, kw_only=True):
    """The person's own words. A slash command reads `/name arguments`. Never from a subagent."""

    text: str
    mid_turn: bool = False
    """Typed while the agent worked, or given as the answer to its question: it opens no new turn."""


class Reply(_Event, frozen=True, kw_only=True):
    text: str
    model: str = ""


class Thought(_Event, frozen=True, kw_only=True):
    text: str


class ToolCall(_Event, frozen=True, kw_only=True):
    """A call of a tool, under the names that all readers share.

    Shell commands are `Bash` with `command`. Changes are `Edit` or `Write` with `file_path`. Reads are `Read`.
    """

    call: str
    name: str
    input: dict[str, Any]


CHANGES = ("Edit", "MultiEdit", "Write", "NotebookEdit")
"""The tools that change a file."""


class ToolResult(_Event, frozen=True, kw_only=True):
    call: str
    text: str
    failed: bool = False


class Notice(_Event, frozen=True, kw_only=True):
    """A message from the client, such as an interruption, an API error or a finished task."""

    text: str


class Place(_Event, frozen=True, kw_only=True):
    """Where the following events happen. Comes before the first of them, and again whenever it changes."""

    cwd: str
    branch: str = ""
    remote: str = ""


Event = Prompt | Reply | Thought | ToolCall | ToolResult | Notice | Place


DRAFT = "~"
"""In the ids of a turn that its client is still rewriting. What precedes it is the id of the finished turn."""

Unknown = set[tuple[str, int]]
"""The records that a reader skipped as damaged or of a kind new to it, each by its subagent and its number."""


class Transcript(NamedTuple):
    """One session. `events()` streams it from the start, subagents' work in its place and copied history left out."""

    agent: str
    session: str
    path: Path
    events: Callable[[], Iterator[Event]]
    unknown: Collection[tuple[str, int]] = ()
    """Fills as `events()` is read."""
    continuations: Collection[str] = ()
    """The ids of the later files that a Codex session went on in."""


class Turn(msgspec.Struct, frozen=True):
    """A prompt and all that followed from it, after the gate."""

    id: str
    events: list[Event]
