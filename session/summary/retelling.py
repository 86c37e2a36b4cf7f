"""A turn as the summary model reads it: all that was said, and a line or two for each thing that was done."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from lib.text import clip, clip_middle, one_line
from session import shell
from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult
from session.readers.threads import STARTED

_ROUTINE = ("TodoWrite", "TodoRead", "TaskUpdate", "update_plan", "ToolSearch", "Glob", "Grep", "LS", "write_stdin")
_SHORT_OUTPUT_LINES = 6
_REPORT_CHARACTERS = 3000


class Line(NamedTuple):
    text: str
    is_essential: bool = False
    """Whether it stays when a turn must be shortened."""


def lines(events: list[Event], cwd: str) -> Iterator[Line]:
    """Yields the lines for a turn's events. Paths are relative to `cwd`."""
    calls = {event.call: event for event in events if isinstance(event, ToolCall)}
    reports = {event.subagent: event for event in events if isinstance(event, Reply)}
    for event in events:
        who = "subagent" if event.subagent else "agent"
        match event:
            case Prompt():
                yield Line(f"[user] {event.text}", True)
            case Reply() if not event.subagent:
                yield Line(f"[agent] {event.text}", True)
            case Reply() if event is reports[event.subagent]:
                yield Line(f"[subagent] {clip_middle(event.text, _REPORT_CHARACTERS)}", True)
            case Notice() if event.text != STARTED:
                yield Line(f"[client] {clip(one_line(event.text), 300)}")
            case ToolCall() if _is_worth_telling(event):
                yield Line(f"[{who} tool] {_call(event, cwd)}", event.name in ("AskUserQuestion", "ExitPlanMode"))
            case ToolResult() if event.call not in calls or _is_worth_telling(calls[event.call]):
                yield from _result(event, shell.command_of(calls.get(event.call)))


def _is_worth_telling(call: ToolCall) -> bool:
    """Whether the model sees this call. A subagent's reads are left out, since its report covers them."""
    looks = call.name == "Read" or shell.only_looks(shell.command_of(call))
    return call.name not in _ROUTINE and not (call.subagent and looks)


def _call(call: ToolCall, cwd: str) -> str:
    given = call.input
    if call.name == "Bash":
        return f"$ {clip_middle(shell.command_of(call), 600)}"
    if plan := given.get("plan"):
        return f"{call.name} {clip_middle(str(plan), _REPORT_CHARACTERS)}"
    if path := str(given.get("file_path") or "").removeprefix(f"{cwd}/" if cwd else ""):
        change = given.get("new_string") if call.name == "Edit" else None
        return f"{call.name} {path}" + (f": {clip(one_line(str(change)), 200)}" if change else "")
    # A question's options are the alternatives that the person turned down.
    return f"{call.name} {clip(json.dumps(given, ensure_ascii=False), 1200 if call.name == 'AskUserQuestion' else 240)}"


def _result(result: ToolResult, command: str) -> Iterator[Line]:
    """Yields errors, and the end of a command's output, where it gives its result: tests passed, a time, a total."""
    if result.refused:
        yield Line("[tool refused by the user]", True)
        return
    if not (result.failed or command):
        return
    output = [line for line in map(str.strip, result.text.splitlines()) if any(map(str.isalnum, line))]
    errors = shell.error_lines(result.text)
    if result.failed:
        label, kept = "tool failed", [*errors[:2], *errors[-2:], *output[-4:]]
    elif shell.only_looks(command):
        return
    else:
        # A short output is often a table of measurements.
        figures = [line for line in output if any(map(str.isdigit, line))] if len(output) <= _SHORT_OUTPUT_LINES else []
        label, kept = "tool output", errors[-2:] + ([] if shell.shows_files(command) else figures + output[-2:])
    for line in dict.fromkeys(line for line in output if line in kept) or [""] * result.failed:
        yield Line(f"[{label}] {clip(line, 300)}", result.failed and not result.subagent)
