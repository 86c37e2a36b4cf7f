"""Reads Cursor's conversations, each of which may be in an agent transcript, in the editor's database, or in both."""

import functools
import glob
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lib.errors import BadInput
from lib.text import fingerprint, one_line
from session.events import Event, Place, Prompt, ToolCall, ToolResult, Transcript, Unknown, Window
from session.readers import cursor_editor, cursor_transcript, lines, parts, threads
from session.readers.cursor_editor import Conversation
from session.readers.found import Found, in_files
from session.readers.values import is_blank, string, table

_Runs = dict[str, list[Event]]
"""Subagents' events, by the instruction that led to them."""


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
    return lines.form(path) != "database"


def sessions(paths: list[Path]) -> Iterator[Found]:
    """Yields each conversation once, from the file in which it changed last."""
    every: list[Found] = []
    for path in paths:
        with suppress(BadInput, OSError):  # a busy database waits for the next sweep
            if not _is_transcript(path):
                every += cursor_editor.sessions(path)
            elif path.parent.name != "subagents":
                every += in_files("cursor", path, path.stem, cursor_transcript.subagents(path))
    newest: dict[str, Found] = {}
    for found in sorted(every, key=lambda one: one.modified):
        other = newest.get(found.session)
        newest[found.session] = found._replace(earlier=[*other.earlier, other.path]) if other else found
    yield from newest.values()


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    session = found.session or found.path.stem
    conversation = functools.cache(lambda: _fullest(found, session, unknown))

    @functools.cache
    def delegated() -> _Runs:
        files = {file.stem: file for path in _copies(found, session) for file in cursor_transcript.subagents(path)}
        return _runs(files.values(), conversation().folders, unknown)

    def events() -> Iterator[Event]:
        folders = conversation().folders
        main = [event for event, _ in _events(session, conversation())]
        for number, event in enumerate(threads.after_calls(main, _by_call(main, delegated()))):
            if folders and not number:
                yield Place(id=f"{session}@", at=event.at, cwd=folders[0])
            yield event

    def windows() -> dict[str, Window]:
        return {event.id: window for event, window in _events(session, conversation()) if window}

    return Transcript(
        "cursor", session, found.path, events, unknown, windows=windows, folders=lambda: conversation().folders
    )


def _copies(found: Found, session: str) -> list[Path]:
    """Returns the files that may hold the conversation, databases first."""
    paths = dict.fromkeys([found.path, *found.earlier, *cursor_editor.files(), *_transcripts(glob.escape(session))])
    return sorted(paths, key=_is_transcript)


def _fullest(found: Found, session: str, unknown: Unknown) -> Conversation:
    """Returns the copy with the most prompts. Among equals that is the database's, which has times and results."""
    copies = []
    for path in _copies(found, session):
        try:
            is_file = _is_transcript(path)
            copies.append(cursor_transcript.load(path, unknown) if is_file else cursor_editor.load(path, session))
        except BadInput:
            if path == found.path:
                raise
    fullest = max(copies, key=lambda copy: sum(kind is Prompt for one in copy.messages for kind, _ in one.parts))
    return fullest._replace(folders=next((copy.folders for copy in copies if copy.folders), []))


def _runs(files: Iterable[Path], folders: list[str], unknown: Unknown) -> _Runs:
    """Reads subagents' transcripts. One that was resumed has a run for each instruction."""
    runs: _Runs = defaultdict(list)
    for file in files:
        with suppress(OSError):
            said = Conversation(cursor_transcript.messages_of(file, file.stem, unknown), folders)
            events = [event for event, _ in _events(file.stem, said)]
            told = {event.id: one_line(event.text) for event in events if isinstance(event, Prompt)}
            instruction = next(iter(told.values()), "")
            for event in threads.delegated(file.stem, events):
                instruction = told.get(event.id.partition(":")[0], instruction)
                runs[instruction].append(event)
    return runs


def _by_call(main: list[Event], runs: _Runs) -> dict[str, list[Event]]:
    """Returns subagents' work by the id of the call that asked for it. Only the instruction's words link the two.

    Work is left out if no turn or several gave its instruction, since it might then belong to a paused one.
    """
    calls: dict[str, dict[str, str]] = defaultdict(dict)  # by instruction, then by turn
    for event in main:
        if isinstance(event, ToolCall) and event.name == "Agent":
            instruction = one_line(parts.prompt(string(event.input.get("prompt")).strip())[1]["text"])
            calls[instruction].setdefault(event.id.partition(":")[0], event.id)
    sure = ((text, by_turn) for text, by_turn in calls.items() if text and len(by_turn) == 1)
    return {call: runs.get(text, []) for text, by_turn in sure for call in by_turn.values()}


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
