"""The one grammar for the periods and ranges that users type, in commands, MCP tools and the console.

A period is any of these, tried in this order:

- a length of time back from now: 3d, 2w, 1h30m, 2時間
- two of these joined by `..`, of which either may be left out
- a year, a month or a week: 2026, 2026-03, 2026-W10, last-week
- a bucket: 2026-03-08T14:00/30min
- a phrase that names one period: last friday, 2 days ago, March 2026, this morning, 先週
- a date, or a date and a time
"""

import re
import time
from contextlib import suppress
from datetime import date, tzinfo

from lib.dates import buckets, clock, phrases
from lib.dates.buckets import ALWAYS, LEVELS, Level, Period
from lib.errors import BadInput
from lib.words import normal


def parse(text: str, zone: tzinfo) -> Period:
    """Reads a period. A time means its hour, and a length of time means everything since that long ago."""
    text = normal(text).strip()
    if (start := _time_ago(text)) is not None:
        return Period(start, ALWAYS.end)
    if period := _named_period(text, zone):
        return period
    return buckets.containing(clock.parse_moment(text, zone), "1h" if clock.has_time(text) else "day", zone)


def edge(text: str, zone: tzinfo, *, end: bool = False) -> float:
    """Reads the start of a range or, with `end`, its end. An end that names a day or any other period includes it."""
    text = normal(text).strip()
    if (moment := _time_ago(text)) is not None:
        return moment
    period = _named_period(text, zone)
    if period is None:
        return clock.parse_moment(text, zone, end=end)
    moment = period.end if end else period.start
    if moment in ALWAYS:
        raise BadInput(f"{text!r} has no {'end' if end else 'start'}; give a date, such as 2026-03-08.")
    return moment


def edges(since: str | None, until: str | None, zone: tzinfo) -> tuple[float | None, float | None]:
    """Reads both ends of a range. One that is left out or empty gives None."""
    start = edge(since, zone) if since else None
    end = edge(until, zone, end=True) if until else None
    if start is not None and end is not None and start >= end:
        raise BadInput(f"The range begins ({since}) after it ends ({until}); swap them.")
    return start, end


def between(since: str | None, until: str | None, zone: tzinfo) -> Period:
    """Reads both ends of a range as a period. An end that is left out is that of ALWAYS."""
    start, end = edges(since, until, zone)
    return Period(ALWAYS.start if start is None else start, ALWAYS.end if end is None else end)


def _time_ago(text: str) -> float | None:
    """Returns the moment that a length of time reaches back to, or None if the text is something else."""
    if re.fullmatch(r"\d+ ?日", text):  # 12日 may be the twelfth
        return None
    with suppress(BadInput):
        return max(time.time() - clock.parse_duration(text), ALWAYS.start)
    return None


def _named_period(text: str, zone: tzinfo) -> Period | None:
    """Reads a range, a calendar period, a bucket or a phrase. Returns None for anything else."""
    if ".." in text:
        first, _, last = text.partition("..")
        if ".." in last:
            raise BadInput("A range has two ends; write it like 2026-03-01..2026-03-08.")
        return between(first, last, zone)
    if period := _calendar_period(text.lower(), zone):
        return period
    moment, _, suffix = text.rpartition("/")
    for level in LEVELS:
        if suffix == level:
            return buckets.containing(clock.parse_moment(moment, zone), level, zone)
    spaced = re.sub(r"(?i)^(this|last)-", r"\1 ", text)
    periods, rest = phrases.find(spaced, zone)
    return periods[0] if len(periods) == 1 and not rest.strip() else None


def _calendar_period(text: str, zone: tzinfo) -> Period | None:
    """Reads a year, a month or a week that is given by its number."""
    match = re.fullmatch(r"(19\d\d|[2-8]\d{3}) ?(?:年|[-/.年] ?(\d\d?) ?月?|-?w(\d\d?))?", text)
    if not match:
        return None
    year, month, week = match.groups()
    if not month and not week:
        return buckets.year(int(year), zone)
    level: Level = "month" if month else "week"
    try:
        first = date(int(year), int(month), 1) if month else date.fromisocalendar(int(year), int(week), 1)
    except ValueError:
        raise BadInput(f"{year} has no {level} {month or week}; check the number.") from None
    return buckets.containing(buckets.day_start(first, zone), level, zone)
