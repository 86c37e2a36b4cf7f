"""Forgetting in three steps: the question, its list, and the confirmation. Each question has a page of its own."""

import secrets
import threading
import time
from dataclasses import dataclass, field

from starlette.responses import Response

from forget import forgetting, selection
from forget.selection import Plan, Selection
from lib.dates import clock
from lib.errors import BadInput, Problem
from lib.text import fingerprint
from serve.console.pages.filters import range_of
from serve.console.pages.privacy import privacy
from serve.console.visit import Fields, Missing, Visit, go_to

_LISTED = 200


@dataclass
class _Question:
    wanted: Selection
    fields: Fields
    """As typed, to fill the form in again if they are refused."""
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class _Erased:
    """What a confirmed request erased. Only numbers are kept, since a title or a name is among what was forgotten."""

    whole: int
    part: int
    notes: int
    is_finished: bool


_questions: dict[str, _Question | _Erased] = {}
"""By id. They are kept in memory, so that no name reaches the browser's history or the disk."""


def _selection(visit: Visit) -> Selection:
    since, until = range_of(visit)
    wanted = Selection(
        episodes=(visit["episode"],) if visit["episode"] else (),
        since=since,
        until=until,
        last=clock.parse_duration(visit["last"]) if visit["last"] else None,
        project=visit["project"],
        person=visit["person"],
        app=visit["app"],
        asked=time.time(),
    )
    if wanted == Selection(asked=wanted.asked):
        raise BadInput("Nothing was chosen; give a time, a project, a person or an app to forget.")
    return wanted


def _find(visit: Visit) -> _Question | _Erased:
    if not (found := _questions.get(visit["id"])):
        raise Missing("This list is from before the server was restarted; ask for a new one under Privacy.")
    return found


def _checksum(plan: Plan) -> str:
    """Returns a hash that changes when the plan would take more: another episode, or a new turn of a named session."""
    turns = (turn for tombstone in plan.tombstones if tombstone.episodes for turn in tombstone.turns)
    return fingerprint(*sorted(plan.hidden_ids), *(item.id for item in plan.items), *turns)


def ask(visit: Visit) -> Response:
    try:
        question = _Question(_selection(visit), visit.fields)
    except Problem as error:
        return privacy(visit, error)
    _questions[key := secrets.token_hex(8)] = question
    return go_to(f"/forget/{key}")


def show(visit: Visit) -> Response:
    """Shows what would go or, once that is confirmed, what went. It never erases."""
    question = _find(visit)
    if isinstance(question, _Erased):
        return visit.show("forgotten", erased=question, reach=forgetting.BEYOND_REACH)
    try:
        is_present = forgetting.look(visit.memory)
        plan = selection.plan(visit.memory, question.wanted)
    except Problem as error:
        visit.fields = question.fields
        return privacy(visit, error)
    told = {"wanted": question.wanted, "is_present": is_present, "reach": forgetting.BEYOND_REACH}
    return visit.show(
        "forget", plan=plan, listed=_LISTED, no_title=selection.NO_TITLE, checksum=_checksum(plan), **told
    )


def confirm(visit: Visit) -> Response:
    """Erases only if the list is still the one that was shown."""
    memory, page, question = visit.memory, f"/forget/{visit['id']}", _find(visit)
    if isinstance(question, _Erased):
        return go_to(page)
    with question.lock:
        if _find(visit) is not question:  # another tab was first
            return go_to(page)
        forgetting.look(memory, settle=True)
        plan = selection.plan(memory, question.wanted)
        if visit["confirmed"] != _checksum(plan):
            return go_to(page, changed=1)
        done = forgetting.erase(memory, plan)
        part = sum(item.extent == "part" for item in done.items)
        whole = len(done.items) - part + done.hidden + done.unlisted
        _questions[visit["id"]] = _Erased(whole, part, done.notes, done.finished)
    return go_to(page)
