"""The events that every agent's reader yields. No other code sees an agent's own format."""

import re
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
    taken_back: bool = False
    """The person later rewound it or edited it away. It happened, but it decides nothing."""


class Prompt(_Event, frozen=True, kw_only=True):
    """The person's own request, without a client's wrapper. A slash command reads `/name arguments`.

    It is never from a subagent.
    """

    text: str
    mid_turn: bool = False
    """Typed while the agent worked, or given as the answer to its question: it opens no new turn."""
    is_plan: bool = False
    """The text is a plan that the person approved, which the client sent in their name. See `plan_of`."""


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
    refused: bool = False
    """The person refused or interrupted the call, so it neither failed nor worked. Their reason follows as a Prompt."""


class Notice(_Event, frozen=True, kw_only=True):
    """A message from the client, such as an interruption, an API error or a finished task."""

    text: str


class Place(_Event, frozen=True, kw_only=True):
    """Where the following events happen. Comes before the first of them, and again whenever it changes."""

    cwd: str
    branch: str = ""
    remote: str = ""


Event = Prompt | Reply | Thought | ToolCall | ToolResult | Notice | Place


class Plan(NamedTuple):
    heading: str
    """Its first heading, or else its first line, without a label such as "Plan:"."""
    text: str


def plan_of(event: Event) -> Plan | None:
    """Returns the plan that a prompt approves, or that a call of ExitPlanMode proposes."""
    if isinstance(event, Prompt) and event.is_plan:
        text = event.text
    elif isinstance(event, ToolCall) and event.name == "ExitPlanMode":
        text = str(event.input.get("plan") or "").strip()
    else:
        return None
    heading = re.search(r"^#+ +(.+)", text[:500], re.MULTILINE)
    line = heading[1] if heading else text.partition("\n")[0]
    return (
        Plan(re.sub(r"(?i)^((\w+ )?plan|実装計画|計画|プラン|计划|方案) ?[:\uff1a]", "", line).strip(), text)
        if text
        else None
    )


TITLE = "Conversation title: "
"""Begins a Notice of the title that a chat service gave. It follows the first prompt, and is dropped with that turn."""

DRAFT = "~"
"""In the ids of a turn that its client is still rewriting. What precedes it is the id of the finished turn."""

Unknown = set[tuple[str, int]]
"""The records that a reader skipped as damaged or of a kind new to it, each by its subagent and its number."""


class Window(NamedTuple):
    """The times between which an undated turn began."""

    earliest: float
    latest: float
    is_stated: bool = True
    """If not, `earliest` is when the file was made, which is too late if the client has written it anew."""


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
    is_unattended: bool = False
    """A program started it, and nothing shows that a person was there."""
    abandoned: Collection[str] = ()
    """The ids of the messages on other branches, which `events()` leaves out. An event's id adds `:` and a number."""
    windows: Callable[[], dict[str, Window]] = dict
    """By a prompt's id, for the turns whose `at` is an estimate."""
    folders: Callable[[], list[str]] = list
    """Every folder that it may have run in, if its Place is a guess."""
    deletes_rewound_turns: bool = False
    """A rewind removes turns from it, so those that only a snapshot has were taken back."""


class Turn(msgspec.Struct, frozen=True):
    """A prompt and all that followed from it, after the gate."""

    id: str
    events: list[Event]

    @property
    def taken_back(self) -> bool:
        """Whether the person took back the prompt that opened it."""
        return next((event.taken_back for event in self.events if not isinstance(event, Place)), False)
