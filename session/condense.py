"""Fits any number of turns into a bounded number of model calls."""

import json
import re
from collections.abc import Iterator
from datetime import tzinfo
from typing import NamedTuple

from lib import clock
from lib.model import tokens
from lib.text import clip, clip_middle, one_line
from session.events import Event, Notice, Prompt, Reply, ToolCall, ToolResult, Turn
from session.outline import error_lines

MAX_CALLS = 8
_LEAST_TOKENS = 60
_SHOWS_FILES = re.compile(r"(?:^|&&|[;\n])\s*(?:cat|sed|nl|head|tail|env|printenv|git (?:diff|show))\b")


class Piece(NamedTuple):
    """A turn, or what is new of one, as the model may read it."""

    turn: str
    events: int
    start: float
    end: float
    text: str
    brief: str
    """Without the tool calls."""
    shortened: bool = False


def _call(event: ToolCall) -> str:
    given = event.input
    if event.name == "Bash":
        return f"$ {clip_middle(str(given.get('command', '')), 600)}"
    if path := given.get("file_path"):
        change = given.get("new_string") if event.name == "Edit" else None
        return f"{event.name} {path}" + (f": {clip(one_line(str(change)), 200)}" if change else "")
    return f"{event.name} {clip(json.dumps(given, ensure_ascii=False), 240)}"


def _outcome(command: str, output: str) -> list[str]:
    """Error lines and the last two, where a command gives its result: tests passed, a time, a total."""
    last = [] if _SHOWS_FILES.search(command) else output[-2000:].strip().splitlines()[-2:]
    lines = dict.fromkeys([*error_lines(output)[-2:], *(line.strip() for line in last)])
    return [clip(line, 200) for line in lines if line]


def _lines(events: list[Event]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it belongs in the brief form too."""
    commands = {
        event.call: str(event.input.get("command", ""))
        for event in events
        if isinstance(event, ToolCall) and event.name == "Bash"
    }
    for event in events:
        who = "subagent" if event.subagent else "agent"
        if isinstance(event, Prompt):
            yield f"[user] {event.text}", True
        elif isinstance(event, Reply):
            yield f"[{who}] {clip_middle(event.text, 3000) if event.subagent else event.text}", not event.subagent
        elif isinstance(event, Notice):
            yield f"[client] {clip(one_line(event.text), 300)}", False
        elif isinstance(event, ToolCall):
            yield f"[{who} tool] {_call(event)}", False
        elif isinstance(event, ToolResult) and event.failed:
            yield f"[tool failed] {clip_middle(event.text, 900)}", True
        elif isinstance(event, ToolResult) and event.call in commands:
            yield from ((f"[tool output] {line}", False) for line in _outcome(commands[event.call], event.text))


def piece(turn: Turn, covered: int, zone: tzinfo) -> Piece | None:
    """The turn after its first `covered` events; None if nothing was said or done there."""
    events = turn.events[covered:]
    times = [event.at for event in events if isinstance(event, Prompt | Reply | ToolCall | ToolResult)]
    if not times or not (lines := list(_lines(events))):
        return None
    head = f"--- {clock.local(min(times), zone):%a %Y-%m-%d %H:%M}{' (the last turn, continued)' if covered else ''}"
    text = "\n".join([head, *(line for line, _ in lines)])
    brief = "\n".join([head, *(line for line, is_brief in lines if is_brief)])
    return Piece(turn.id, len(turn.events), min(times), max(times), text, brief)


def _within(one: Piece, budget: int) -> Piece:
    if tokens(one.text) <= budget:
        return one
    text = one.brief
    while tokens(text) > budget and len(text) > _LEAST_TOKENS:
        shorter = clip_middle(one.brief, max(0, len(text) * budget // tokens(text) - 40))
        text = shorter if len(shorter) < len(text) else text[: len(text) // 2]
    return one._replace(text=text, shortened=True)


def _pack(pieces: list[Piece], budget: int, zone: tzinfo | None) -> list[list[Piece]]:
    """With a zone, each day starts a segment of its own."""
    groups: list[list[Piece]] = []
    used = 0
    for one in pieces:
        size = tokens(one.text)
        if (
            not groups
            or used + size > budget
            or (zone and clock.day(one.start, zone) != clock.day(groups[-1][0].start, zone))
        ):
            groups.append([])
            used = 0
        groups[-1].append(one)
        used += size
    return groups


def plan(pieces: list[Piece], budget: int, zone: tzinfo, calls: int = MAX_CALLS) -> list[list[Piece]]:
    """At most `calls` groups of whole turns, each within `budget` tokens. The longest turns give way first."""
    share = budget
    while True:
        fitted = [_within(one, share) for one in pieces]
        for by_day in (zone, None):
            if len(groups := _pack(fitted, budget, by_day)) <= calls:
                return groups
        if share <= _LEAST_TOKENS:
            return _thinned(fitted, budget, calls)
        share = max(_LEAST_TOKENS, share * 2 // 3)


def _thinned(pieces: list[Piece], budget: int, calls: int) -> list[list[Piece]]:
    """More turns than even their openings fit: each call reads an even sample of its share, the last turn included."""
    size = -(-len(pieces) // calls)
    groups = [pieces[at : at + size] for at in range(0, len(pieces), size)]
    step = -(-size // max(1, budget // (2 * _LEAST_TOKENS)))
    return [
        [
            one if (len(group) - 1 - at) % step == 0 else one._replace(text="", shortened=True)
            for at, one in enumerate(group)
        ]
        for group in groups
    ]
