"""A session's snapshot as numbered messages."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from lib.dates import clock
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.text import clip_middle
from session.capture.gate import shown
from session.capture.scrubbing import strings
from session.capture.snapshot import load
from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult
from session.messages import LONGEST, numbered, width


class Message(NamedTuple):
    offset: int
    label: str
    text: str
    is_conversation: bool
    """False for tools' traffic and a subagent's replies."""

    def __str__(self) -> str:
        return f"[{self.offset}] {self.label}:\n{self.text}"


def _said(event: Event) -> tuple[str, str]:
    """Returns an event's speaker and text."""
    match event:
        case Prompt():
            return "user", event.text
        case Reply():
            return "assistant", event.text
        case Notice():
            return "client", event.text
        case ToolCall():
            given = strings(event.input, lambda text: clip_middle(text, LONGEST + 50))  # an edit is stored whole
            return f"tool {event.name}", msgspec.json.encode(given).decode()
        case ToolResult():
            return "tool declined" if event.refused else "tool failure" if event.failed else "tool result", event.text
    return "", ""


def messages(memory: Memory, episode: Episode) -> Iterator[Message]:
    """Yields a message for every offset."""
    data = memory.visible.snapshot(memory.visible.get(episode.id) or episode)
    if data is None:
        raise BadInput(f"No transcript is kept for the session {episode.id}; get_session has its report.")
    for offset, event in numbered(shown(memory, load(data), episode.id).events()):
        who, text = _said(event)
        label = f"{'subagent ' * bool(event.subagent)}{who}, {clock.local(event.at, memory.zone):%Y-%m-%d %H:%M}"
        label += " (taken back)" * event.taken_back
        is_conversation, pieces = isinstance(event, Prompt | Reply) and not event.subagent, width(event)
        text = redact(text) if pieces > 1 else text  # a secret cut in two would pass later
        for piece in range(pieces):
            part = text[piece * LONGEST : (piece + 1) * LONGEST if piece + 1 < pieces else None]
            yield Message(offset + piece, label + ", continued" * bool(piece), part, is_conversation)
