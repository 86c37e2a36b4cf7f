"""The first page: a year at a glance, the latest episodes, and whether recording is alive."""

import math
import time
from datetime import date, timedelta
from typing import NamedTuple

from starlette.responses import Response

from lib.catalog.timeline import EVERYTHING, Timeline
from lib.dates import buckets
from lib.dates.buckets import ALWAYS, Period
from lib.memory import Memory
from recall.timeline import views
from serve import status
from serve.console.visit import Visit

_WEEKS = 53
_RECENT = 8
_SHADES = 4


class Day(NamedTuple):
    date: date
    episodes: int
    shade: int


def _weeks(memory: Memory) -> list[list[Day]]:
    today = buckets.day_of(time.time(), memory.zone)
    first = today - timedelta(days=today.weekday(), weeks=_WEEKS - 1)
    counts = views.calendar(memory, Period(buckets.day_start(first, memory.zone), ALWAYS.end))
    # Shades follow the square root, or one busy day would leave all the others pale.
    most = max(_SHADES, *counts.values(), 0)
    dates = (first + timedelta(days=offset) for offset in range((today - first).days + 1))
    days = [Day(day, counts.get(day, 0), math.ceil(_SHADES * math.sqrt(counts.get(day, 0) / most))) for day in dates]
    return [days[start : start + 7] for start in range(0, len(days), 7)]


def overview(visit: Visit) -> Response:
    memory = visit.memory
    recent = views.entries_in(memory, ALWAYS, EVERYTHING, limit=_RECENT, newest_first=True)
    return visit.show(
        "overview",
        weeks=_weeks(memory),
        counts=Timeline(memory, memory.visible).census("type"),
        recent=sorted(recent, key=lambda entry: entry.start.timestamp(), reverse=True),  # by the time that is shown
        health=status.lines(status.glance(memory)),
    )
