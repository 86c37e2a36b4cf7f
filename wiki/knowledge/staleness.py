"""Decides when an open thread has been left alone for so long that it is probably finished or given up."""

import math
from datetime import date

import msgspec

from lib.dates import buckets
from lib.formats import kinds
from lib.memory import Memory

WORKING_DAYS = 30


def cutoff(memory: Memory, project: str, *, until: float = math.inf, published: bool = False) -> float:
    """Returns the time before which a project's threads are stale: the start of its 30th latest day of work.

    Days without work on the project do not count, so a holiday or another project makes nothing stale.
    """
    rows = memory.public.fields(
        "end", "spans", "staged", kinds=kinds.TEACHING, project=project, automated=False, order="-end"
    )
    days: set[date] = set()
    start = -math.inf
    for end, spans, staged in rows:
        if end < start:
            break
        if not (published and staged):
            moments = (moment for span in msgspec.json.decode(spans) for moment in span if moment < until)
            days.update(buckets.day_of(moment, memory.zone) for moment in moments)
            if len(days) >= WORKING_DAYS:
                start = buckets.day_start(sorted(days)[-WORKING_DAYS], memory.zone)
    return start
