"""Prints a session's messages as Markdown or JSON."""

import json
from collections.abc import Iterable, Iterator
from enum import StrEnum

from lib import markdown
from lib.errors import Problem
from lib.output import print_json
from lib.text import clip_middle
from session.capture.scrubbing import strings
from session.drilldown.listings import main_argument
from session.drilldown.messages import Message, MessageSelector
from session.drilldown.overview import local_time
from session.events import Event, Notice, Prompt, Thought, ToolCall, ToolResult

_LONG_VALUE, _LONG_ERROR = 700, 2000


class ExtractFormat(StrEnum):
    md = "md"
    markdown = "markdown"
    csv = "csv"
    json = "json"


def messages(selector: MessageSelector, found: list[Message], header: str, form: ExtractFormat, compress: bool) -> None:
    if form == ExtractFormat.json:
        print_json(selector.records(found))
    elif found:
        print(f"{header}\n\n" * bool(header) + "\n".join(render(found, compress=compress)))
    if not found:
        raise Problem("Nothing in this session matches; `meta` and `list-tools` show what it holds.")


def render(chosen: Iterable[Message], *, compress: bool, results: bool = True) -> Iterator[str]:
    """Yields each message as Markdown. Without `results`, a tool's result is shown only if it failed."""
    for message in chosen:
        shown = [e for e in message if results or not isinstance(e, ToolResult) or e.failed]
        if blocks := [_block(event, compress) for event in shown]:
            first = message[0]
            role = "user" if isinstance(first, Prompt | ToolResult) else "assistant"
            role = ("system" if isinstance(first, Notice) else role) + " (subagent)" * bool(first.subagent)
            yield "\n\n".join([f"## {role} — {local_time(first.at)}", *blocks]) + "\n"


def _block(event: Event, compress: bool) -> str:
    if isinstance(event, ToolCall):
        name, main = markdown.inline(event.name), main_argument(event.input)
        given = strings(event.input, lambda text: clip_middle(text, _LONG_VALUE)) if compress else event.input
        value, rest = str(given.get(main, "")), {key: item for key, item in given.items() if key != main}
        parts = (
            [f"{name}:", markdown.fenced(value)] if "\n" in value else [f"{name}: [{value}]" if main else f"{name}:"]
        )
        if not main or (rest and not compress):
            parts.append(markdown.fenced(json.dumps(rest, ensure_ascii=False, indent=2), "json"))
        return "\n\n".join(parts)
    if isinstance(event, ToolResult):
        text = clip_middle(event.text, _LONG_ERROR if event.failed else _LONG_VALUE) if compress else event.text
        return f"{'Error' if event.failed else 'Result'}:\n\n{markdown.fenced(text)}"
    return markdown.fenced(getattr(event, "text", ""), "thinking" if isinstance(event, Thought) else "")
