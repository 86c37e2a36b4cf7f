"""Reads and writes snapshots: a session's gated events as Claude Code records, for any agent, compressed with zstd."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from lib.privacy import redaction
from session.capture.scrubbing import Redacted, Scrubber
from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolCall, ToolResult, Transcript, Turn
from session.readers import claude, lines
from session.readers.values import table

_LEVEL = 9
_HASH_LOG = 18
"""The level's own table takes longer to clear than a short session takes to read, and saves hardly a byte."""
_CALL = re.compile(rb'"type":"tool_(?:use","id":"([^"]*)","name":"([^"]*)"|result","tool_use_id":"([^"]*)")')


def dump(transcript: Transcript, turns: Iterable[Turn]) -> bytes:
    """Packs turns that `turns.read` gave, and notes which rules redacted them."""
    from pyzstd import CParameter, ZstdFile

    packed = io.BytesIO()
    settings: dict[int, int] = {
        CParameter.compressionLevel: _LEVEL,
        CParameter.hashLog: _HASH_LOG,
        CParameter.checksumFlag: 1,
    }
    with ZstdFile(packed, "w", level_or_option=settings) as writer:
        for number, record in enumerate(records(transcript, (event for turn in turns for event in turn.events))):
            if number == 0:
                record["episodic"]["redaction"] = str(redaction.VERSION)
            writer.write(msgspec.json.encode(record) + b"\n")
    return packed.getvalue()


def load(data: bytes) -> Transcript:
    """Reads a snapshot. One that today's rules did not redact, such as version 3's, is redacted as it is read."""
    transcript = claude.read_bytes(data)
    if table(next(lines.head(data), {}).get("episodic")).get("redaction") == str(redaction.VERSION):
        return transcript._replace(events=lambda: Redacted(transcript.events()))
    return transcript._replace(events=lambda: Redacted(Scrubber().events(transcript.events())))


def load_calls(data: bytes, tools: Collection[str], commands: Collection[str]) -> Iterator[Event]:
    """Yields at least a snapshot's places, and its calls of `tools` or with one of `commands`, with their results.

    It is quicker than `load`, since other records are not decoded.
    """
    if not is_gated(data):
        return load(data).events()
    names, parts = {tool.encode() for tool in tools}, [command.encode() for command in commands]
    kept, calls = [], set()
    for number, line in enumerate(lines.read(data)):
        call = _CALL.search(line, 0, 2000)
        if call and (call[2] in names or (call[2] == b"Bash" and any(part in line for part in parts))):
            calls.add(call[1])
        if number == 0 or ((call[1] or call[3]) in calls if call else b'"as":"place"' in line):
            kept.append(line)
    return load(b"".join(kept)).events()


def is_gated(data: bytes) -> bool:
    """Whether `dump` wrote a snapshot. Version 3's are plain copies of a transcript."""
    return "episodic" in next(lines.head(data), {})


def records(transcript: Transcript, events: Iterable[Event]) -> Iterator[dict[str, Any]]:
    """Yields one record for each event."""
    parent, cwd, branch = None, "", ""
    for event in events:
        if isinstance(event, Place):
            cwd, branch = event.cwd, event.branch
        kind, message, extra = _shape(event)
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
            "episodic": {"agent": transcript.agent, **extra, **_flags(event)},
        }
        parent = event.id


def _flags(event: Event) -> dict[str, str]:
    return {name: "true" for name in ("taken_back", "is_plan", "refused") if getattr(event, name, False)}


def _shape(event: Event) -> tuple[str, dict[str, Any], dict[str, str]]:
    """Returns a record's type, its message, and the extra fields for what Claude Code's format cannot say."""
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
            is_error = event.failed or event.refused
            result = {"type": "tool_result", "tool_use_id": event.call, "content": event.text, "is_error": is_error}
            return "user", {"content": [result]}, {}
        case Notice():
            return "system", {}, {"as": "notice", "text": event.text}
        case Place():
            return "system", {}, {"as": "place", "remote": event.remote}
