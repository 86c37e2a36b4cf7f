"""Finds the periods that a text names, in English, Japanese, Chinese or Korean."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo

from lib.dates import clock
from lib.dates.buckets import Period
from lib.words import normal

Days = tuple[date, date]
"""The first day, and the day after the last."""
_YEARS_BACK = 10
_DIGITS = "|".join("0123456789")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_YEAR = r"(?P<y>(?:19|20)\d\d)"
_DAY = r"(?P<d>[0-3]?\d)(?:st|nd|rd|th)?"
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = {
    word: number
    for row in ("one two three four five six seven eight nine ten", "一 二 三 四 五 六 七 八 九 十")
    for number, word in enumerate(row.split(), 1)
} | {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3, "两": 2, "兩": 2, "几": 3, "数": 3}
_COUNT = rf"(?P<n>\d{{1,3}}|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})"
_UNITS = {
    "day": "day 日間 日 天 일",
    "week": "week 週間 週 周 个星期 星期 주일 주",
    "month": "month ヶ月 か月 カ月 ヵ月 个月 個月 개월 달",
    "year": "year 年間 年 년",
}
_UNIT_OF = {word: unit for unit, row in _UNITS.items() for word in row.split()}
_UNIT = f"(?P<u>{'|'.join(_UNIT_OF)})"
_NAMED = {
    ("day", 0): "today,今日,本日,きょう,今天,오늘",
    ("day", 1): "yesterday,last night,昨日,昨夜,昨晩,きのう,昨天,昨晚,어제",
    ("day", 2): "day before yesterday,一昨日,おととい,前天,그저께,그제",
    ("week", 0): "this week,今週,本周,本週,这周,這週,这个星期,이번 주,이번주",
    ("week", 1): "last week,先週,上周,上週,上个星期,上星期,지난 주,지난주",
    ("week", 2): "week before last,先々週,上上周,지지난주",
    ("month", 0): "this month,今月,本月,这个月,這個月,이번 달,이번달",
    ("month", 1): "last month,先月,上个月,上個月,上月,지난 달,지난달",
    ("month", 2): "month before last,先々月,上上个月",
    ("year", 0): "this year,今年,올해",
    ("year", 1): "last year,去年,昨年,작년,지난해",
    ("year", 2): "一昨年,재작년",
}
_AGO = {name: ago for ago, row in _NAMED.items() for name in row.split(",")}
# Hours of a day, the words that mean today's when no day is named, and those that need a day beside them.
_HOURS = (
    (0, 12, "this morning|今朝|今早", "morning|午前中?|朝|上午|早上|오전|아침"),
    (0, 13, "before lunch|before noon|昼食の?前|お?昼前|ランチの?前|午[饭飯餐]之?前|점심 ?전", ""),
    (12, 18, "this afternoon|after lunch|昼食の?後|ランチの?後|午[饭飯餐]之?[后後]", "afternoon|午後|下午|오후"),
    (17, 24, "this evening|tonight|今夜|今晩|今晚", "evening|夕方|晚上|저녁"),
)


def _months(year: int, month: int, count: int = 1) -> Days:
    first, last = year * 12 + month - 1, year * 12 + month - 1 + count
    return date(first // 12, first % 12 + 1, 1), date(last // 12, last % 12 + 1, 1)


def _back(today: date, unit: str, count: int) -> Days:
    if unit == "year":
        return _months(today.year - count, 1, 12)
    if unit == "month":
        return _months(today.year, today.month - count)
    length, into = (7, today.weekday()) if unit == "week" else (1, 0)
    first = today - timedelta(into + length * count)
    return first, first + timedelta(length)


def _calendar(found: dict[str, str], today: date) -> Iterator[Days]:
    """Yields the days that a date names. One without a year is that date in every recent year."""
    name = found.get("m") or ""
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1 if name else 0
    years = [int(found["y"])] if found.get("y") else range(today.year, today.year - _YEARS_BACK, -1)
    for year in [today.year - _AGO[found["r"]][1]] if found.get("r") else years:
        with suppress(ValueError):
            if found.get("d"):
                yield (first := date(year, month, int(found["d"]))), first + timedelta(1)
            elif found.get("s"):
                yield _months(year, _SEASONS[found["s"]], 3)
            elif month <= 12:
                yield _months(year, month) if month else _months(year, 1, 12)


def _count(found: dict[str, str]) -> int:
    return _NUMBERS.get(found.get("n") or "a") or int(found["n"])


def _ago(found: dict[str, str], today: date) -> Iterator[Days]:
    yield _back(today, _UNIT_OF[found["u"]], _count(found))


def _past(found: dict[str, str], today: date) -> Iterator[Days]:
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[_UNIT_OF[found["u"]]] * _count(found)
    yield today - timedelta(days), today + timedelta(1)


def _named(found: dict[str, str], today: date) -> Iterator[Days]:
    yield _back(today, *_AGO[found["r"]])


def _weekday(found: dict[str, str], today: date) -> Iterator[Days]:
    name = found["w"]
    rows = (_WEEKDAYS, "月火水木金土日", "一二三四五六天", "월화수목금토일")
    day = next(row.index(name) for row in rows if name in row)
    week = _AGO.get(found.get("r") or "") or _AGO.get(f"{found.get('p')}周")
    first = _back(today, *week)[0] + timedelta(day) if week else today - timedelta((today.weekday() - day) % 7 or 7)
    yield first, first + timedelta(1)


def _names(wanted: Callable[[str], bool]) -> str:
    return f"(?P<r>{'|'.join(sorted(filter(wanted, _AGO), key=len, reverse=True))})"


_OF_YEAR = _names(lambda name: _AGO[name][0] == "year")
_OF_WEEK = _names(lambda name: _AGO[name][0] == "week")
# The most exact come first. Each pattern is compiled only if the query holds one of its cues.
_RULES = (
    ("19|20", rf"(?<![\w./-]){_YEAR}[-/.](?P<m>[01]?\d)(?:[-/.](?P<d>[0-3]?\d))?(?![\d/-]|\.\d)", _calendar),
    (
        "月|월",
        rf"(?:(?:{_YEAR} ?[年년]|{_OF_YEAR})の? ?)?(?<!\d)(?P<m>[01]?\d) ?[月월](?: ?{_DAY} ?[日号일])?",
        _calendar,
    ),
    (_DIGITS, rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR}\b)?", _calendar),
    (_DIGITS, rf"\b{_MONTH},? (?:of )?{_YEAR}\b", _calendar),
    (_DIGITS, rf"\b{_MONTH} {_DAY}\b(?:,? ?{_YEAR}\b)?", _calendar),
    ("|".join(_MONTHS), rf"\b(?:in|of|during|since|last|this|early|late|mid)[ -]{_MONTH}(?: {_OF_YEAR})?", _calendar),
    ("19|20", rf"\b(?P<s>{'|'.join(_SEASONS)}) (?:of )?{_YEAR}\b", _calendar),
    ("19|20", rf"\b(?:in|of|during) {_YEAR}\b", _calendar),
    ("年|년", rf"(?<!\d){_YEAR} ?[年년]", _calendar),
    ("ago|前|전", rf"(?<![a-z\d]){_COUNT} ?{_UNIT}(?:s? ago\b|前| ?전)", _ago),
    (
        "past|last|過去|直近|最近|过去|최근|지난",
        rf"(?:\b(?:past|last) |過去|直近|最近|过去|최근 ?|지난 ?){_COUNT} ?{_UNIT}s?",
        _past,
    ),
    ("past|the last", rf"\b(?:past|(?:in|over) the last) {_UNIT}\b(?! of)", _past),
    ("day", rf"\b(?:last|on) (?P<w>{'|'.join(_WEEKDAYS)})\b", _weekday),
    ("曜|요일", rf"(?:{_OF_WEEK}の? ?)?(?P<w>[月火水木金土日월화수목금토일])(?:曜日?|요일)", _weekday),
    ("周|星期", r"(?P<p>上上|上|本|这)个?(?:周|星期)(?P<w>[一二三四五六天])", _weekday),
    ("|".join({name[-3:] for name in _AGO}), rf"(?<![a-z]){_names(bool)}(?![a-z]| of\b)", _named),
)


def find(text: str, zone: tzinfo, now: float | None = None) -> tuple[list[Period], str]:
    """Returns the periods that a text names, and the text without the words that name them."""
    today = clock.local(time.time() if now is None else now, zone).date()
    text, days = normal(text), list[Days]()
    lower = "".join(character.lower()[0] for character in text)
    for cues, pattern, read in _RULES:
        for match in re.finditer(pattern, lower, re.ASCII) if any(cue in lower for cue in cues.split("|")) else ():
            if named := list(read(match.groupdict(), today)):
                days += named
                start, end = match.span()
                lower, text = (f"{whole[:start]}{' ' * (end - start)}{whole[end:]}" for whole in (lower, text))
    edges = [[datetime(d.year, d.month, d.day, tzinfo=zone) for d in pair] for pair in days]
    for first, last, alone, beside in _HOURS if all(b - a == timedelta(1) for a, b in days) else ():
        names = f"{alone}|{beside}" if days and beside else alone
        if part := re.search(rf"(?<![a-z])(?:{names})(?![a-z])", lower):
            midnights = [start for start, _ in edges] or [datetime(today.year, today.month, today.day, tzinfo=zone)]
            edges = [[midnight + timedelta(hours=hour) for hour in (first, last)] for midnight in midnights]
            text = f"{text[: part.start()]} {text[part.end() :]}"
            break
    return [Period(start.timestamp(), end.timestamp()) for start, end in edges], text
