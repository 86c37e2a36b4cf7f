"""Reads Cursor's conversations, each of which may be in an agent transcript, in the editor's database, or in both."""

import functools
import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lib.errors import BadInput
from lib.text import fingerprint, one_line
from session.events import CHANGES, Event, Place, Prompt, ToolCall, ToolResult, Transcript, Unknown, Window
from session.readers import cursor_editor, cursor_folders, lines, parts
from session.readers.cursor_editor import Conversation, Message
from session.readers.found import Found, in_files
from session.readers.values import PartialEvent, is_blank, prose, string, table, tagged

_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d)\s([AP]M) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)"
)
_ONLY_CONTEXT = re.compile(r"<(\w+[_-][\w-]+|timestamp|rules)>.*</[\w-]+>", re.DOTALL)


def recognises(record: dict[str, Any]) -> bool:
    is_message = record.get("role") in ("user", "assistant") and "content" in table(record.get("message"))
    return (is_message and "type" not in record) or cursor_editor.recognises(record)


def files() -> Iterator[Path]:
    yield from _transcripts("*")
    yield from cursor_editor.files()


def _transcripts(name: str) -> Iterator[Path]:
    for pattern in (f"{name}/{name}.jsonl", f"{name}.jsonl"):
        yield from Path.home().glob(f".cursor/projects/*/agent-transcripts/{pattern}")


def _is_transcript(path: Path) -> bool:
    return not lines.opening(path).startswith(b"SQLite")


def sessions(paths: list[Path]) -> Iterator[Found]:
    """Yields each conversation once, from the file in which it changed last."""
    every: list[Found] = []
    for path in paths:
        with suppress(BadInput, OSError):  # a busy database waits for the next sweep
            if path.suffix != ".jsonl" and not _is_transcript(path):
                every += cursor_editor.sessions(path)
            elif path.parent.name != "subagents":
                every += in_files("cursor", path, path.stem)
    newest: dict[str, Found] = {}
    for found in sorted(every, key=lambda one: one.modified):
        other = newest.get(found.session)
        newest[found.session] = found._replace(earlier=[*other.earlier, other.path]) if other else found
    yield from newest.values()


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    session = found.session or found.path.stem
    conversation = functools.cache(lambda: _fullest(found, session, unknown))

    def events() -> Iterator[Event]:
        folders = conversation().folders
        for number, (event, _) in enumerate(_events(session, conversation())):
            if folders and not number:
                yield Place(id=f"{session}@", at=event.at, cwd=folders[0])
            yield event

    def windows() -> dict[str, Window]:
        return {event.id: window for event, window in _events(session, conversation()) if window}

    return Transcript(
        "cursor", session, found.path, events, unknown, windows=windows, folders=lambda: conversation().folders
    )


def _fullest(found: Found, session: str, unknown: Unknown) -> Conversation:
    """Returns the copy with the most prompts. Among equals that is the database's, which has times and results."""
    paths = dict.fromkeys([found.path, *found.earlier, *cursor_editor.files(), *_transcripts(glob.escape(session))])
    copies = []
    for path in sorted(paths, key=_is_transcript):
        try:
            copies.append(_transcript(path, unknown) if _is_transcript(path) else cursor_editor.load(path, session))
        except BadInput:
            if path == found.path:
                raise
    fullest = max(copies, key=lambda copy: sum(kind is Prompt for one in copy.messages for kind, _ in one.parts))
    return fullest._replace(folders=next((copy.folders for copy in copies if copy.folders), []))


def _events(session: str, conversation: Conversation) -> Iterator[tuple[Event, Window | None]]:
    """Yields the events, and with a prompt its window.

    A turn is named after its prompt's words and its events are counted, so both sources give the same ids.
    """
    turn, counts = session, Counter[str]()
    cwd = next(iter(conversation.folders), "")
    for message in conversation.messages:
        for kind, fields in message.parts:
            if is_blank(kind, fields):
                continue
            if kind is Prompt:
                words = fingerprint(session, one_line(fields["text"]))
                counts[words] += 1
                turn = fingerprint(words, str(counts[words]))
                yield Prompt(id=turn, at=message.at, **fields), message.window
                continue
            series = f"{turn}:{'ToolCall' if kind is ToolResult else kind.__name__}"
            counts[series] += kind is not ToolResult
            name = f"{series}{counts[series]}"
            if kind is ToolCall and (path := string(fields["input"].get("file_path"))):
                fields = fields | {"input": fields["input"] | {"file_path": os.path.join(cwd, path)}}
            if kind in (ToolCall, ToolResult):
                fields = fields | {"call": name}
            yield kind(id=f"{name}:result" if kind is ToolResult else name, at=message.at, **fields), None


def _transcript(path: Path, unknown: Unknown) -> Conversation:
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
            unknown.add(("", number))
    inputs = (fields["input"] for one in messages for kind, fields in one.parts if kind is ToolCall)
    used = {string(given.get(key)) for given in inputs for key in ("file_path", "path", "working_directory")}
    return Conversation(messages, cursor_folders.of_transcript(path, used))


def _answer(content: object) -> Iterator[PartialEvent]:
    """A transcript has no results. A file is taken to have been read or changed, but no command to have passed."""
    for kind, fields in parts.anthropic(content):
        if kind is ToolCall:
            yield (call := cursor_editor.call(fields["name"], fields["input"]))
            if call[1]["name"] in ("Read", *CHANGES):
                yield parts.result("", "")
        else:
            yield kind, fields | {"text": fields["text"].strip().removesuffix("[REDACTED]").strip()}


def _began(path: Path) -> float:
    """Returns when the file was made. Linux does not say, but a conversation's own folder was changed then."""
    stats = [one.stat() for one in (path, path.parent) if one.stem == path.stem]
    return min(min(getattr(stat, "st_birthtime", stat.st_mtime), stat.st_mtime) for stat in stats)


def _stated_time(text: str) -> float | None:
    """Parses a time such as `<timestamp>Tuesday, Aug 4, 2026, 3:28 PM (UTC-7)`."""
    if match := _TIMESTAMP.search(text):
        with suppress(ValueError, OverflowError):
            shown = datetime.strptime(" ".join(match.group(1, 2, 3)), "%b %d, %Y, %I:%M %p").replace(tzinfo=UTC)
            offset = timedelta(hours=int(match[5] or 0), minutes=int(match[6] or 0))
            return (shown + offset if match[4] == "-" else shown - offset).timestamp()
    return None
