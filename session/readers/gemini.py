"""Reads Gemini CLI's chats: a log of messages and of changes to them or, in older versions, one JSON object."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from lib.places import home
from session.events import Event, Notice, Place, Reply, Thought, ToolResult, Transcript, Unknown
from session.readers import lines, parts, rewinds, threads
from session.readers.found import Found, in_files
from session.readers.values import PartialEvent, moment, prose, string, table, tables

Record = dict[str, Any]

_FROM_CLIENT = ("<session_context>", "<hook_context>", "System: Please continue.")
_ATTACHED = "--- Content from referenced files ---"
_WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*\s+- (.+)")
_PATH_ONWARDS = re.compile(r'(?:(?<![\w/.])|(?<=\\n))(?=(/[^"\\]{1,300}))')
"""In JSON: an absolute path and what follows it, since a path may hold spaces."""
_PATH_END = re.compile(r"""[/\s'`:;,)]|\.(?!\w)|$""")
_MOST_PATHS = 2000


def recognises(record: Record) -> bool:
    return "projectHash" in record and "sessionId" in record


def folder() -> Path:
    return home("GEMINI_CLI_HOME", "~") / ".gemini"


def files() -> Iterator[Path]:
    return (path for path in folder().glob("tmp/*/chats/session-*") if path.suffix in (".json", ".jsonl"))


def sessions(paths: list[Path]) -> Iterator[Found]:
    for path in paths:
        if path.suffix == ".json" and path.with_suffix(".jsonl").exists():  # resuming converted it
            continue
        with suppress(OSError):
            header = next(filter(recognises, lines.sample(path)), {})
            if (session := string(header.get("sessionId"))) and header.get("kind") != "subagent":
                subagents = sorted((path.parent / Path(session).name).glob("*.jsonl"))
                yield from in_files("gemini", path, session, subagents)


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript("gemini", found.session, found.path, partial(_session, found, unknown), unknown)


class _Chat:
    """Every message that was sent, in its last form. Compaction replaces none of them, and its copies are left out."""

    def __init__(self, records: Iterable[Record], subagent: str, unknown: Unknown) -> None:
        self.messages: dict[str, Record] = {}
        self.taken_back: set[str] = set()
        self.folder_hash = ""
        self._originals: dict[str, int] = {}
        """For each copy that a compaction made, the position of the message that it repeats."""
        unconfirmed: list[str] = []  # a message that was really sent is followed by `$set`, and a copy by `$patch`
        for number, record in enumerate(records):
            if name := string(record.get("id")):
                unconfirmed += [name] * (name not in self.messages)
                self.messages[name] = record
                continue
            if "$rewindTo" in record:
                self._rewind(string(record["$rewindTo"]))
            elif "$patch" in record:
                if table(record["$patch"]).get("removeIds"):
                    self._note_copies([self.messages.pop(name) for name in unconfirmed])
            elif "$set" in record or "sessionId" in record:
                self.folder_hash = string(record.get("projectHash")) or self.folder_hash
                self._set(tables((table(record.get("$set")) or record).get("messages")))
            else:
                unknown.add((subagent, number))
            unconfirmed = []

    def _set(self, messages: list[Record]) -> None:
        if any(message.get("type") == "gemini" for message in self.messages.values()):
            self._note_copies([message for message in messages if string(message.get("id")) not in self.messages])
        else:
            self.messages |= {name: message for message in messages if (name := string(message.get("id")))}

    def _note_copies(self, copies: list[Record]) -> None:
        if not copies:
            return
        texts = [(message.get("type"), prose(message.get("content"))) for message in self.messages.values()]
        end = len(texts)
        for copy in reversed(copies):
            own = copy.get("type"), prose(copy.get("content"))
            end = next((at for at in reversed(range(end)) if own[1] and texts[at] == own), end)
            self._originals[string(copy.get("id"))] = end

    def _rewind(self, target: str) -> None:
        names = list(self.messages)
        start = names.index(target) if target in self.messages else self._originals.get(target, len(names))
        self.taken_back.update(names[start:])


def _session(found: Found, unknown: Unknown) -> Iterator[Event]:
    chat = _Chat(lines.records(found.path), "", unknown)
    if cwd := _project(found.path, chat):
        first: Record = next(iter(chat.messages.values()), {})
        yield Place(id=f"{found.session}@", at=moment(first.get("timestamp"), found.modified), cwd=cwd)

    def subagent(path: Path) -> Iterator[Event]:
        return threads.delegated(
            path.stem, _events(_Chat(lines.records(path), path.stem, unknown), cwd, found.modified)
        )

    subagents = [partial(subagent, path) for path in found.subagents]
    merged = threads.merge_subagents(_events(chat, cwd, found.modified), subagents)
    yield from rewinds.marked(merged, lambda name: name.partition(":")[0] in chat.taken_back)


def _project(path: Path, chat: _Chat) -> str:
    """Returns the folder that it ran in. A copied file names it in its first message; an old one has its hash."""
    with suppress(OSError):
        return (path.parent.parent / ".project_root").read_text("utf-8", "replace").strip()
    named = _WORKSPACE.search(prose(next(iter(chat.messages.values()), {}).get("content")))
    if named:
        return named[1]
    hashes = ((one, hashlib.sha256(one.encode(errors="replace")).hexdigest()) for one in _possible_folders(chat))
    return next((one for one, digest in hashes if digest == chat.folder_hash), "")


def _possible_folders(chat: _Chat) -> Iterator[str]:
    """Yields the folders that Gemini CLI knows of, and each beginning of the absolute paths in the chat."""
    yield from table(lines.document(folder() / "projects.json").get("projects"))
    yield from lines.document(folder() / "trustedFolders.json")
    for found in islice(_PATH_ONWARDS.finditer(json.dumps(chat.messages, ensure_ascii=False)), _MOST_PATHS):
        yield from (found[1][: end.start()] for end in _PATH_END.finditer(found[1]))


def _events(chat: _Chat, cwd: str, at: float) -> Iterator[Event]:
    for name, message in chat.messages.items():
        at = moment(message.get("timestamp"), at)
        yield from parts.completed(_said(message), name, at)
        for number, call in enumerate(tables(message.get("toolCalls"))):
            asked = parts.call(call.get("id"), call.get("name"), call.get("args"), cwd)
            yield from parts.completed([asked], f"{name}:call{number}", at)
            yield from parts.completed(_result(call), f"{name}:result{number}", moment(call.get("timestamp"), at))


def _said(message: Record) -> list[PartialEvent]:
    content = message.get("displayContent") or message.get("content")
    texts = [content] if isinstance(content, str) else [_text(part) for part in tables(content)]
    match message.get("type"):
        case "user" if not any("functionResponse" in part for part in tables(content)):
            typed = "\n".join(text for text in texts if not text.lstrip().startswith(_FROM_CLIENT))
            return [parts.prompt(typed.partition(_ATTACHED)[0])]
        case "gemini":
            thoughts = [[one.get("subject"), one.get("description")] for one in tables(message.get("thoughts"))]
            reply = {"text": "".join(texts), "model": string(message.get("model"))}
            return [(Thought, {"text": "\n\n".join(map(prose, thoughts))}), (Reply, reply)]
        case "error":
            return [(Notice, {"text": "".join(texts)})]
    return []


def _text(part: Record) -> str:
    return "" if part.get("thought") else string(part.get("text")) or "[file]" * ("inlineData" in part)


def _result(call: Record) -> list[PartialEvent]:
    if (status := call.get("status")) not in ("success", "error", "cancelled"):
        return []
    answer = next((fields for kind, fields in parts.gemini(call.get("result")) if kind is ToolResult), {})
    failed = status == "error" or answer.get("failed", False)
    return [parts.result(call.get("id"), answer.get("text", ""), failed=failed, refused=status == "cancelled")]
