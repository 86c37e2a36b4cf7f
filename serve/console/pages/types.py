"""Types of entries, and appending to one."""

import json
import re
from contextlib import suppress

from starlette.responses import Response

from lib.catalog.timeline import Scope, Timeline
from lib.dates.buckets import ALWAYS, LEVELS
from lib.errors import BadInput, Problem
from lib.formats import entry_types
from lib.text import split_list
from recall.timeline import views
from recording.entries import appending, payloads, series
from serve.console.visit import Missing, Visit, go_to

_ENTRIES = 20


def listing(visit: Visit, error: Problem | None = None) -> Response:
    memory = visit.memory
    counts = Timeline(memory, memory.visible).census("type")
    return visit.show("types", error, types=entry_types.every(memory), counts=counts, levels=LEVELS)


def create(visit: Visit) -> Response:
    try:
        made = series.create(
            visit.memory,
            visit["name"],
            description=visit["description"],
            summary_levels=visit.fields.getlist("summary_levels"),
            schema=payloads.parse(visit["schema"], "The schema") if visit["schema"] else None,
            retention_days=visit.number("retention_days", 0),
        )
    except Problem as error:
        return listing(visit, error)
    return go_to(f"/types/{made.name}")


def one(visit: Visit, error: Problem | None = None) -> Response:
    memory = visit.memory
    try:
        kind = entry_types.get(memory, visit["name"])
    except BadInput as unknown:
        raise Missing(str(unknown)) from None
    scope = Scope(type=kind.name)
    entries = visit.paged(
        _ENTRIES, lambda skip, n: views.entries_in(memory, ALWAYS, scope, limit=n, offset=skip, newest_first=True)
    )
    return visit.show(
        "type",
        error,
        type=kind,
        schema=json.dumps(kind.schema, ensure_ascii=False, indent=2) if kind.schema is not None else "",
        count=Timeline(memory, memory.visible).census("type").get(kind.name, 0),
        entries=entries,
    )


def _payload(visit: Visit) -> str:
    """Returns the form's payload as JSON. Plain text becomes {"text": …}.

    Text that opens like an object or a list is left as it is, so that a typing mistake in it is reported.
    """
    typed = visit.fields.get("payload", "").replace("\r\n", "\n").strip()
    if not typed or re.match(r'\{|\[\s*["\[{]', typed):
        return typed
    with suppress(BadInput):
        payloads.parse(typed)
        return typed
    return payloads.dump({"text": typed})


def append(visit: Visit) -> Response:
    try:
        tags = split_list(visit["tags"])
        saved = appending.append(visit.memory, visit["name"], _payload(visit), tags=tags, at=visit["at"])
    except Problem as error:
        return one(visit, error)
    return go_to(f"/types/{visit['name']}", added=saved.id)
