import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from lib.dates import buckets, clock, ranges
from lib.errors import BadInput

TOKYO = ZoneInfo("Asia/Tokyo")
NOW = datetime(2026, 5, 13, 15, 30, tzinfo=TOKYO).timestamp()


@pytest.fixture
def wednesday(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("last-week", "2026-W19"),
        ("Last week", "2026-W19"),
        ("先週", "2026-W19"),
        ("this-month", "2026-05"),
        ("last-year", "2025"),
        ("2026-W10", "2026-W10"),
        ("March 2026", "2026-03"),
        ("2 days ago", "2026-05-11"),
        ("last friday", "2026-05-08"),
        ("２０２６年３月８日（日）", "2026-03-08"),
        ("2026-03-01..last-month", "2026-03-01..2026-04-30"),
        ("2026-03-08T14:10/30min", "2026-03-08T14:00+09:00/30min"),
    ],
)
def test_a_period_means_the_same_alone_and_as_both_ends_of_a_range(wednesday, typed, name):
    assert buckets.name(ranges.parse(typed, TOKYO), TOKYO) == name
    assert buckets.name(ranges.between(typed, typed, TOKYO), TOKYO) == name


@pytest.mark.parametrize("typed", ["3d", "72 hours", "３ｄ", "3日間", "3天"])
def test_a_length_of_time_reaches_back_from_now(wednesday, typed):
    assert clock.iso(ranges.edge(typed, TOKYO, end=True), TOKYO) == "2026-05-10T15:30:00+09:00"
    assert ranges.parse(typed, TOKYO) == ranges.between(typed, None, TOKYO)


@pytest.mark.parametrize("typed", ["12日", "March 8", "..", "..2026", " "])
def test_an_unclear_or_open_start_is_refused(typed):
    with pytest.raises(BadInput):
        ranges.edge(typed, TOKYO)


@pytest.mark.parametrize("command", [["search", "okapi"], ["timeline"], ["forget"]])
def test_every_command_takes_the_same_range(machine, command):
    assert machine.run(*command, "--since", "last-month", "--until", "0.5h").returncode == 0
