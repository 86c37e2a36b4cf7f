"""A session's snapshot as numbered messages."""

from collections.abc import Iterator

import msgspec

from lib.dates import clock
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.redaction import redact
from session.capture.gate import shown
from session.capture.snapshot import load
from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult

_LONGEST = 4000
"""A longer message counts as several, so that all of it can be reached by offset."""


def _said(event: Event, include_tools: bool) -> tuple[str, str]:
    """Returns an event's speaker and text. A subagent's replies are shown only with the tools."""
    match event:
        case Prompt():
            return "user", event.text
        case Reply() if include_tools or not event.subagent:
            return "assistant", event.text
        case Notice() if include_tools:
            return "client", event.text
        case ToolCall() if include_tools:
            return f"tool {event.name}", msgspec.json.encode(event.input).decode()
        case ToolResult() if include_tools:
            return "tool failure" if event.failed else "tool result", event.text
    return "", ""


def messages(memory: Memory, episode: Episode, include_tools: bool) -> Iterator[str]:
    data = memory.visible.snapshot(memory.visible.get(episode.id) or episode)
    if data is None:
        raise BadInput(f"No transcript is kept for the session {episode.id}; get_session has its report.")
    for event in shown(memory, load(data), episode.id).events():
        who, text = _said(event, include_tools)
        label = f"{'subagent ' * bool(event.subagent)}{who}, {clock.local(event.at, memory.zone):%Y-%m-%d %H:%M}"
        text = redact(text) if len(text) > _LONGEST else text  # a secret cut in two would pass later
        for start in range(0, len(text), _LONGEST):
            yield f"{label}{', continued' * bool(start)}:\n{text[start : start + _LONGEST]}"
