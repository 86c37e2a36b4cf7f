"""Converts OpenCode's messages to events."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lib.text import fingerprint
from session.events import Event, Notice, ToolCall, Unknown
from session.readers import codex_tools, parts, threads
from session.readers.values import PartialEvent, moment, prose, string, table, tables

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
"""`opencode run` stores an argument that has a space inside quotation marks."""
_REFUSED = re.compile(r"The user (rejected|dismissed|declined)|Tool execution (aborted|interrupted)")


class Message(NamedTuple):
    id: str
    kind: str
    """Empty if the row is damaged."""
    at: float
    data: dict[str, Any]


def upgraded(message: dict[str, Any], own_parts: list[dict[str, Any]]) -> tuple[str, dict[str, Any]]:
    """Returns the type and the data that a message of 1.x has in 2.x."""
    if message.get("role") == "user":
        typed = [part for part in own_parts if not (part.get("synthetic") or part.get("ignored"))]
        files = [part for part in typed if part.get("type") == "file"]
        return "user", {"text": prose([part for part in typed if part.get("type") == "text"]), "files": files}
    content = [part for part in own_parts if part.get("type") in ("text", "reasoning", "tool")]
    kind = "compaction" if message.get("summary") is True else string(message.get("role"))
    return kind, message | {"content": content, "model": {"id": message.get("modelID")}}


def subagents(messages: Iterable[Message]) -> list[str]:
    """Returns the ids of the sessions that these messages' calls started."""
    blocks = (block for message in messages for block in tables(message.data.get("content")))
    details = (table(table(block.get("state")).get("metadata")) for block in blocks)
    return [name for one in details if (name := string(one.get("sessionId") or one.get("sessionID")))]


def events(messages: Iterable[Message], cwd: str, subagent: str, unknown: Unknown) -> Iterator[Event]:
    """Yields the messages' events. Their ids come from the times, since a fork's copies get new ids."""
    for number, (_, kind, at, data) in enumerate(messages):
        name = fingerprint("opencode", subagent, kind, str(at))
        if kind == "user":
            text = _typed(data)
            yield from parts.completed([parts.prompt(text)], fingerprint(name, text), at)
        elif kind == "shell":
            output = prose(table(data.get("output")).get("output") or data.get("output"))
            yield from parts.completed(parts.shell(name, data.get("command"), output, data.get("exit")), name, at)
        elif kind == "assistant":
            yield from _answer(data, name, at, cwd)
        elif not kind:
            unknown.add((subagent, number))


def _typed(data: dict[str, Any]) -> str:
    text = string(data.get("text")).strip()
    if " " in text and (quoted := _QUOTED.fullmatch(text)):
        text = quoted[1].replace('\\"', '"')
    return text or "[file]" * bool(data.get("files"))


def _answer(data: dict[str, Any], name: str, at: float, cwd: str) -> Iterator[Event]:
    model = string(table(data.get("model")).get("id"))
    for number, block in enumerate(tables(data.get("content"))):
        if block.get("type") == "tool":
            yield from _tool(block, f"{name}-{number}", at, cwd)
        else:
            yield from parts.completed(parts.anthropic([block], cwd, model), f"{name}-{number}", at)
    if error := table(data.get("error")):
        is_aborted = "abort" in string(error.get("name") or error.get("type")).lower()
        text = threads.INTERRUPTED if is_aborted else _message_of(error)
        yield from parts.completed([(Notice, {"text": text})], f"{name}-error", at)


def _message_of(error: object) -> str:
    return string(error) or string((table(table(error).get("data")) or table(error)).get("message"))


def _tool(block: dict[str, Any], name: str, at: float, cwd: str) -> Iterator[Event]:
    """Yields a call and its result. A patch becomes one call for each file."""
    state, call = table(block.get("state")), string(block.get("callID") or block.get("id"))
    if state.get("status") in ("pending", "streaming"):  # its input is not whole yet
        return
    patch = string(table(state.get("input")).get("patchText"))
    calls: list[PartialEvent] = [parts.call(call, block.get("tool") or block.get("name"), state.get("input"), cwd)]
    if patch:
        changes = enumerate(codex_tools.direct("apply_patch", {"input": patch}))
        calls = [(ToolCall, {"call": f"{call}-{n}", "name": tool, "input": given}) for n, (tool, given) in changes]
    yield from parts.completed(calls, name, at)
    if state.get("status") in ("completed", "error"):
        error = _message_of(state.get("error"))
        text = error or prose(state.get("output") or state.get("content"))
        failed = state["status"] == "error" or bool(table(state.get("metadata")).get("exit"))
        refused = bool(_REFUSED.match(error))
        results = [parts.result(fields["call"], text, failed=failed, refused=refused) for _, fields in calls]
        end = table(state.get("time")).get("end") or table(block.get("time")).get("completed")
        yield from parts.completed(results, f"{name}+", moment(end, at))
