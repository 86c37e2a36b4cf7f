"""What is worth finding in a session's snapshot. Thinking and successful tools' output are bulk, and left out."""

import re
from contextlib import suppress

from lib.errors import BadInput
from lib.privacy.gate import Gate
from lib.text import clip_middle
from recall.search.tables import Part
from session.capture import snapshot, turns
from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult

_OPEN = Gate(frozenset(), frozenset(), ())
"""Pauses were applied where the session ran; this machine's have no bearing on it."""
_TOOL_CHARACTERS = 4000
_ERROR = re.compile(r"(?:E +)?\s*(?:[\w.]*(?:Error|Exception)\b.{0,20}: |(?i:error|fatal|panic)[:\[]|FAIL(?:ED)? )")


def _tool_text(event: Event) -> str:
    match event:
        case ToolCall(name="Bash"):
            return f"$ {event.input.get('command', '')}"
        case ToolCall(name="Edit" | "Write"):
            return f"{event.name} {event.input.get('file_path', '')}"
        case ToolResult(failed=True) | Notice():
            return event.text
        case ToolResult():  # a pipe hides a command's exit status, but not its complaint
            return "\n".join(line for line in event.text.splitlines() if _ERROR.match(line))
    return ""


def read(data: bytes) -> dict[Part, str]:
    """Returns a snapshot's conversation and tool calls. A damaged one gives what can be read of it."""
    said: list[str] = []
    ran: dict[str, None] = {}
    with suppress(BadInput):
        # Through `turns` again, since version 3's snapshots still hold dictated diaries and search results.
        for turn in turns.read(snapshot.load(data), _OPEN):
            said += [event.text for event in turn.events if isinstance(event, Prompt | Reply)]
            ran |= dict.fromkeys(clip_middle(_tool_text(event), _TOOL_CHARACTERS) for event in turn.events)
    return {Part.SAID: "\n".join(said), Part.RAN: "\n".join(filter(None, ran))}
