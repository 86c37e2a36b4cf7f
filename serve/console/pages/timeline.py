"""The timeline, from all time down to ten minutes, and the workflows and mistakes listed on it."""

from itertools import islice
from typing import NamedTuple

from starlette.responses import Response

from lib.catalog.timeline import EVERYTHING, Scope, Timeline
from lib.dates import buckets, clock, ranges
from lib.dates.buckets import ALWAYS, Level, Period
from lib.errors import BadInput
from lib.memory import Memory
from recall.suggest import drafts, suggestions
from recall.timeline import views
from serve.console.pages.filters import choices, scope_of
from serve.console.visit import Missing, Visit, go_to
from wiki.periods import stored

_ENTRIES = 30
_BUCKETS = 200
_SUMMARIES = 31
_TITLES: dict[Level, str] = {"day": "{0:%A} {0.day} {0:%B %Y}", "week": "Week {0:%V, %G}", "month": "{0:%B %Y}"}


class Step(NamedTuple):
    label: str
    period: str


def _title(memory: Memory, period: Period) -> str:
    if not (level := buckets.level_of(period, memory.zone)):
        return views.name_of(memory, period).replace("..", " to ") or "Timeline"
    start, end = (clock.local(edge, memory.zone) for edge in period)
    return _TITLES.get(level, "{0.day} {0:%B %Y, %H:%M}–{1:%H:%M}").format(start, end)


def _above(memory: Memory, period: Period) -> list[Step]:
    """Returns the year, month, week and day that hold the period."""
    if period.start == ALWAYS.start:
        return []
    start, zone = clock.local(period.start, memory.zone), memory.zone
    wider = {
        str(start.year): ranges.parse(str(start.year), zone),
        f"{start:%B}": buckets.containing(period.start, "month", zone),
        f"Week {start:%V}": buckets.containing(period.start, "week", zone),
        f"{start:%a} {start.day}": buckets.containing(period.start, "day", zone),
    }
    holding = {label: one for label, one in wider.items() if one != period and one.end >= period.end}
    return [Step("All time", ""), *(Step(label, buckets.name(one, zone)) for label, one in holding.items())]


def _neighbours(memory: Memory, period: Period, scope: Scope) -> list[str]:
    """Returns the nearest buckets of the same size, before and after, that hold something."""
    if not (level := buckets.level_of(period, memory.zone)):
        return ["", ""]
    line = Timeline(memory, memory.visible, scope)
    earlier = next(line.counts(level, Period(ALWAYS.start, period.start), newest_first=True), None)
    later = next(line.counts(level, Period(period.end, ALWAYS.end)), None)
    return [
        buckets.name(buckets.containing(c.start, level, line.zone), line.zone) if c else "" for c in (earlier, later)
    ]


def timeline(visit: Visit) -> Response:
    try:
        return _timeline(visit)
    except BadInput as error:
        return visit.show("timeline_form", error, levels=buckets.LEVELS, **choices(visit.memory))


def _timeline(visit: Visit) -> Response:
    memory = visit.memory
    period = ranges.parse(visit["period"], memory.zone) if visit["period"] else ALWAYS
    scope, natural = scope_of(visit), views.level_for(period)
    level = buckets.parse_level(visit["level"] or natural)
    is_summarized = visit["mode"] == "summary"
    found = views.buckets_in(memory, period, scope, level, _BUCKETS + 1)
    entries = summaries = None
    if is_summarized:
        summaries = visit.paged(_SUMMARIES, lambda skip, _: islice(stored.within(memory, period, scope), skip, None))
    elif natural in buckets.MINUTES:
        entries = visit.paged(_ENTRIES, lambda skip, n: views.entries_in(memory, period, scope, limit=n, offset=skip))
    return visit.show(
        "timeline",
        title=_title(memory, period),
        period=views.name_of(memory, period),
        above=_above(memory, period),
        neighbours=_neighbours(memory, period, scope),
        level=level,
        levels=buckets.LEVELS,
        buckets=found[-_BUCKETS:],
        is_cut=len(found) > _BUCKETS,
        entries=entries,
        summaries=summaries,
        suggestions=suggestions.known(memory, period)[: views.SUGGESTIONS] if scope == EVERYTHING else [],
        mistakes=suggestions.known_mistakes(memory, period)[: views.SUGGESTIONS] if scope == EVERYTHING else [],
        **choices(memory),
    )


def suggestion(visit: Visit) -> Response:
    try:
        found = suggestions.get(visit.memory, visit["id"])
    except BadInput as error:
        raise Missing(str(error)) from None
    draft = "" if found.kind == "mistake" else drafts.draft(visit.memory, found.id, use_model=False).text
    return visit.show("suggestion", suggestion=found, draft=draft)


def dismiss(visit: Visit) -> Response:
    suggestions.dismiss(visit.memory, visit["id"])
    return go_to("/timeline")
