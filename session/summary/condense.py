"""Fits any number of turns into a bounded number of model calls."""

from datetime import tzinfo
from typing import NamedTuple

from lib.dates import clock
from lib.model import tokens
from lib.text import clip_middle
from session.events import Place, Prompt, Reply, ToolCall, ToolResult, Turn
from session.summary import retelling

MAX_CALLS = 8
_LEAST_TOKENS = 60


class Piece(NamedTuple):
    """A turn, or what is new of one, as the model may read it."""

    turn: str
    events: int
    """How many events the turn has so far."""
    start: float
    end: float
    text: str
    brief: str
    """Only its essential lines."""
    shortened: bool = False
    taken_back: bool = False


def piece(turn: Turn, covered: int, zone: tzinfo, plans: set[str] | None = None) -> Piece | None:
    """Returns the turn after its first `covered` events; None if nothing was said or done there.

    `plans` collects the paragraphs of the plans that the model is shown, so that a later turn does not repeat them.
    """
    events = turn.events[covered:]
    times = [event.at for event in events if isinstance(event, Prompt | Reply | ToolCall | ToolResult)]
    cwd = next((event.cwd for event in turn.events if isinstance(event, Place)), "")
    if not times or not (lines := list(retelling.lines(events, cwd, plans))):
        return None
    head = f"--- {clock.local(min(times), zone):%a %Y-%m-%d %H:%M}{' (the last turn, continued)' if covered else ''}"
    head += " (taken back)" * turn.taken_back
    text = "\n".join([head, *(line.text for line in lines)])
    brief = "\n".join([head, *dict.fromkeys(line.text for line in lines if line.is_essential)])
    return Piece(turn.id, len(turn.events), min(times), max(times), text, brief, taken_back=turn.taken_back)


def _within(one: Piece, budget: int) -> Piece:
    if tokens(one.text) <= budget:
        return one
    text = one.brief
    while tokens(text) > budget and len(text) > _LEAST_TOKENS:
        shorter = clip_middle(one.brief, max(0, len(text) * budget // tokens(text) - 40))
        text = shorter if len(shorter) < len(text) else text[: len(text) // 2]
    return one._replace(text=text, shortened=True)


def _pack(pieces: list[Piece], budget: int, zone: tzinfo | None) -> list[list[Piece]]:
    """Groups pieces in order, each group within `budget`. With a zone, each day starts a segment of its own."""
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
    """Splits turns into at most `calls` groups of `budget` tokens. The longest turns are shortened first."""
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
    """Keeps an even sample of each group's turns, and its last. Used when not even every turn's opening fits."""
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
