"""Groups events into redacted turns, and drops the refused ones with the background work that they began."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from lib.privacy.gate import Gate
from session.capture import own_traffic
from session.capture.scrubbing import Redacted, Scrubber, bounded
from session.events import Event, Notice, Place, Prompt, Reply, Thought, ToolCall, ToolResult, Transcript, Turn
from session.readers.threads import task_origin

TOOL_TEXT = 4000
"""Characters kept of a tool's result, and of each string in its input."""
_FULL_SIZE_EVENTS = 4000
_SHORT_TOOL_TEXT = 200
"""The bound after a turn's first _FULL_SIZE_EVENTS events, since a turn is held in memory."""


def read(
    transcript: Transcript, gate: Gate, limit: int = TOOL_TEXT, is_allowed: Callable[[Turn], bool] = bool
) -> Iterator[Turn]:
    """Yields the turns that pass the gate. Each opens with its Place, so that it needs no earlier turn."""
    dropped: set[str] = set()
    # Dictation is followed through dropped turns too: a pause may end between the skill's question and the answer.
    for number, turn in enumerate(own_traffic.replaced(_grouped(transcript.events(), limit))):
        if number == 0 and _is_own_call(turn):
            return
        turn = _without_background_work(turn, dropped) if dropped else turn
        if turn.events and gate.admits_turn(turn.id, (event.at for event in turn.events)) and is_allowed(turn):
            yield turn
        else:
            dropped.update(event.call for event in turn.events if isinstance(event, ToolCall))
            dropped.update(event.subagent for event in turn.events if event.subagent)


def _grouped(events: Iterable[Event], limit: int) -> Iterator[tuple[Turn, dict[str, str]]]:
    """Yields redacted and clipped turns, each with the purposes of its calls to us.

    The purposes are noted first, since redaction or clipping could hide them.
    """
    called: dict[str, str] = {}
    noted = _noting_purposes(events, called)
    turn = Turn("", [])
    purposes: dict[str, str] = {}
    for event, place, moved in _placed(noted if isinstance(events, Redacted) else Scrubber().events(noted)):
        opens = not turn.id or (isinstance(event, Prompt) and not event.mid_turn)
        if opens:
            if _has_substance(turn):
                yield turn, purposes
            turn, purposes = Turn(event.id, []), {}
        if place and (opens or moved):
            turn.events.append(replace(place, id=f"{event.id}@", at=event.at))
        if isinstance(event, ToolCall) and (purpose := called.get(event.call)):
            purposes[event.call] = purpose
        is_full_size = len(turn.events) < _FULL_SIZE_EVENTS
        turn.events.append(bounded(event, limit if is_full_size else _SHORT_TOOL_TEXT))
    if _has_substance(turn):
        yield turn, purposes


def _noting_purposes(events: Iterable[Event], purposes: dict[str, str]) -> Iterator[Event]:
    for event in events:
        if isinstance(event, ToolCall) and (purpose := own_traffic.purpose(event)):
            purposes[event.call] = purpose
        yield event


def _placed(events: Iterable[Event]) -> Iterator[tuple[Event, Place | None, bool]]:
    """Yields each event with its place and whether that is new. Lines that a resumed session repeats are skipped."""
    seen: set[int] = set()
    place, moved = None, False
    for event in events:
        if isinstance(event, Place):
            place, moved = event, True
        elif (key := hash(event.id)) not in seen:
            seen.add(key)
            yield event, place, moved
            moved = False


def _is_own_call(turn: Turn) -> bool:
    prompt = next((event.text for event in turn.events if isinstance(event, Prompt)), "")
    if not prompt.startswith("["):
        return False
    from lib.model.call import OWN_CALL_MARK  # its package is slow to import, and few prompts come this far

    return prompt.startswith(OWN_CALL_MARK)


def _has_substance(turn: Turn) -> bool:
    return any(isinstance(event, Prompt | Reply | ToolCall) and not event.subagent for event in turn.events)


def _without_background_work(turn: Turn, dropped: set[str]) -> Turn:
    """Leaves out background work that a dropped turn began, and what the agent then says and does about it."""
    kept: list[Event] = []
    muted: tuple[type[Event], ...] = ()
    for event in turn.events:
        stems = _stems_from(event, dropped)
        if isinstance(event, Prompt):
            muted = ()
        elif stems and not event.subagent and not muted:
            # An idle agent wakes for this alone. A busy one goes on with its own work, and only its words go.
            idle = isinstance(next((e for e in reversed(kept) if not e.subagent), None), Reply)
            muted = (Reply, Thought, ToolCall) if idle and isinstance(event, Notice) else (Reply, Thought)
        if not stems and (event.subagent or not isinstance(event, muted)):
            kept.append(event)
        elif isinstance(event, ToolCall):
            dropped.add(event.call)
    return Turn(turn.id, kept)


def _stems_from(event: Event, dropped: set[str]) -> bool:
    if event.subagent in dropped:
        return True
    if isinstance(event, ToolCall):  # it asks for a task's output
        return any(isinstance(value, str) and value in dropped for value in event.input.values())
    if isinstance(event, ToolResult):
        return event.call in dropped
    return isinstance(event, Notice) and task_origin(event.text) in dropped
