"""A session's transcript. `at`, an offset, opens the page of that message, and `q` marks words in it."""

import json
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup, escape
from starlette.responses import Response

from lib.privacy.stored import without_secrets
from lib.text import clip_middle, one_line
from recall.why import edits
from serve.console import highlighting, prose
from serve.console.pages.reading import find
from serve.console.visit import Missing, Visit
from session.capture import gate, snapshot
from session.drilldown.listings import main_argument
from session.events import CHANGES, Event, Notice, Prompt, Reply, ToolCall, ToolResult
from session.messages import numbered, width

_MESSAGES = 100
_LONGEST_MESSAGE = 50_000
_DIFF_TAGS = {"+": "ins", "-": "del"}


class ShownMessage(NamedTuple):
    role: str
    label: str
    html: Markup
    event: Event
    is_found: bool
    anchor: Markup
    """The attributes that make the whole message the anchor, if it was found and none of its words is."""


def _is_conversation(event: Event) -> bool:
    return isinstance(event, Prompt | Reply) and not event.subagent


def _diff(call: ToolCall) -> Iterator[str]:
    for _, old, new in edits.changes(call) if call.name in CHANGES else ():
        before, after = (clip_middle(text, _LONGEST_MESSAGE).splitlines() for text in (old, new))
        for line in islice(unified_diff(before, after, lineterm=""), 3, None):  # without the header
            yield "…" if line.startswith("@@") else line


def _diff_line(line: str) -> Markup:
    return Markup("<{0}>{1}</{0}>").format(tag, line) if (tag := _DIFF_TAGS.get(line[:1])) else escape(line)


def _input(call: ToolCall) -> Markup:
    """Returns an edit as a diff, and any other call's arguments one below the other."""
    if lines := list(_diff(call)):
        return Markup("\n").join(map(_diff_line, lines))
    given = (
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)}"
        for name, value in call.input.items()
    )
    return escape(clip_middle("\n".join(given), _LONGEST_MESSAGE))


def _rendered(event: Event, is_found: bool) -> tuple[str, str, Markup]:
    """Returns an event's role, label and HTML. A message that was found is never shortened."""
    if isinstance(event, ToolCall):
        argument = one_line(str(event.input.get(main_argument(event.input), "")))
        return "tool", f"{event.name} {argument[:120]}", _input(event)
    assert isinstance(event, Prompt | Reply | ToolResult | Notice)
    text = event.text if is_found else clip_middle(event.text, _LONGEST_MESSAGE)
    match event:
        case Prompt():
            return "prompt", "You", escape(text)
        case Reply():
            return "reply", "Subagent" if event.subagent else "Agent", prose.render(text, "")
        case ToolResult():
            return "tool", "Declined" if event.refused else "Failure" if event.failed else "Result", escape(text)
    return "tool", "Notice", escape(text)


def _shown(event: Event, is_found: bool, query: str) -> ShownMessage:
    role, label, html = _rendered(event, is_found)
    html = highlighting.in_html(html, query) if is_found else html
    needs_anchor = is_found and f"<mark{highlighting.ANCHOR}>" not in html
    return ShownMessage(role, label, html, event, is_found, highlighting.ANCHOR if needs_anchor else Markup())


def _messages(events: Iterable[Event], at: int) -> tuple[list[Event], Event | None]:
    """Returns the events that are messages, and the one that holds the offset `at`."""
    said = [(offset, event) for offset, event in numbered(events) if width(event)]
    found = next((event for offset, event in said if offset <= at < offset + width(event)), None)
    return [event for _, event in said], found


def transcript(visit: Visit) -> Response:
    visible = visit.memory.visible
    episode = visible.get(find(visit, visit["id"]).id)
    if not episode or (data := visible.snapshot(episode)) is None:
        raise Missing("No transcript is kept of this; its own page has all that was recorded.")
    said, found = _messages(gate.shown(visit.memory, snapshot.load(data), episode.id).events(), visit.number("at", -1))
    with_tools = visit["tools"] != "0" and bool(visit["tools"] or (found and not _is_conversation(found)))
    said = [event for event in said if with_tools or event is found or _is_conversation(event)]
    place = next((place for place, event in enumerate(said) if event is found), 0)
    page = visit.paged(_MESSAGES, lambda skip, _: said[skip:], default=place // _MESSAGES + 1)
    return visit.show(
        "transcript",
        episode=without_secrets(episode),
        type=episode.kind,
        page=page,
        messages=[_shown(event, event is found, visit["q"]) for event in page.rows],
        with_tools=with_tools,
    )
