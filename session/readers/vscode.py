"""Reads Copilot Chat in VS Code, which stores a log of changes to one document, or that document whole."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lib.places import home
from lib.text import fingerprint
from session.events import DRAFT, Event, Notice, Place, Prompt, Reply, ToolCall, ToolResult, Transcript, Unknown
from session.readers import lines, threads, tool_names
from session.readers.found import Found, in_files
from session.readers.values import PartialEvent, is_blank, local_path, moment, string, table, tables

_FOLDERS = ("workspaceStorage/*/chatSessions", "globalStorage/emptyWindowChatSessions")
_DEEPEST = 40


def recognises(record: dict[str, Any]) -> bool:
    state = table(record.get("v")) if record.get("kind") == 0 else record
    return isinstance(state.get("requests"), list) and not state.keys().isdisjoint(("sessionId", "responderUsername"))


def files() -> Iterator[Path]:
    for base in (Path.home() / "Library/Application Support", home("XDG_CONFIG_HOME", "~/.config")):
        for folder in _FOLDERS:
            logs = set(base.glob(f"Code*/User/{folder}/*.jsonl"))
            yield from logs
            yield from (p for p in base.glob(f"Code*/User/{folder}/*.json") if p.with_suffix(".jsonl") not in logs)


def sessions(paths: list[Path]) -> Iterator[Found]:
    for path in paths:
        with suppress(OSError):
            yield from in_files("vscode", path, path.stem if any(map(path.parent.match, _FOLDERS)) else _exported(path))


def _exported(path: Path) -> str:
    """Returns an id for an exported chat, which has none of its own and is often called chat.json."""
    state = _state(path, Unknown())
    first = next(iter(tables(state.get("requests"))), {})
    return string(state.get("sessionId")) or string(first.get("requestId")).removeprefix("request_") or path.stem


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript("vscode", found.session, found.path, lambda: _events(found.path, found.session, unknown), unknown)


def _state(path: Path, unknown: Unknown) -> dict[str, Any]:
    state: dict[str, Any] = {}
    for number, change in enumerate(lines.records(path)):
        try:
            if "requests" in change:
                state = change
            elif change["kind"] == 0:
                state = table(change.get("v"))
            else:
                _apply(state, change)
        except (LookupError, TypeError, ValueError, AttributeError):  # damaged, or it names what a lost line made
            unknown.add(("", number))
    return state


def _apply(state: Any, change: dict[str, Any]) -> None:
    *way, last = change["k"]
    for step in way:
        state = state[step]
    if change["kind"] == 1:
        state[last] = change.get("v")
    elif change["kind"] == 2:
        items = state.get(last) or []
        state[last] = items[: change.get("i")] + (change.get("v") or [])


def _events(path: Path, session: str, unknown: Unknown) -> Iterator[Event]:
    state, workspace = _state(path, unknown), lines.document(path.parent.parent / "workspace.json")
    cwd = local_path(string(workspace.get("folder")) or string(workspace.get("workspace")).rpartition("/")[0])
    at = moment(state.get("creationDate"), int(path.stat().st_mtime))
    for number, request in enumerate(tables(state.get("requests"))):
        at, parts = moment(request.get("timestamp"), at), list(_response(request, cwd))
        turn = string(request.get("requestId")) or fingerprint(session, str(number))
        if not request.get("result"):
            # Until then its events are rewritten, not added to. As another turn, each state of it is read afresh.
            turn += DRAFT + fingerprint(*(repr(fields) for _, fields in parts))
        if cwd and not number:
            yield Place(id=f"{turn}@", at=at, cwd=cwd)
        if text := string(table(request.get("message")).get("text")).strip():
            yield Prompt(id=turn, at=at, text=text)
        ended = moment(table(request.get("modelState")).get("completedAt"), at)
        for count, (kind, fields) in enumerate(parts):
            if not is_blank(kind, fields):
                yield kind(id=f"{turn}:{count}", at=ended, **fields)


def _response(request: dict[str, Any], cwd: str) -> Iterator[PartialEvent]:
    """Yields a response's events. They come from the agent's rounds, completed by what the window showed."""
    result, model = table(request.get("result")), string(request.get("modelId"))
    metadata, shown = table(result.get("metadata")), tables(request.get("response"))
    rounds, ran = tables(metadata.get("toolCallRounds")), dict(_commands(shown))
    edited = dict.fromkeys(string(table(p.get("uri")).get("path")) for p in shown if p.get("kind") == "textEditGroup")
    for one in rounds:
        yield Reply, {"text": string(one.get("response")), "model": model}
        for call in tables(one.get("toolCalls")):
            name, fields = string(call.get("id")), tool_names.shared(call.get("name"), call.get("arguments"), cwd)
            if fields["name"] in ("Edit", "Write"):
                edited.pop(string(fields["input"].get("file_path")), None)
            failed = fields["name"] == "Bash" and ran.get(string(fields["input"].get("command")), False)
            yield from _used(name, fields, _leaves(table(metadata.get("toolCallResults")).get(name)), failed=failed)
    turn = string(request.get("requestId"))
    for command, failed in () if rounds else ran.items():
        yield from _used(fingerprint(turn, command), {"name": "Bash", "input": {"command": command}}, failed=failed)
    for file in filter(None, edited):
        yield from _used(fingerprint(turn, file), {"name": "Edit", "input": {"file_path": file}})
    if not any(string(one.get("response")).strip() for one in rounds[-1:]):
        text = "".join(map(_prose, shown))
        for one in rounds:
            text = text.replace(string(one.get("response")), "", 1)
        yield Reply, {"text": text, "model": model}
    if error := string(table(result.get("errorDetails")).get("message")):
        yield Notice, {"text": error}
    elif request.get("isCanceled"):
        yield Notice, {"text": threads.INTERRUPTED}


def _used(call: str, fields: dict[str, Any], output: str = "", *, failed: bool = False) -> list[PartialEvent]:
    return [(ToolCall, {"call": call, **fields}), (ToolResult, {"call": call, "text": output, "failed": failed})]


def _commands(shown: list[dict[str, Any]]) -> Iterator[tuple[str, bool]]:
    """Yields each terminal command, with whether it failed."""
    for terminal in (table(part.get("toolSpecificData")) for part in shown):
        if command := string(table(terminal.get("commandLine")).get("original")):
            yield command, bool(table(terminal.get("terminalCommandState")).get("exitCode"))


def _prose(part: dict[str, Any]) -> str:
    if part.get("kind") == "inlineReference":
        target = table(part.get("inlineReference"))
        return string(target.get("name")) or string(target.get("path")).rpartition("/")[2]
    return string(part.get("value")) if part.get("kind") is None else ""


def _leaves(value: object, depth: int = 0) -> str:
    """Returns a result's text, which may be spread over a tree of prompt elements."""
    if depth > _DEEPEST or not isinstance(value, list | dict):
        return string(value)
    below = (
        value if isinstance(value, list) else [value.get(k) for k in ("content", "value", "node", "children", "text")]
    )
    return "".join(_leaves(item, depth + 1) for item in below)
