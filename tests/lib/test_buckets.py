from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.dates import buckets, ranges
from lib.dates.buckets import LEVELS, Period
from lib.errors import BadInput

TOKYO = ZoneInfo("Asia/Tokyo")
CHANGES = [
    ("America/New_York", "2026-03-08"),
    ("America/New_York", "2026-11-01"),
    ("Australia/Lord_Howe", "2026-04-05"),  # half an hour back
    ("Australia/Lord_Howe", "2026-10-04"),
    ("America/Havana", "2026-03-08"),  # no midnight
    ("America/Havana", "2026-11-01"),  # two midnights
    ("America/Sao_Paulo", "2018-02-18"),  # from midnight back to 23:00
    ("America/St_Johns", "2010-11-07"),  # from 00:01 back into the day before
    ("Pacific/Apia", "2011-12-30"),  # a whole day skipped
    ("Pacific/Chatham", "2026-04-05"),  # at a quarter to the hour
    ("Antarctica/Troll", "2026-10-25"),  # two hours
    ("Asia/Kathmandu", "1986-01-01"),
]


@st.composite
def moments(draw):
    name, day = draw(st.sampled_from(CHANGES))
    zone = ZoneInfo(name)
    near = st.integers(-200, 200).map(lambda n: n * 600) | st.integers(-(10**8), 10**8)
    return datetime.fromisoformat(day).replace(tzinfo=zone).timestamp() + draw(near) + draw(
        st.sampled_from([0, -0.5])
    ), zone


@settings(max_examples=600)
@given(moments(), st.sampled_from(LEVELS))
def test_buckets_tile_time_and_their_names_read_back(at, level):
    moment, zone = at
    bucket = buckets.containing(moment, level, zone)
    assert bucket.start <= moment < bucket.end
    assert buckets.containing(bucket.start, level, zone) == bucket == buckets.containing(bucket.end - 0.5, level, zone)
    assert buckets.containing(bucket.end, level, zone).start == bucket.end
    assert buckets.containing(bucket.start - 0.5, level, zone).end == bucket.start
    assert ranges.parse(buckets.name(bucket, zone), zone) == bucket


@settings(max_examples=400)
@given(moments())
def test_each_bucket_lies_inside_one_of_the_next_level(at):
    moment, zone = at
    for lower, higher in [*pairwise(LEVELS[:6]), ("day", "month")]:
        inner, outer = (buckets.containing(moment, level, zone) for level in (lower, higher))
        assert outer.start <= inner.start < inner.end <= outer.end
    assert buckets.day_of(buckets.containing(moment, "week", zone).start, zone).weekday() == 0


@pytest.mark.parametrize(
    ("zone", "day", "begins", "hours", "counts"),
    [
        ("America/New_York", "2026-03-08", "00:00", 23, [138, 46, 23, 8]),
        ("America/New_York", "2026-11-01", "00:00", 25, [150, 50, 25, 8]),
        ("Australia/Lord_Howe", "2026-04-05", "00:00", 24.5, [147, 49, 24, 8]),
        ("Australia/Lord_Howe", "2026-10-04", "00:00", 23.5, [141, 47, 24, 8]),
        ("America/Havana", "2026-03-08", "01:00", 23, [138, 46, 23, 8]),
        ("America/Havana", "2026-11-01", "00:00", 25, [150, 50, 25, 8]),
        ("Asia/Kathmandu", "2026-06-01", "00:00", 24, [144, 48, 24, 8]),
    ],
)
def test_a_day_has_the_buckets_that_its_clock_showed(zone, day, begins, hours, counts):
    zone = ZoneInfo(zone)
    period = ranges.parse(day, zone)
    assert f"{datetime.fromtimestamp(period.start, zone):%H:%M}" == begins
    assert period.end - period.start == hours * 3600
    assert [len(list(buckets.covering(*period, level, zone))) for level in buckets.MINUTES] == counts


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("2026", "2026"),
        ("2026年3月", "2026-03"),
        ("２０２６／０３", "2026-03"),
        ("2026-w1", "2026-W01"),
        ("2026年3月8日", "2026-03-08"),
        ("2026-03-08 14:25", "2026-03-08T14:00+09:00/1h"),
        ("2026-03-08/week", "2026-W10"),
        ("2026-03-02..2026-03-08", "2026-W10"),
        ("2026-01..2026-02", "2026-01-01..2026-02-28"),
        ("2026-03-08 09:15..2026-03-08 11:00", "2026-03-08T09:15+09:00..2026-03-08T11:00+09:00"),
    ],
)
def test_periods_are_read_as_people_write_them(typed, name):
    assert buckets.name(ranges.parse(typed, TOKYO), TOKYO) == name


@pytest.mark.parametrize("typed", ["2026-13", "2025-W53", "soon", "", "03/04/2026", "2026..2025", "1..2..3", "9999"])
def test_what_is_no_period_is_refused(typed):
    with pytest.raises(BadInput):
        ranges.parse(typed, TOKYO)


def test_a_stretch_that_ends_at_an_edge_stays_before_it():
    assert not Period(10, 20).meets(5, 10)
    assert Period(10, 20).meets(10, 10)
    assert not Period(10, 20).meets(20, 20)
