"""Pausing, and excluding an app. Pausing reads no settings, so it works while they are broken."""

import math

from starlette.responses import Response

from lib.dates import clock
from lib.errors import BadSettings, Problem
from lib.privacy import pauses
from recording.activity import lists
from serve.console import rendering
from serve.console.pages.filters import choices
from serve.console.visit import Visit, go_to


def privacy(visit: Visit, error: Problem | None = None) -> Response:
    try:
        memory = visit.memory
        return visit.show("privacy", error, excluded=memory.config.activity_exclude_apps, **choices(memory))
    except BadSettings as broken:
        return rendering.page(
            "pause", 200, visit=visit, zone=None, paused=pauses.current(visit.places), error=str(broken)
        )


def pause(visit: Visit) -> Response:
    pauses.pause(visit.places, clock.parse_duration(visit["for"]) if visit["for"] else math.inf)
    return go_to("/privacy")


def resume(visit: Visit) -> Response:
    pauses.resume(visit.places)
    return go_to("/privacy")


def exclude(visit: Visit) -> Response:
    try:
        lists.exclude(visit.memory, apps=[visit["name"]], remove=bool(visit["remove"]))
    except Problem as error:
        return privacy(visit, error)
    return go_to("/privacy")
