"""Moments are seconds since the epoch inside the program, and ISO 8601 with an offset in files."""

import functools
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from lib.errors import BadInput

_UNIT_NAMES = {
    1: "s sec secs second seconds 秒",
    60: "m min mins minute minutes 分 分間 分钟 分鐘",
    3600: "h hr hrs hour hours 時間 小时 小時",
    86400: "d day days 日 日間 天",
    604800: "w week weeks 週 週間 周",
}
_UNITS = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}
_AMOUNT = r"(\d{1,6}(?:\.\d{1,3})?) ?([^\W\d]+) ?"
_DAYS_AGO = {"today": 0, "今日": 0, "今天": 0, "yesterday": 1, "昨日": 1, "昨天": 1}
_RELATIVE_DAY = re.compile(f"^({'|'.join(_DAYS_AGO)})[の的]?", re.IGNORECASE)
_CJK_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日号일]")
_WEEKDAY = re.compile(r"\((?:[^ -~]{1,3}|mon|tue|wed|thu|fri|sat|sun)\)|.曜日|星期.", re.IGNORECASE)
_CJK_TIME = re.compile(r"(午前|上午|午後|下午)? ?(\d+)(?:[時时点](?:(\d+)分?|(半))?|:(\d\d)(?!:))")
_HOUR = r"(\d\d?)(?::?(\d\d))?(?: ?([ap])\.?m\.?)?"
_TIME_RANGE = re.compile(rf"(?<= ){_HOUR}( ?[~〜–—] ?| - | to |- ?){_HOUR}(?= |$)", re.IGNORECASE)
_ZONE_IN_BRACKETS = re.compile(r"\(([A-Z]{3,5}(?:[+-][\d:]{1,5})?)\)")
_CLOCK_TIME = re.compile(r"\d([:：]\d|[時时点]|T\d| ?[ap]m\b)", re.IGNORECASE)


def local(moment: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(int(moment), zone)


def iso(moment: float, zone: tzinfo) -> str:
    return local(moment, zone).isoformat()


def day(moment: float, zone: tzinfo) -> str:
    return local(moment, zone).date().isoformat()


def parse_duration(text: str) -> int:
    """Reads a length of time, such as 10m, 1.5h, 1h30m, 2 hours or 30分, as seconds."""
    spelled = unicodedata.normalize("NFKC", text).strip().lower()
    amounts = re.findall(_AMOUNT, spelled) if re.fullmatch(f"(?:{_AMOUNT}){{1,5}}", spelled) else []
    if not amounts or any(unit not in _UNITS for _, unit in amounts):
        raise BadInput(f"{text!r} is not a length of time; write it like 10m, 1h, 2d or 1w.")
    return round(sum(float(number) * _UNITS[unit] for number, unit in amounts))


def _western_time(time: re.Match[str]) -> str:
    half_of_day, hour, minutes, half_past, after_colon = time.groups()
    if after_colon and not half_of_day:
        return time[0]
    hours = int(hour) + 12 * (half_of_day in ("午後", "下午") and int(hour) < 12)
    hours = 0 if (half_of_day, hours) == ("午前", 12) else hours
    return f" {hours}:{int(minutes or after_colon or (30 if half_past else 0)):02}"


def _start_of_range(times: re.Match[str]) -> str:
    """Keeps the start of a range of times, or `14:00-15:30` would be read as a time and its offset."""
    hour, minutes, half, dash, end, end_minutes, end_half = times.groups("")
    is_date = dash == " - " and ":" not in times[0].partition(dash)[0] and not half  # April 13, 2026 - 10:00
    is_offset = dash == "-" and len(end + end_minutes) == 4 and not end_half and 2 < int(end) < min(int(hour), 13)
    if is_date or is_offset:
        return times[0]
    if end_half and not half and 0 < int(hour) <= 12:  # 11-1pm begins in the morning
        half = end_half if int(hour) % 12 <= int(end) % 12 else "p" if end_half in "aA" else "a"
    return f"{hour}:{minutes or '00'}{half and f' {half}m'}"


def _parse_spelled(text: str) -> datetime:
    from dateutil import parser

    plain = _ZONE_IN_BRACKETS.sub(r"\1", _TIME_RANGE.sub(_start_of_range, text))
    plain = re.sub(r"(?:UTC|GMT)(?=[+-])", "", plain)  # dateutil takes GMT+9 as POSIX does, for nine hours west
    # A name such as CST means different things on different machines, so only offsets and UTC count.
    parse = functools.partial(parser.parse, plain, tzinfos=lambda _, offset: offset)
    # The readings agree only if the text fixes the year, the month and the day, and their order.
    first = parse(default=datetime(2001, 1, 1))
    second = parse(default=datetime(2002, 3, 2), dayfirst=not text[:4].isdigit())
    third = parse(default=first, yearfirst=True) if re.match(r"\d\d[-/.]?\d", text) else first
    if not first == second == third:
        raise BadInput(f"The date {text!r} can be read in more than one way; write it as YYYY-MM-DD.")
    return first


def parse_moment(text: str, zone: tzinfo, *, end: bool = False) -> float:
    """A date or time as people write it. A bare date means its start or, with `end`, the start of the next day."""
    spelled = _CJK_DATE.sub(r"\1/\2/\3 ", _WEEKDAY.sub(" ", unicodedata.normalize("NFKC", text)))
    spelled = _CJK_TIME.sub(_western_time, spelled).strip()
    if relative := _RELATIVE_DAY.match(spelled):
        date = datetime.now(zone).date() - timedelta(days=_DAYS_AGO[relative[1].lower()])
        spelled = f"{date} {spelled[relative.end() :]}".strip()
    try:
        moment = datetime.fromisoformat(spelled) if re.match(r"\d{4}-\d\d-\d\d(T|$)", spelled) else None
        moment = moment or _parse_spelled(spelled)
        if not 1900 <= moment.year < 9000:
            raise ValueError(text)
        if end and not (moment.hour or moment.minute or _CLOCK_TIME.search(spelled)):
            moment += timedelta(days=1)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(f"{text!r} is not a date; write it as YYYY-MM-DD or YYYY-MM-DD HH:MM.") from None


def has_time(text: str) -> bool:
    with suppress(BadInput):  # 14h30 and the like show only once they are read
        return bool(_CLOCK_TIME.search(text) or parse_moment(text, UTC) % 86400)
    return False


def is_relative(text: str) -> bool:
    """Whether it means another day tomorrow, so that no file may be dated by it."""
    return bool(_RELATIVE_DAY.match(unicodedata.normalize("NFKC", text).strip()))
