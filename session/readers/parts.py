"""Converts the two common forms of a message's content, Anthropic's blocks and Gemini's parts, to events."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from session.events import Event, Prompt, Reply, Thought, ToolCall, ToolResult
from session.readers import tool_names, wrappers
from session.readers.values import PartialEvent, is_blank, prose, string, table, tables

_BAD_EXIT = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_BEFORE_OUTPUT = re.compile(
    r"\A(?:Command: .*?\nDirectory: [^\n]*\n)?Output: (?:\(empty\)$)?", re.DOTALL | re.MULTILINE
)
_SAYS_NOTHING = re.compile(r"(?:Error|Exit Code|Signal): (?:\(none\)|0)|(?:Background PIDs|Process Group PGID): .*")
_LINES_AFTER_OUTPUT = 5
_CANCELLED = re.compile(r"\[Operation Cancelled\]|(Command|Tool call) (was )?cancelled by user", re.IGNORECASE)


def completed(parts: Iterable[PartialEvent], name: str, at: float, **common: Any) -> Iterator[Event]:
    """Gives a message's events their ids and time, and drops the blank ones. `common` sets further fields of each.

    The first part has the message's id, `name`. The others are numbered by their position, blank ones included.
    """
    for number, (kind, fields) in enumerate(parts):
        if not is_blank(kind, fields):
            yield kind(id=f"{name}:{number}" if number else name, at=at, **common, **fields)


def prompt(text: str, *, mid_turn: bool = False) -> PartialEvent:
    """Returns the person's request in a user's message. It is blank if a client wrote all of the text."""
    request = wrappers.request(text)
    return Prompt, {"text": request.text, "is_plan": request.is_plan, "mid_turn": mid_turn}


def call(call_id: object, name: object, given: object, cwd: str) -> PartialEvent:
    return ToolCall, {"call": string(call_id), **tool_names.shared(name, given, cwd)}


def result(call_id: object, text: str, *, failed: bool = False, refused: bool = False) -> PartialEvent:
    return ToolResult, {"call": string(call_id), "text": text, "failed": failed and not refused, "refused": refused}


def shell(call_id: str, command: object, output: str, exit_code: object) -> list[PartialEvent]:
    """Converts a command that the person ran themselves, with `!`."""
    ran = call(call_id, "bash", {"command": string(command)}, "")
    return [(Prompt, {"text": f"!{string(command)}"}), ran, result(call_id, output, failed=bool(exit_code))]


def anthropic(content: object, cwd: str = "", model: str = "") -> Iterator[PartialEvent]:
    """Converts an assistant's content, which is a string or a list of blocks. Some clients rename a block's type."""
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else tables(content):
        match block.get("type"):
            case "text":
                yield Reply, {"text": string(block.get("text")), "model": model}
            case "thinking" | "think" | "reasoning":
                yield Thought, {"text": string(block.get("thinking") or block.get("think") or block.get("text"))}
            case "tool_use" | "toolCall":
                yield call(block.get("id"), block.get("name"), block.get("input") or block.get("arguments"), cwd)
            case "tool_result":
                yield result(block.get("tool_use_id"), prose(block.get("content")), failed=bool(block.get("is_error")))


def gemini(content: object, cwd: str = "", model: str = "") -> Iterator[PartialEvent]:
    """Converts a model's content or a tool's response, which is a string or a list of parts."""
    for part in [{"text": content}] if isinstance(content, str) else tables(content):
        if asked := table(part.get("functionCall")):
            yield call(asked.get("id"), asked.get("name"), asked.get("args"), cwd)
        elif answer := table(part.get("functionResponse")):
            yield _function_response(answer)
        elif part.get("thought"):
            yield Thought, {"text": string(part.get("text"))}
        elif "text" in part:
            yield Reply, {"text": string(part["text"]), "model": model}


def _function_response(answer: dict[str, Any]) -> PartialEvent:
    """A command that ran counts as a success however it ended, so its exit code is read from the output."""
    response = table(answer.get("response"))
    text = prose(response.get("error") or response.get("output") or response.get("content"))
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    failed = bool(response.get("error"))
    if answer.get("name") == "run_shell_command":
        text, failed = _output(text), failed or bool(_BAD_EXIT.search(text[-300:]))
    return result(answer.get("id"), text, failed=failed, refused=bool(_CANCELLED.match(text)))


def _output(report: str) -> str:
    """Returns what a command printed, and how it failed if it did. The report's other fields would hide its errors."""
    start, *last = _BEFORE_OUTPUT.sub("", report).rsplit("\n", _LINES_AFTER_OUTPUT)
    return "\n".join([start, *(line for line in last if not _SAYS_NOTHING.fullmatch(line))]).strip("\n")
