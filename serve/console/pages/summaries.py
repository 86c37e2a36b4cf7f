"""Period summaries, and the jobs that make them. The worker calls the model; a page never does."""

from itertools import islice

from starlette.responses import Response

from lib.catalog.timeline import EVERYTHING
from lib.dates import ranges
from lib.dates.buckets import ALWAYS
from lib.errors import Problem
from serve.console.pages.filters import choices, scope_of
from serve.console.visit import Missing, Visit, go_to
from wiki.periods import background, stored, summarizing

_SUMMARIES = 20
_LOOK_AGAIN_SECONDS = 3


def listing(visit: Visit, error: Problem | None = None) -> Response:
    memory = visit.memory
    found = visit.paged(_SUMMARIES, lambda skip, _: islice(stored.within(memory, ALWAYS, EVERYTHING), skip, None))
    return visit.show("summaries", error, summaries=found, jobs=background.recent(memory, 10), **choices(memory))


def ask(visit: Visit) -> Response:
    memory = visit.memory
    try:
        period = ranges.parse(visit["period"], memory.zone) if visit["period"] else ALWAYS
        request = summarizing.request_for(memory, period, scope_of(visit), visit["instructions"])
        return go_to(f"/jobs/{background.submit(memory, request, store=not visit['discard']).job_id}")
    except Problem as error:
        return listing(visit, error)


def summary(visit: Visit) -> Response:
    if not (found := stored.by_id(visit.memory, visit["id"])):
        raise Missing("There is no such summary, or something that it drew on was forgotten; ask for a new one.")
    inputs = visit.paged(50, lambda skip, _: filter(None, map(visit.memory.visible.get, found.inputs[skip:])))
    return visit.show("summary", summary=found, inputs=inputs)


def job(visit: Visit) -> Response:
    try:
        status = background.status(visit.memory, visit["id"])
    except Problem as error:
        raise Missing(str(error)) from None
    response = visit.show("job", job=status)
    if status.status in ("queued", "running") and not status.error:
        response.headers["Refresh"] = str(_LOOK_AGAIN_SECONDS)
    return response
