"""A session's gated events, in the shape of Claude Code's records whichever agent it was, compressed with zstd."""

import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolCall, ToolResult, Transcript, Turn
from session.readers import claude, lines
from session.scrubbing import Scrubber

_LEVEL = 9
_HASH_LOG = 18
"""The level's own table takes longer to clear than a short session takes to read, and saves hardly a byte."""


def dump(transcript: Transcript, turns: Iterable[Turn]) -> bytes:
    from pyzstd import CParameter, ZstdFile

    packed = io.BytesIO()
    settings: dict[int, int] = {
        CParameter.compressionLevel: _LEVEL,
        CParameter.hashLog: _HASH_LOG,
        CParameter.checksumFlag: 1,
    }
    with ZstdFile(packed, "w", level_or_option=settings) as writer:
        for record in records(transcript, (event for turn in turns for event in turn.events)):
            writer.write(msgspec.json.encode(record) + b"\n")
    return packed.getvalue()


def load(data: bytes) -> Transcript:
    """Ours or the predecessor's. The latter are plain copies of transcripts, so they are redacted here."""
    transcript = claude.read_bytes(data)
    if "episodic" in next(lines.head(data), {}):
        return transcript
    return transcript._replace(events=lambda: map(Scrubber().event, transcript.events()))


def records(transcript: Transcript, events: Iterable[Event]) -> Iterator[dict[str, Any]]:
    """One record for each event."""
    parent, cwd, branch = None, "", ""
    for event in events:
        if isinstance(event, Place):
            cwd, branch = event.cwd, event.branch
        kind, message, mark = _shape(event)
        time = datetime.fromtimestamp(event.at, UTC)
        precision = "microseconds" if time.microsecond % 1000 else "milliseconds"
        yield {
            "type": kind,
            "uuid": event.id,
            "parentUuid": parent,
            "sessionId": transcript.session,
            "timestamp": time.isoformat(timespec=precision).replace("+00:00", "Z"),
            "cwd": cwd,
            "gitBranch": branch,
            "isSidechain": bool(event.subagent),
            **({"agentId": event.subagent} if event.subagent else {}),
            **({"message": {"role": kind, **message}} if message else {}),
            "episodic": {"agent": transcript.agent, **mark},
        }
        parent = event.id


def _shape(event: Event) -> tuple[str, dict[str, Any], dict[str, str]]:
    """A record's type, its message, and what Claude Code's shape cannot say."""
    match event:
        case Prompt():
            return "user", {"content": event.text}, {"as": "aside" if event.mid_turn else "prompt"}
        case Reply():
            return "assistant", {"content": [{"type": "text", "text": event.text}], "model": event.model}, {}
        case Thought():
            return "assistant", {"content": [{"type": "thinking", "thinking": event.text}]}, {}
        case ToolCall():
            call = {"type": "tool_use", "id": event.call, "name": event.name, "input": event.input}
            return "assistant", {"content": [call]}, {}
        case ToolResult():
            result = {"type": "tool_result", "tool_use_id": event.call, "content": event.text, "is_error": event.failed}
            return "user", {"content": [result]}, {}
        case Notice():
            return "system", {}, {"as": "notice", "text": event.text}
        case Place():
            return "system", {}, {"as": "place", "remote": event.remote}
