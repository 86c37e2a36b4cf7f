"""What is worth finding in a session's snapshot. Thinking and successful tools' output are bulk, and left out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from lib.errors import BadInput
from lib.privacy.gate import Gate
from lib.text import clean, clip_middle
from recall.search import error_lines, passages, tables
from recall.search.tables import Fate, Part, Passage, Role
from session import conclusions, messages
from session.capture import snapshot, turns
from session.events import CHANGES, Event, Notice, Prompt, Reply, ToolCall, ToolResult, Turn, plan_of

_OPEN = Gate(frozenset(), frozenset(), ())
"""Pauses were applied where the session ran; this machine's have no bearing on it."""
_TOOL_CHARACTERS = 4000
_READS_FILES = ("Read", "Grep", "Glob")
_ASKS_TO_UNDO = re.compile(
    r"(?i)(?:^|[.,!?;-]\s+|\b(?:please|pls|let['’]?s|just|can (?:you|we)|should|ok|no|then|and) )"
    r"(?:revert|undo|roll ?back|(?:roll|back|change|put) (?:it|that|this|them) (?:back|out))\b(?! (?:button|command))"
    r"|(?:戻して|取り消して|リバートして|revert ?して)(?![いもる])|元に戻そう"
    r"|(?<![要别])(?:撤[销銷回]|回滚|还原)(?:掉|吧|这|刚|一下)|改回"
)
_REQUEST_CHARACTERS = 400
"""A request to undo comes at the start of a prompt. Further on, it is more likely a step of a plan."""


def read(data: bytes) -> dict[int, Passage]:
    """Returns a snapshot's passages by their ids within the document. A damaged one gives what can be read of it."""
    found: dict[int, Passage] = {}
    counts: dict[int, int] = {}
    ran: set[tuple[str, Fate]] = set()
    start = 0
    for number, (turn, following) in enumerate(pairwise([*_turns(data), Turn("", [])])):
        for passage in _passages(turn, start, _is_undone(turn, following)):
            if passage.role.part is Part.RAN:
                if (passage.text, passage.fate) in ran:
                    continue
                ran.add((passage.text, passage.fate))
            first = tables.passage_id(0, passage.role.part, turn=min(number, tables.LAST_TURN))
            if (place := counts.get(first, 0)) < 1 << tables.TURN_SHIFT:
                found[first + place], counts[first] = passage, place + 1
        start += sum(map(messages.width, turn.events))
    return found


def _turns(data: bytes) -> Iterator[Turn]:
    with suppress(BadInput):
        # Through `turns` again, since version 3's snapshots still hold dictated diaries and search results.
        yield from turns.read(snapshot.load(data), _OPEN)


def _is_undone(turn: Turn, following: Turn) -> bool:
    """Whether a turn changed files, and the next prompt asks to undo that."""
    prompt = next((event for event in following.events if isinstance(event, Prompt)), None)
    if not prompt or prompt.is_plan or prompt.taken_back or not _ASKS_TO_UNDO.search(prompt.text[:_REQUEST_CHARACTERS]):
        return False
    return any(isinstance(event, ToolCall) and event.name in CHANGES for event in turn.events)


def _passages(turn: Turn, start: int, is_undone: bool) -> Iterator[Passage]:
    """Yields the passages of a turn whose first message has the offset `start`."""
    outcome = conclusions.outcome(turn.events)
    calls = {event.call: event for event in turn.events if isinstance(event, ToolCall)}
    results = {event.call: event for event in turn.events if isinstance(event, ToolResult)}
    declined = _declined(turn.events, calls)
    for offset, event in messages.numbered(turn.events):
        role, text = _wording(event, calls, results)
        role = Role.OUTCOME if event is outcome else role
        fate = Fate.UNDONE if is_undone and role in (Role.REPLY, Role.OUTCOME, Role.EDIT) else Fate.NONE
        fate = Fate.TAKEN_BACK if event.taken_back else Fate.DECLINED if event.id in declined else fate
        text, at = clean(text), 0
        for piece in passages.split(text):
            at = max(at, text.find(piece[:40], at))
            further = at // messages.LONGEST if isinstance(event, Prompt | Reply) else 0
            yield Passage(piece, start + offset + further, event.at, role, fate)


def _declined(events: list[Event], calls: dict[str, ToolCall]) -> set[str]:
    """Returns the ids of the calls that the person refused, and of the reply that announced each.

    A plan counts only if they said why, since a client also refuses a plan in order to run it in a new session.
    """
    declined: set[str] = set()
    announced = {call.id: reply.id for reply, call in pairwise(events) if isinstance(reply, Reply)}
    for event, following in pairwise([*events, None]):
        call = calls.get(event.call) if isinstance(event, ToolResult) and event.refused else None
        if call and call.name in CHANGES:
            declined |= {call.id, announced.get(call.id, call.id)}
        elif call and (isinstance(following, Prompt) or not plan_of(call)):
            declined.add(call.id)
    return declined


def _wording(event: Event, calls: dict[str, ToolCall], results: dict[str, ToolResult]) -> tuple[Role, str]:
    """Returns an event's role, and the text to index, which is empty for most tools."""
    match event:
        case Prompt():
            return Role.PROMPT, event.text
        case Reply():
            return Role.SUBAGENT if event.subagent else Role.REPLY, event.text
        case Notice():
            return Role.NOTICE, clip_middle(event.text, _TOOL_CHARACTERS)
        case ToolCall(name="Bash"):
            return Role.COMMAND, clip_middle(f"$ {event.input.get('command', '')}", _TOOL_CHARACTERS)
        case ToolCall() if event.name in CHANGES:
            has_failed = event.call in results and results[event.call].failed
            path = event.input.get("file_path") or event.input.get("notebook_path")
            return Role.EDIT, f"Edit {path}" if path and not has_failed else ""
        case ToolCall() if plan := plan_of(event):
            return Role.PLAN, plan.text
        case ToolResult(failed=True):
            return Role.ERROR, clip_middle(event.text, _TOOL_CHARACTERS)
        case ToolResult() if (call := calls.get(event.call)) and call.name not in (*_READS_FILES, *CHANGES):
            return Role.ERROR, error_lines.find(str(call.input.get("command", "")), event.text)
    return Role.NOTICE, ""
