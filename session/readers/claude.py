"""Reads Claude Code's sessions from 1.0 on, their subagents' files, and snapshots, which have the same format."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from lib.places import claude_home
from session.events import Event, Transcript, Unknown
from session.readers import claude_branches, lines, rewinds, threads, wrappers
from session.readers.claude_records import Thread
from session.readers.found import UUID, Found, in_files
from session.readers.values import moment, prose, string, table

_OPENINGS = ("summary", "file-history-snapshot", "queue-operation", "permission-mode")
_REPEATERS = ("agent-acompact", "agent-aprompt_suggestion")
"""Compaction and prompt suggestions run as subagents too, and repeat the conversation."""


def recognises(record: dict[str, Any]) -> bool:
    kind, message = record.get("type"), record.get("message")
    if "systemPayload" in record or (isinstance(message, dict) and "parts" in message):  # Qwen Code's, which look alike
        return False
    if kind in ("user", "assistant"):
        return "message" in record
    return kind in _OPENINGS or (isinstance(kind, str) and "sessionId" in record and "data" not in record)


def files(home: Path | None = None) -> Iterator[Path]:
    return (home or claude_home()).glob("projects/*/[!.]*.jsonl")


def sessions(paths: list[Path]) -> Iterator[Found]:
    # Version 2.0 put subagents beside the sessions, and only their content names the parent.
    beside = defaultdict(list)
    for folder in {path.parent for path in paths}:
        for file in sorted(folder.glob("agent-*.jsonl")):
            beside[folder, _identity(file)[1]].append(file)
    for path in paths:
        if not path.name.startswith("agent-") and "subagents" not in path.parts[-4:-1]:
            session = path.stem if re.fullmatch(UUID, path.stem) else _identity(path)[1] or path.stem
            nested = (path.parent / path.name.partition(".jsonl")[0] / "subagents").rglob("agent-*.jsonl")
            subagents = sorted(file for file in nested if not file.name.startswith(_REPEATERS))
            yield from in_files("claude", path, session, subagents + beside[path.parent, session])


def read(found: Found, outputs: bool) -> Transcript:
    agent, named = _identity(found.path)
    session, unknown = found.session or named, Unknown()
    thread = partial(_events, session, outputs, unknown)
    subagents = [partial(thread, file, file.stem.removeprefix("agent-")) for file in found.subagents]

    def unmarked() -> Iterator[Event]:
        return threads.merge_subagents(thread(found.path), subagents)

    events = _with_rewinds(found.path, unmarked) if outputs else unmarked  # finding rewinds takes a pass of its own
    return Transcript(agent, session, found.path, events, unknown, is_unattended=_is_unattended(found.path))


def read_bytes(data: bytes) -> Transcript:
    agent, session = _identity(data)
    return Transcript(agent, session, Path(), _with_rewinds(data, partial(_events, session, True, Unknown(), data)))


def _with_rewinds(source: Path | bytes, events: Callable[[], Iterator[Event]]) -> Callable[[], Iterator[Event]]:
    abandoned = cache(lambda: claude_branches.abandoned(lines.read(source)))
    return lambda: rewinds.marked(events(), lambda event_id: event_id.rstrip("+") in abandoned())


def _is_unattended(path: Path) -> bool:
    """Whether every prompt came through `claude -p` or the SDK, and no desktop app wrapped one."""
    is_scripted = False
    for record in lines.objects(lines.read(path)):
        if record.get("type") == "user" and not record.get("isSidechain"):
            is_scripted = string(record.get("entrypoint")).startswith("sdk-")
            if not is_scripted or wrappers.is_from_app(prose(table(record.get("message")).get("content"))):
                return False
    return is_scripted


def _identity(source: Path | bytes) -> tuple[str, str]:
    """Returns the agent and the session that the records name."""
    record = next((record for record in lines.head(source) if string(record.get("sessionId"))), {})
    return string(table(record.get("episodic")).get("agent")) or "claude", string(record.get("sessionId"))


def _events(session: str, outputs: bool, unknown: Unknown, source: Path | bytes, subagent: str = "") -> Iterator[Event]:
    times = (moment(record.get("timestamp"), 0) for record in lines.head(source))
    start = next(filter(None, times), 0) or (int(source.stat().st_mtime) if isinstance(source, Path) else 0)
    return Thread(session, subagent, start, outputs, unknown).events(lines.read(source))
