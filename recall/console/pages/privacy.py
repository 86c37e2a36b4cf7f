"""Pausing, excluding an app, and forgetting."""

import math
import time

from starlette.responses import Response

from lib import clock, pauses
from lib.errors import BadInput, Problem
from lib.text import fingerprint
from recall.console.pages.filters import choices, range_of
from recall.console.visit import Visit, go_to
from recall.control import forgetting, selection
from recording.activity import lists

_LISTED = 200


def privacy(visit: Visit, error: Problem | None = None) -> Response:
    memory = visit.memory
    return visit.show("privacy", error, excluded=memory.config.activity_exclude_apps, **choices(memory))


def pause(visit: Visit) -> Response:
    pauses.pause(visit.memory.places, clock.parse_duration(visit["for"]) if visit["for"] else math.inf)
    return go_to("/privacy")


def resume(visit: Visit) -> Response:
    pauses.resume(visit.memory.places)
    return go_to("/privacy")


def exclude(visit: Visit) -> Response:
    try:
        lists.exclude(visit.memory, apps=[visit["name"]], remove=bool(visit["remove"]))
    except Problem as error:
        return privacy(visit, error)
    return go_to("/privacy")


def _selection(visit: Visit, asked: int) -> selection.Selection:
    """The last ten minutes are those before the question, however long its answer took."""
    since, until = range_of(visit)
    wanted = selection.Selection(
        episodes=(visit["episode"],) if visit["episode"] else (),
        since=since,
        until=until,
        last=clock.parse_duration(visit["last"]) + max(0, time.time() - asked) if visit["last"] else None,
        project=visit["project"],
        person=visit["person"],
        app=visit["app"],
    )
    if wanted == selection.Selection():
        raise BadInput("Nothing was chosen; give a time, a project, a person or an app to forget.")
    return wanted


def forget(visit: Visit) -> Response:
    """Lists what would go. It goes only when that very list comes back confirmed."""
    memory, asked = visit.memory, visit.number("asked", int(time.time()))
    try:
        wanted = _selection(visit, asked)
        is_present = forgetting.look(memory, settle=bool(visit["confirmed"]))
        plan = selection.plan(memory, wanted)
    except Problem as error:
        return privacy(visit, error)
    seal = fingerprint(str(plan.hidden), *(item.id + item.extent for item in plan.items))
    told = {"count": len(plan.items) + plan.hidden, "reach": forgetting.BEYOND_REACH}
    if visit["confirmed"] == seal:
        return visit.show("forgotten", is_finished=forgetting.apply(memory, plan), **told)
    edges = {"since": wanted.since, "until": wanted.until}
    again = {name: visit[name] for name in ("episode", "last", "project", "person", "app")} | {"asked": str(asked)}
    again |= {name: clock.iso(edge, memory.zone) for name, edge in edges.items() if edge is not None}
    return visit.show("forget", plan=plan, listed=_LISTED, seal=seal, again=again, is_present=is_present, **told)
