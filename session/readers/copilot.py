"""Reads GitHub Copilot CLI's event logs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lib.places import home
from lib.text import fingerprint
from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolCall, ToolResult, Transcript, Unknown
from session.readers import codex_tools, lines, threads, tool_names
from session.readers.found import Found, in_files
from session.readers.values import PartialEvent, arguments, is_blank, moment, prose, string, table

_FAMILIES = ("session", "system", "user", "assistant", "tool", "subagent", "skill", "hook", "permission", "abort")
_BAD_EXIT = re.compile(r"with exit code (?!0>)-?\d+>\s*$")
"""A command that ran is a `success`, however it ended."""


def recognises(record: dict[str, Any]) -> bool:
    return record.get("type") in ("session.start", "session.resume", "user.message") and "data" in record


def files() -> Iterator[Path]:
    return home("COPILOT_HOME", "~/.copilot").glob("session-state/*/events.jsonl")


def sessions(paths: list[Path]) -> Iterator[Found]:
    for path in paths:
        yield from in_files("copilot", path, _session(path))


def _session(path: Path) -> str:
    if path.parent.parent.name == "session-state":
        return path.parent.name
    return string(table(next(lines.head(path), {}).get("data")).get("sessionId")) or path.stem


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript(
        "copilot", found.session, found.path, lambda: _events(found.path, found.session, unknown), unknown
    )


def _events(path: Path, session: str, unknown: Unknown) -> Iterator[Event]:
    at, cwd = float(int(path.stat().st_mtime)), ""
    questions: set[str] = set()
    for number, record in enumerate(lines.objects(lines.read(path))):
        kind, data = string(record.get("type")), table(record.get("data"))
        name, at = string(record.get("id")) or fingerprint(session, str(number)), moment(record.get("timestamp"), at)
        subagent = string(record.get("agentId")) or string(data.get("parentToolCallId"))
        if kind.partition(".")[0] not in _FAMILIES:
            unknown.add(("", number))
        elif kind in ("session.start", "session.resume", "session.context_changed"):
            context = table(data.get("context")) or data
            if cwd := string(context.get("cwd")) or cwd:
                yield Place(id=name, at=at, cwd=cwd, branch=string(context.get("branch")))
        for extra, (made, fields) in enumerate(_parts(kind, data, cwd, bool(subagent), questions)):
            if not is_blank(made, fields):
                yield made(id=name + "+" * extra, at=at, subagent=subagent, **fields)


def _parts(kind: str, data: dict[str, Any], cwd: str, delegated: bool, questions: set[str]) -> list[PartialEvent]:
    call, text = string(data.get("toolCallId")), string(data.get("content"))
    match kind:
        case "user.message" if not delegated and data.get("source") in (None, "user"):
            return [(Prompt, {"text": text.strip(), "mid_turn": data.get("delivery") == "steering"})]
        case "assistant.message":
            thought = string(data.get("reasoningText"))
            reply: PartialEvent = Reply, {"text": text, "model": string(data.get("model"))}
            return [(Thought, {"text": thought}), reply] if thought else [reply]
        case "tool.execution_start" if data.get("toolName") == "apply_patch":
            patch = codex_tools.direct("apply_patch", arguments(data.get("arguments")))
            return [(ToolCall, {"call": call, "name": name, "input": given}) for name, given in patch]
        case "tool.execution_start":
            fields = tool_names.shared(data.get("toolName"), data.get("arguments"), cwd)
            questions.update([call] if fields["name"] == "AskUserQuestion" else [])
            return [(ToolCall, {"call": call, **fields})]
        case "tool.execution_complete":
            result = data.get("result")
            text = prose(table(result).get("content") or result or table(data.get("error")).get("message"))
            failed = data.get("success") is False or bool(_BAD_EXIT.search(text[-100:]))
            answer = text.partition(": ")[2] if call in questions and not (failed or delegated) else ""
            return [
                (ToolResult, {"call": call, "text": text, "failed": failed}),
                (Prompt, {"text": answer, "mid_turn": True}),
            ]
    notices = {"subagent.started": threads.STARTED, "abort": threads.INTERRUPTED}
    return [(Notice, {"text": string(data.get("message")) if kind == "session.error" else notices.get(kind, "")})]
