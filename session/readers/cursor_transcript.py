"""Reads one of Cursor's agent transcripts. It has no ids and no tool results, and few times."""

import math
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from session.events import CHANGES, ToolCall, Unknown, Window
from session.readers import codex_tools, cursor_editor, cursor_folders, lines, parts
from session.readers.cursor_editor import Conversation, Message
from session.readers.values import PartialEvent, prose, string, table, tagged

_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d)\s([AP]M) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)"
)
_ONLY_CONTEXT = re.compile(r"<(\w+[_-][\w-]+|timestamp|rules)>.*</[\w-]+>", re.DOTALL)


def load(path: Path, unknown: Unknown) -> Conversation:
    said = messages_of(path, "", unknown)
    inputs = (fields["input"] for one in said for kind, fields in one.parts if kind is ToolCall)
    used = {string(given.get(key)) for given in inputs for key in ("file_path", "path", "working_directory")}
    return Conversation(said, cursor_folders.of_transcript(path, used))


def subagents(path: Path) -> list[Path]:
    """Returns the transcripts of a conversation's subagents, which lie in the folder that is named after it."""
    own = path.parent if path.parent.name == path.stem else path.parent / path.stem
    return sorted(own.glob("subagents/*.jsonl"))


def messages_of(path: Path, subagent: str, unknown: Unknown) -> list[Message]:
    began, modified = _began(path), round(path.stat().st_mtime, 3)
    messages, at = [], modified
    for number, record in enumerate(lines.objects(lines.read(path))):
        content = table(record.get("message")).get("content")
        if record.get("role") == "user":
            before, is_wrapped, _ = (text := prose(content).strip()).partition("<user_query>")
            if not is_wrapped and _ONLY_CONTEXT.fullmatch(text):
                continue
            stated = _stated_time(before) if is_wrapped else None
            at = stated or modified
            minute = Window(at, max(at, min(at + 59.999, modified)))
            window = minute if stated else Window(began, modified, is_stated=False)
            messages.append(Message([parts.prompt(tagged("user_query", text) if is_wrapped else text)], at, window))
        elif record.get("role") == "assistant":
            messages.append(Message(list(_answer(content)), at))
        elif not record:
            unknown.add((subagent, number))
    return messages


def _answer(content: object) -> Iterator[PartialEvent]:
    """A transcript has no results. A file is taken to have been read or changed, but no command to have passed."""
    for kind, fields in parts.anthropic(content):
        if kind is ToolCall:
            for call in _calls(fields["name"], fields["input"]):
                yield call
                if call[1]["name"] in ("Read", *CHANGES):
                    yield parts.result("", "")
        else:
            yield kind, fields | {"text": fields["text"].strip().removesuffix("[REDACTED]").strip()}


def _calls(name: str, given: dict[str, Any]) -> list[PartialEvent]:
    """Converts a call. A patch becomes one call for each file."""
    named = codex_tools.direct("apply_patch", given) if name == "ApplyPatch" else [(name, given)]
    return [cursor_editor.call(*one) for one in named]


def _began(path: Path) -> float:
    """Returns when the file was made. Where the disk does not say, the time of the conversation's own folder may."""
    own = [one for one in (path, path.parent) if one.stem == path.stem]
    return min(min(_birth(one), one.stat().st_mtime) for one in own)


def _birth(path: Path) -> float:
    if known := getattr(path.stat(), "st_birthtime", None):
        return float(known)
    with suppress(OSError, ValueError):  # Python does not ask Linux for it
        return float(subprocess.run(["stat", "-Lc", "%W", "--", path], capture_output=True).stdout) or math.inf
    return math.inf


def _stated_time(text: str) -> float | None:
    """Parses a time such as `<timestamp>Tuesday, Aug 4, 2026, 3:28 PM (UTC-7)`."""
    if match := _TIMESTAMP.search(text):
        with suppress(ValueError, OverflowError):
            shown = datetime.strptime(" ".join(match.group(1, 2, 3)), "%b %d, %Y, %I:%M %p").replace(tzinfo=UTC)
            offset = timedelta(hours=int(match[5] or 0), minutes=int(match[6] or 0))
            return (shown + offset if match[4] == "-" else shown - offset).timestamp()
    return None
