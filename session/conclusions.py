"""Finds, with no model, what came of each turn and of a whole session."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from session.capture.own_traffic import REFERENCE
from session.events import CHANGES, Event, Prompt, Reply, ToolCall

SUBSTANTIAL = 200
"""A shorter reply, such as "Committed.", is rarely a conclusion."""
_ANNOUNCES = re.compile(r"(?:[:：]|\b(?:Let me|Now I'll) (?!know)[^\n]{0,150})\Z")


class Exchange(NamedTuple):
    """One turn: what was asked, and what came of it. The texts are whole, as they were written."""

    request: str
    outcome: str
    at: float
    edits: int
    calls: int
    taken_back: bool


def length(text: str) -> int:
    """Returns a text's length in UTF-8 bytes, since a Japanese or Chinese character says about as much as three."""
    return len(text.encode(errors="replace"))


def outcome(events: Iterable[Event]) -> Reply | None:
    """Returns the reply that says what came of one turn: its last substantial one, or else its last.

    A reply that more edits follow, or that ends in a colon or with "Let me…", only announces work. Others go first.
    """
    announcement = last = substantial = None
    for event in events:
        if event.subagent:
            continue
        if isinstance(event, Reply) and event.text.strip() and event.text != REFERENCE:
            if _ANNOUNCES.search(event.text[-200:].rstrip()):
                announcement = event
                continue
            last = event
            substantial = event if length(event.text) >= SUBSTANTIAL else substantial
        elif isinstance(event, ToolCall) and event.name in CHANGES:
            substantial = None
    return substantial or last or announcement


def exchange(events: Sequence[Event]) -> Exchange:
    """Describes one turn, which has at least one event."""
    prompt = next((event for event in events if isinstance(event, Prompt)), None)
    calls = [event.name for event in events if isinstance(event, ToolCall)]
    taken_back = (prompt or events[-1]).taken_back
    reply = outcome(event for event in events if taken_back or not event.taken_back)
    return Exchange(
        request=prompt.text if prompt else "",
        outcome=reply.text if reply else "",
        at=(prompt or events[0]).at,
        edits=sum(name in CHANGES for name in calls),
        calls=len(calls),
        taken_back=taken_back,
    )


def exchanges(events: Iterable[Event]) -> Iterator[Exchange]:
    """Describes each turn of a session."""
    turn: list[Event] = []
    for event in events:
        if isinstance(event, Prompt) and not event.mid_turn and turn:
            yield exchange(turn)
            turn = []
        if turn or isinstance(event, Prompt | Reply | ToolCall):
            turn.append(event)
    if turn:
        yield exchange(turn)


def main_exchange(turns: Iterable[Exchange]) -> Exchange | None:
    """Returns the turn that did the session's main work: of those with a substantial outcome, the one with most edits.

    Ties go to the one with most calls, then to the latest. A turn that was taken back is never chosen.
    """
    answered = [turn for turn in turns if turn.outcome and not turn.taken_back]
    return max(
        reversed(answered), key=lambda turn: (length(turn.outcome) >= SUBSTANTIAL, turn.edits, turn.calls), default=None
    )


def conclusion(turns: Iterable[Exchange]) -> str:
    """Returns the reply that best says what came of a session, or "" if there is none."""
    main = main_exchange(turns)
    return main.outcome if main else ""
