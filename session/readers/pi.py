"""Reads pi's sessions. Each is a tree of entries, in which a rewind starts a new branch."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lib.places import home
from lib.text import fingerprint
from session.events import Event, Notice, Place, Transcript, Unknown
from session.readers import lines, parts, threads, trees
from session.readers.found import Found, in_files
from session.readers.values import PartialEvent, moment, prose, string, table

_SKILL = re.compile(r'\A<skill name="([^"]+)" location="[^"]*">\n.*?\n</skill>\s*', re.DOTALL)


def recognises(record: dict[str, Any]) -> bool:
    return record.get("type") == "session" and record.keys() >= {"id", "cwd", "timestamp"}


def folder() -> Path:
    return home("PI_CODING_AGENT_DIR", "~/.pi/agent")


def files() -> Iterator[Path]:
    return home("PI_CODING_AGENT_SESSION_DIR", str(folder() / "sessions")).glob("**/*.jsonl")


def sessions(paths: list[Path]) -> Iterator[Found]:
    for path in paths:
        if recognises(header := next(lines.head(path), {})):
            yield from in_files("pi", path, string(header["id"]) or path.stem)


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript("pi", found.session, found.path, partial(_events, found, unknown), unknown)


def _events(found: Found, unknown: Unknown) -> Iterator[Event]:
    header = next(lines.head(found.path), {})
    cwd, at = string(header.get("cwd")), moment(header.get("timestamp"), found.modified)
    yield Place(id=f"{found.session}@", at=at, cwd=cwd)

    forked_at = at if header.get("parentSession") else 0
    linked = (entry for entry in lines.objects(lines.read(found.path)) if "parentId" in entry)
    gone = trees.abandoned((string(entry.get("id")), string(entry["parentId"])) for entry in linked)
    for number, entry in enumerate(lines.objects(lines.read(found.path))):
        own, at = string(entry.get("id")), moment(entry.get("timestamp"), at)
        if "type" not in entry:
            unknown.add(("", number))
        elif entry["type"] == "message" and at >= forked_at:
            name = fingerprint("pi", own or str(number), str(at))  # an entry's id has only 8 digits
            yield from parts.completed(_parts(table(entry.get("message")), name, cwd), name, at, taken_back=own in gone)


def _parts(message: dict[str, Any], name: str, cwd: str) -> Iterable[PartialEvent]:
    content = message.get("content")
    match message.get("role"):
        case "user":
            return [parts.prompt(_SKILL.sub(r"/\1 ", prose(content)))]
        case "assistant":
            is_aborted = message.get("stopReason") == "aborted"
            notice = threads.INTERRUPTED if is_aborted else string(message.get("errorMessage"))
            return [*parts.anthropic(content, cwd, string(message.get("model"))), (Notice, {"text": notice})]
        case "toolResult":
            text, failed = prose(content), bool(message.get("isError"))
            refused = failed and text.endswith(("Command aborted", "Operation aborted"))
            return [parts.result(message.get("toolCallId"), text, failed=failed, refused=refused)]
        case "bashExecution" if not message.get("excludeFromContext"):  # `!!` keeps a command from the model
            return parts.shell(name, message.get("command"), string(message.get("output")), message.get("exitCode"))
    return []
