"""Moments are seconds since the epoch inside the program, and ISO 8601 with an offset in files."""

import functools
import re
import unicodedata
from datetime import datetime, timedelta, tzinfo

from lib.errors import BadInput

_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_CJK_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日号일]")
_WEEKDAY = re.compile(r"\((?:[^ -~]{1,3}|mon|tue|wed|thu|fri|sat|sun)\)", re.IGNORECASE)
_CJK_TIME = re.compile(r"(\d+)[時时点](?:(\d+)分)?")


def local(moment: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(int(moment), zone)


def iso(moment: float, zone: tzinfo) -> str:
    return local(moment, zone).isoformat()


def day(moment: float, zone: tzinfo) -> str:
    return local(moment, zone).date().isoformat()


def parse_duration(text: str) -> int:
    match = re.fullmatch(r"(\d{1,6}) ?([a-z]+)", unicodedata.normalize("NFKC", text).strip().lower())
    if not match or match[2] not in _UNITS:
        raise BadInput(f"{text!r} is not a length of time; write it like 10m, 1h, 2d or 1w.")
    return int(match[1]) * _UNITS[match[2]]


def _parse_spelled(text: str) -> datetime:
    from dateutil import parser

    # A name such as CST means different things on different machines, so only offsets and UTC count.
    parse = functools.partial(parser.parse, text, tzinfos=lambda _, offset: offset)
    # Two readings agree only if the text fixes the year, the month and the day, and their order.
    first = parse(default=datetime(2001, 1, 1))
    second = parse(default=datetime(2002, 3, 2), dayfirst=not text[:4].isdigit())
    if first != second:
        raise BadInput(f"The date {text!r} can be read in more than one way; write it as YYYY-MM-DD.")
    return first


def parse_moment(text: str, zone: tzinfo, *, end: bool = False) -> float:
    """A date or time as people write it. A bare date means its start or, with `end`, the start of the next day."""
    spelled = _CJK_DATE.sub(r"\1/\2/\3 ", _WEEKDAY.sub(" ", unicodedata.normalize("NFKC", text)))
    spelled = _CJK_TIME.sub(lambda time: f"{time[1]}:{time[2] or '00'}", spelled).strip()
    try:
        if spelled.lower() in ("today", "yesterday"):
            spelled = str(datetime.now(zone).date() - timedelta(days=spelled.lower() == "yesterday"))
        moment = datetime.fromisoformat(spelled) if re.match(r"\d{4}-\d\d-\d\d(T|$)", spelled) else None
        moment = moment or _parse_spelled(spelled)
        if not 1900 <= moment.year < 9000:
            raise ValueError(text)
        if end and not has_time(spelled):
            moment += timedelta(days=1)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(f"{text!r} is not a date; write it as YYYY-MM-DD or YYYY-MM-DD HH:MM.") from None


def has_time(text: str) -> bool:
    return bool(re.search(r"\d([:：]\d|[時时点]|T\d| ?[ap]m\b)", text, re.IGNORECASE))
