"""The timeline as plain data, for the command line, MCP and the console. Nothing here needs a model."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import groupby, islice

import msgspec

from lib.catalog.timeline import EVERYTHING, Scope, Timeline
from lib.dates import buckets, clock
from lib.dates.buckets import ALWAYS, Level, Period
from lib.errors import BadInput
from lib.formats import entry_types
from lib.formats.kinds import NAMES
from lib.memory import Memory
from lib.text import fold, split_list
from recall import projects
from recall.suggest import suggestions
from recall.suggest.suggestions import Suggestion
from recall.timeline.entries import DayEntry, entry
from wiki.periods import stored

LIMIT = 100
HIGHLIGHTS = 3
SUGGESTIONS = 3


class Highlight(msgspec.Struct, frozen=True):
    id: str
    title: str


class Bucket(msgspec.Struct, frozen=True, kw_only=True):
    period: str
    """Its name, which opens it."""
    start: datetime
    end: datetime
    count: int
    types: dict[str, int]
    highlights: list[Highlight]
    """Its first few episodes."""


class View(msgspec.Struct, frozen=True, kw_only=True):
    period: str
    """Empty for all time."""
    timezone: str
    level: Level
    summaries: list[stored.ShownSummary]
    """Those of exactly this period."""
    buckets: list[Bucket]
    entries: list[DayEntry]
    """Listed for a day or less."""
    suggestions: list[Suggestion]
    """The first few workflows that recurred in it. None where a scope narrows the view."""
    more: bool
    """Whether the limit left out earlier buckets or later entries."""


def scope_for(memory: Memory, kinds: Iterable[str] = (), type: str = "", project: str = "") -> Scope:
    """A scope from names as a user types them. Raises BadInput for one that is unknown."""
    names = sorted({_kind(memory, fold(name)) for typed in kinds for name in split_list(typed)})
    return Scope(
        kinds=tuple(names),
        type=entry_types.get(memory, type).name if type else "",
        project=projects.named(memory, project) if project else "",
    )


def _holds(memory: Memory, scope: Scope) -> bool:
    return any(Timeline(memory, memory.visible, scope).counts("month", ALWAYS))


def _kind(memory: Memory, name: str) -> str:
    if name in NAMES or _holds(memory, Scope(kinds=(name,))):
        return name
    raise BadInput(f"There is no kind called {name!r}; choose from {', '.join(NAMES)}, or give a series with --type.")


def level_for(period: Period) -> Level:
    """The level by which a period is best read. One that is open at its end is as long as it has been so far."""
    hours = abs((time.time() if period.end == ALWAYS.end else period.end) - period.start) / 3600
    return "month" if hours > 63 * 24 else "day" if hours > 26 else "1h" if hours > 2 else "10min"


def view(
    memory: Memory, period: Period = ALWAYS, scope: Scope = EVERYTHING, level: Level | None = None, limit: int = LIMIT
) -> View:
    level = level or level_for(period)
    is_short = level_for(period) in buckets.MINUTES
    found = buckets_in(memory, period, scope, level, limit + 1)
    entries = entries_in(memory, period, scope, limit=limit + 1) if is_short else []
    return View(
        period=name_of(memory, period),
        timezone=memory.settings.timezone,
        level=level,
        summaries=list(stored.within(memory, period, scope, exactly=True)),
        buckets=found[-limit:],
        entries=entries[:limit],
        suggestions=suggestions.known(memory, period)[:SUGGESTIONS] if scope == EVERYTHING else [],
        more=max(len(found), len(entries)) > limit,
    )


def name_of(memory: Memory, period: Period) -> str:
    """As buckets.name, for a range that may be open."""
    if period.start > ALWAYS.start and period.end < ALWAYS.end:
        return buckets.name(period, memory.zone)
    ends = ["" if edge in ALWAYS else clock.iso(edge, memory.zone) for edge in period]
    return "..".join(ends) if any(ends) else ""


def counted(
    timeline: Timeline, period: Period, level: Level, *, newest_first: bool = False
) -> Iterator[tuple[Period, Period, dict[str, int]]]:
    """Each bucket that holds something, the part of it that is in the period, and that part's counts."""
    first = buckets.containing(period.start, level, timeline.zone).start
    found = timeline.counts(level, Period(first, period.end), newest_first=newest_first)
    for start, rows in groupby(found, lambda count: count.start):
        whole = buckets.containing(start, level, timeline.zone)
        part = Period(max(whole.start, period.start), min(whole.end, period.end))
        types = Counter[str]()
        for row in rows:
            types[row.type] += row.episodes
        if counts := types if part == whole else timeline.count(part):
            yield whole, part, dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def buckets_in(memory: Memory, period: Period, scope: Scope, level: Level, limit: int = LIMIT) -> list[Bucket]:
    """The latest buckets that hold something, oldest first. One that the period cuts counts only the part inside."""
    timeline, zone = Timeline(memory, memory.visible, scope), memory.zone
    found = [
        Bucket(
            period=buckets.name(whole, zone),
            start=clock.local(whole.start, zone),
            end=clock.local(whole.end, zone),
            count=sum(types.values()),
            types=types,
            highlights=[Highlight(*pair) for pair in timeline.titles(part, HIGHLIGHTS).items()],
        )
        for whole, part, types in islice(counted(timeline, period, level, newest_first=True), limit)
    ]
    return found[::-1]


def entries_in(
    memory: Memory, period: Period, scope: Scope, *, limit: int = LIMIT, offset: int = 0, newest_first: bool = False
) -> list[DayEntry]:
    visits = Timeline(memory, memory.visible, scope).visits(period, newest_first=newest_first)
    return [entry(memory, *visit) for visit in islice(visits, offset, offset + limit)]


def calendar(memory: Memory, period: Period, scope: Scope = EVERYTHING) -> dict[date, int]:
    """How many episodes were worked on in each day that has any."""
    totals = Timeline(memory, memory.visible, scope).totals("day", period)
    return {buckets.day_of(start, memory.zone): count for start, count in totals.items()}
