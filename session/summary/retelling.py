"""A turn as the summary model reads it: all that was said, and a line or two for each thing that was done."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from lib.text import clip, clip_middle, one_line
from session import shell
from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult, plan_of
from session.readers.threads import STARTED, task_origin
from session.readers.wrappers import NO_REQUEST

_TO_DO = ("TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "update_plan", "update_todo_list")
_ROUTINE = (*_TO_DO, "manage_todo_list", "EnterPlanMode", "ToolSearch", "Glob", "Grep", "LS", "write_stdin")
_DELEGATING = ("Task", "Agent", "TaskOutput", "task", "wait", "wait_agent", "spawn_subagent", "runSubagent")
_WEB = re.compile(r"(?i)web_?(fetch|search)|fetch_?(webpage|url)|__fetch$")
_NOT_FINDINGS = re.compile(
    r"^(Links: \[|agentId: |REMINDER: You MUST|\[Tool: \w+\] |--- RESULT ---).*|<usage>(?s:.*?)</usage>"
    r"|^<(retrieval_status|task_id|task_type)>.*|^<status>(running|completed)</status>$|^</?output>$",
    re.MULTILINE,
)
_CLIENT_NOTE = "Shell cwd was reset to "
_BLANK_LINES = re.compile(r"\n\s*\n")
_SHORT_OUTPUT_LINES = 6
_REPORT_CHARACTERS = 3000
_WEB_CHARACTERS = 1500


class Line(NamedTuple):
    text: str
    is_essential: bool = False
    """Whether it stays when a turn must be shortened."""


def lines(events: list[Event], cwd: str, plans: set[str] | None = None) -> Iterator[Line]:
    """Yields the lines for a turn's events. Paths are relative to `cwd`.

    `plans` holds the paragraphs of the plans that were shown already, and gains this turn's.
    """
    calls = {event.call: event for event in events if isinstance(event, ToolCall)}
    reports = {event.subagent: event for event in events if isinstance(event, Reply) and event.subagent}
    plans = set() if plans is None else plans
    last = ""
    for event in events:
        for line in _told(event, cwd, calls, reports, set() if event.taken_back else plans):
            text = _BLANK_LINES.sub("\n", line.text).strip()
            if text != last and event.taken_back:
                yield Line(f"[taken back] {clip(one_line(text), 300)}", isinstance(event, Prompt))
            elif text != last:
                yield Line(text, line.is_essential)
            last = text


def _told(
    event: Event, cwd: str, calls: dict[str, ToolCall], reports: dict[str, Reply], plans: set[str]
) -> Iterator[Line]:
    who = "subagent" if event.subagent else "agent"
    match event:
        case Prompt(is_plan=True):
            yield Line(f"[user approved this plan] {_unseen(event.text, plans)}", True)
        case Prompt():
            yield Line(f"[user] {event.text}", True)
        case Reply() if not event.subagent and event.text.strip():
            yield Line(f"[agent] {event.text}", True)
        case Reply() if event is reports.get(event.subagent):
            yield Line(f"[subagent] {clip_middle(event.text, _REPORT_CHARACTERS)}", True)
        case Notice() if task_origin(event.text) and "\n" in event.text:
            yield from _report(event.text, reports)
        case Notice() if event.text not in (STARTED, NO_REQUEST):
            yield Line(f"[client] {clip(one_line(event.text), 300)}")
        case ToolCall() if plan := plan_of(event):
            yield Line(f"[{who} proposed this plan] {clip_middle(_unseen(plan.text, plans), _REPORT_CHARACTERS)}", True)
        case ToolCall() if _is_worth_telling(event):
            yield Line(f"[{who} tool] {_call(event, cwd)}", event.name == "AskUserQuestion")
        case ToolResult() if not (call := calls.get(event.call)) or _is_worth_telling(call):
            yield from _returned(event, call, reports)


def _returned(result: ToolResult, call: ToolCall | None, reports: dict[str, Reply]) -> Iterator[Line]:
    name = call.name if call and not (result.failed or result.refused or result.subagent) else ""
    if name in _DELEGATING:
        yield from _report(result.text, reports)
    elif _WEB.search(name) and (found := _NOT_FINDINGS.sub("", result.text).strip()):
        yield Line(f"[web] {clip(found, _WEB_CHARACTERS)}")
    else:
        yield from _result(result, shell.command_of(call))


def _unseen(plan: str, seen: set[str]) -> str:
    """Returns a new plan whole. Of one that mostly repeats an earlier plan, returns the heading and what is new."""
    heading, *paragraphs = _BLANK_LINES.split(plan)
    changes = [paragraph for paragraph in paragraphs if paragraph not in seen]
    is_revised = heading in seen and len(changes) <= len(paragraphs) / 2
    seen.update([heading, *paragraphs])
    if not is_revised:
        return plan
    return "\n".join([heading, "(what differs from the plan above)" if changes else "(as above)", *changes])


def _report(text: str, reports: dict[str, Reply]) -> Iterator[Line]:
    """Yields a subagent's report as the agent received it, unless the subagent's own file gave it."""
    text = _NOT_FINDINGS.sub("", text).strip()
    is_known = any(reply.text.strip()[:200] in text for reply in reports.values())
    if text and not is_known and not text.startswith("Async agent launched"):
        yield Line(f"[subagent] {clip_middle(text, _REPORT_CHARACTERS)}", True)


def _is_worth_telling(call: ToolCall) -> bool:
    """Whether the model sees this call. A subagent's reads are left out, since its report covers them."""
    looks = call.name == "Read" or shell.only_looks(shell.command_of(call))
    return call.name not in _ROUTINE and not (call.subagent and looks)


def _call(call: ToolCall, cwd: str) -> str:
    given = call.input
    if call.name == "Bash":
        return f"$ {clip_middle(shell.command_of(call), 600)}"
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
    output = [line for line in output if not line.startswith(_CLIENT_NOTE)]
    errors = shell.error_lines(result.text)
    panic = None if shell.only_looks(command) else shell.panic(result.text)
    if panic:  # what follows it is a stack
        label, kept = (
            "tool failed" if result.failed else "tool output",
            [*errors[:1], *panic[0].split("\n"), *errors[-1:]],
        )
        kept = [line.strip() for line in kept]
    elif result.failed:
        label, kept = "tool failed", [*errors[:2], *errors[-2:], *output[-4:]]
    elif shell.only_looks(command):
        return
    else:
        # A short output is often a table of measurements.
        figures = [line for line in output if any(map(str.isdigit, line))] if len(output) <= _SHORT_OUTPUT_LINES else []
        label, kept = "tool output", errors[-2:] + ([] if shell.shows_files(command) else figures + output[-2:])
    for line in dict.fromkeys(line for line in output if line in kept) or [""] * result.failed:
        yield Line(f"[{label}] {clip(line, 300)}", result.failed and not result.subagent)
