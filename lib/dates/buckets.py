"""Calendar buckets in a time zone. Those of one level tile time, and each lies inside one day, or is made of days.

When clocks go back, the repeated time gets buckets of its own up to `1h`, and lengthens the larger ones.
When they go forward, a bucket whose start was skipped begins at the jump.
"""

import bisect
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from lib.dates import clock
from lib.errors import BadInput

Level = Literal["10min", "30min", "1h", "3h", "day", "week", "month"]
LEVELS: tuple[Level, ...] = get_args(Level)
MINUTES = {"10min": 10, "30min": 30, "1h": 60, "3h": 180}
"""The levels below a day."""
_DAY = timedelta(days=1)


class Period(NamedTuple):
    """From `start`, up to but not including `end`."""

    start: float
    end: float

    def meets(self, start: float, end: float) -> bool:
        """Whether a stretch or a moment falls in it. A stretch that ends just as the period begins does not."""
        return start < self.end and (end > self.start or start >= self.start)


ALWAYS = Period(-2.21e9, 2.219e11)
"""A little more than the years 1900 to 8999, which `clock` admits."""


def _instants(wall: datetime, zone: tzinfo) -> list[float]:
    """Returns the one or two moments when the clock shows this time or, if it never does, when it jumps over it."""
    first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first <= second:
        return sorted({first, second})
    around = range(int(second), int(first) + 1)
    jump = bisect.bisect_left(around, wall, key=lambda moment: clock.local(moment, zone).replace(tzinfo=None))
    return [float(around[jump])]


@lru_cache(maxsize=4096)
def day_start(day: date, zone: tzinfo) -> float:
    return _instants(datetime.combine(day, time()), zone)[0]


@lru_cache(maxsize=16)  # a moment is placed at each level in turn
def day_of(moment: float, zone: tzinfo) -> date:
    """Returns a moment's day. A day begins at its first midnight, even if the clock then goes back past it."""
    day = datetime.fromtimestamp(moment // 1, zone).date()
    return day + _DAY if moment >= day_start(day + _DAY, zone) else day


@lru_cache(maxsize=4096)
def _edges(day: date, minutes: int, zone: tzinfo) -> list[float]:
    start, end = day_start(day, zone), day_start(day + _DAY, zone)
    if end - start == 86400:
        return [start + minute * 60 for minute in range(0, 1441, minutes)]
    midnight = datetime.combine(day, time())
    walls = (midnight + timedelta(minutes=minute) for minute in range(-180, 1440, minutes))
    edges = {moment for wall in walls for moment in _instants(wall, zone)[: 2 if minutes <= 60 else 1]}
    return [start, *sorted(edge for edge in edges if start < edge < end), end]


@lru_cache(maxsize=4096)
def _days_around(day: date, level: Level, zone: tzinfo) -> Period:
    if level == "month":
        first = day.replace(day=1)
        after = (first + 31 * _DAY).replace(day=1)
    elif level == "week":
        first = day - day.weekday() * _DAY
        after = first + 7 * _DAY
    else:
        first, after = day, day + _DAY
    return Period(day_start(first, zone), day_start(after, zone))


def containing(moment: float, level: Level, zone: tzinfo) -> Period:
    day = day_of(moment, zone)
    if level not in MINUTES:
        return _days_around(day, level, zone)
    edges = _edges(day, MINUTES[level], zone)
    at = bisect.bisect_right(edges, moment)
    return Period(edges[at - 1], edges[at])


def covering(start: float, end: float, level: Level, zone: tzinfo) -> Iterator[Period]:
    """The buckets that a stretch or a moment falls in."""
    yield (bucket := containing(start, level, zone))
    while bucket.end < end:
        yield (bucket := containing(bucket.end, level, zone))


def parse_level(name: str) -> Level:
    """Returns the level of that name, or raises BadInput."""
    if name not in LEVELS:
        raise BadInput(f"{name!r} is not a level; choose from {', '.join(LEVELS)}.")
    return LEVELS[LEVELS.index(name)]


def level_of(period: Period, zone: tzinfo) -> Level | None:
    """The level at which a period is exactly one bucket."""
    return next((level for level in reversed(LEVELS) if containing(period.start, level, zone) == period), None)


def name(period: Period, zone: tzinfo) -> str:
    """Names a period as `ranges.parse` reads it: 2026, 2026-W10, 2026-03-08, 2026-03-08T14:00+09:00/1h, A..B."""
    level, first = level_of(period, zone), day_of(period.start, zone)
    if period == year(first.year, zone):
        return str(first.year)
    if level in MINUTES:
        return f"{_spelled(period.start, zone)}/{level}"
    if level:
        return first.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[level])
    if all(edge == day_start(day_of(edge, zone), zone) for edge in period):
        return f"{first}..{day_of(period.end - 1, zone)}"
    return f"{_spelled(period.start, zone)}..{_spelled(period.end, zone)}"


def _spelled(moment: float, zone: tzinfo) -> str:
    when = clock.local(moment, zone)
    return when.isoformat(timespec="seconds" if when.second else "minutes")


def year(number: int, zone: tzinfo) -> Period:
    return Period(day_start(date(number, 1, 1), zone), day_start(date(number + 1, 1, 1), zone))
