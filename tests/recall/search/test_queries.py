"""What people type, and what it finds."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.dates import phrases
from lib.errors import BadInput
from recall.search import passages
from tests.benchmarks.harness import machine_in
from tests.support.notes import hits, put, titles

TEXTS = {
    "keys": "We chose Postgres for idempotency keys, since the charge commits with them (REQ-002).",
    "disk": "Postgres ran out of disk. See REQ-003 and ticket 7 at the café.",
    "crash": "TypeError: Cannot read properties of undefined\n  at parseHeader (src/mail/headers.ts:88:21)",
    "rows": "We parse each row after the header, in load_user_rows. It is on GitHub.",
    "nas": "設定ファイルをNASに保存した。猫が邪魔をした。",
    "deploy": "billing-api は Argo CD で本番へデプロイする。",
    "lock": "两个事务以相反的顺序更新库存表，导致死锁",
    "login": "사파리에서 로그인이 풀렸다. 집에 가서 고쳤다.",
    "ship": "search-api goes out when a tag is pushed: CI will deploy it.",
    "chat": "What kind of thing did they mention? Talking is how you get to know.",
    "hamlet": "To be or not to be",
    "long": "Nothing of note here. " * 300 + "The okapi <b>appears</b> [late](http://x.test). " + "More. " * 90,
}


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    with machine_in(tmp_path_factory.mktemp("shelf")) as machine:
        for title, text in TEXTS.items():
            put(machine, title, text)
        machine.flush()
        yield machine


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("why did we choose Postgres for idempotency?", "keys"),
        ("what did we choose", "keys"),
        ("committing", "keys"),
        ("idempo", "keys"),
        ("have we seen this error before? out of disk", "disk"),
        ("cafe", "disk"),
        ("7", "disk"),
        ("parseHeader", "crash"),
        ("parseheader", "crash"),
        ("parse_header", "crash"),
        ("loadUserRows", "rows"),
        ("github", "rows"),
        ("/Users/dev/shop/src/mail/headers.ts", "crash"),
        ("TypeError: Cannot read properties of null (reading 'x') at parseHeader (a.ts:1:2)", "crash"),
        ("設定", "nas"),
        ("猫", "nas"),
        ("猫はどこ？", "nas"),
        ("ＮＡＳ", "nas"),
        ("ﾌｧｲﾙ", "nas"),
        ("テ\u3099フ\u309aロイ", "deploy"),
        ("billing-api はどうデプロイする？", "deploy"),
        ("search-api はどうデプロイする？", "ship"),
        ("deployment", "deploy"),
        ("what kind of disk did we mention?", "disk"),
        ("mention", "chat"),
        ("死锁是怎么发生的？", "lock"),
        ("锁", "lock"),
        ("로그인", "login"),
        ("집은", "login"),
        ("to be or not to be", "hamlet"),
    ],
)
def test_the_right_episode_comes_first(shelf, query, title):
    assert titles(shelf, query)[0] == title


def test_an_identifier_does_not_find_its_neighbours(shelf):
    assert titles(shelf, "REQ-002") == ["keys"]
    assert titles(shelf, "REQ-999") == []


@given(st.text(min_size=1) | st.text(" \"'*^:(){}-+,.NEAROTD\0\ud800設のか0123年月", min_size=1))
def test_no_query_is_a_syntax_error(shelf, query):
    for hit in hits(shelf, query + "."):
        assert all(0 <= start < end <= len(hit.snippet) for start, end in hit.marks)


@pytest.mark.parametrize("query", ["", " \n", "word " * 5000])
def test_an_empty_or_endless_query_is_refused(shelf, query):
    with pytest.raises(BadInput, match="The query is"):
        hits(shelf, query)


def test_the_snippet_is_short_shows_the_match_and_stays_text(shelf):
    (hit,) = hits(shelf, "okapis", scope=["minutes"])
    assert len(hit.snippet) <= 200
    assert r"**okapi** \<b>appears\</b> \[late\]" in hit.highlighted()
    assert hits(shelf, "設定ファイル")[0].highlighted().startswith("**設定ファイル**を")


def test_a_score_says_how_much_of_the_query_was_found(shelf):
    assert hits(shelf, "idempotency")[0].score > 0.8
    assert hits(shelf, "idempotency giraffe volcano trombone ukulele")[0].score < 0.3


@given(st.text("ab .。\n設,", max_size=60), st.integers(1, 60))
def test_passages_are_bounded_and_lose_nothing(unit, times):
    cut = list(passages.split(unit * times))
    assert "".join("".join(cut).split()) == "".join((unit * times).split())
    assert all(len(passage.encode()) <= 4 * passages.SIZE for passage in cut)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 2026-03-02", "2026-03-02", "2026-03-02"),
        ("2 March, 2026", "2026-03-02", "2026-03-02"),
        ("March 2nd 2025", "2025-03-02", "2025-03-02"),
        ("in Feb 2024", "2024-02-01", "2024-02-29"),
        ("２０２６年３月２日の会議", "2026-03-02", "2026-03-02"),
        ("去年の12月", "2025-12-01", "2025-12-31"),
        ("2026년 3월", "2026-03-01", "2026-03-31"),
        ("last week", "2026-05-04", "2026-05-10"),
        ("先月の障害", "2026-04-01", "2026-04-30"),
        ("昨天做了什么", "2026-05-12", "2026-05-12"),
        ("一昨日", "2026-05-11", "2026-05-11"),
        ("어제", "2026-05-12", "2026-05-12"),
        ("three days ago", "2026-05-10", "2026-05-10"),
        ("2週間前", "2026-04-27", "2026-05-03"),
        ("in the past 3 days", "2026-05-10", "2026-05-13"),
        ("last Friday", "2026-05-08", "2026-05-08"),
        ("先週の火曜日", "2026-05-05", "2026-05-05"),
        ("上周三", "2026-05-06", "2026-05-06"),
    ],
)
def test_dates_are_read(text, first, last):
    ((start, end),), _ = phrases.find(text, UTC, datetime(2026, 5, 13, 12, tzinfo=UTC).timestamp())
    assert [f"{datetime.fromtimestamp(moment, UTC):%F}" for moment in (start, end - 1)] == [first, last]


@pytest.mark.parametrize("text", ["it may fail", "port 2024", "v1.2024.3", "2026-13-45", "raw/2026-03-02/x.md"])
def test_other_numbers_and_words_are_no_dates(text):
    assert phrases.find(text, UTC) == ([], text)


def test_a_date_in_the_query_lifts_its_episodes(machine):
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%F}"
    put(machine, "old", "The deploy failed. The deploy failed again.", date="2025-03-02")
    put(machine, "new", "The deploy failed, among many other things that happened.", date=yesterday)
    put(machine, "lunch", "Noodles.", date=yesterday)
    machine.flush()
    assert titles(machine, "deploy failed yesterday")[:2] == ["new", "old"]
    assert titles(machine, "deploy failed in March 2025") == ["old", "new"]
    for question in ("what did I work on yesterday?", "昨日は何をした？", "昨天做了什么"):
        assert sorted(titles(machine, question)) == ["lunch", "new"]


@pytest.mark.parametrize(
    ("text", "day", "hours"),
    [
        ("what was I doing before lunch?", 13, (0, 13)),
        ("what did I do this morning", 13, (0, 12)),
        ("yesterday afternoon", 12, (12, 18)),
        ("昨日の午後は何をした", 12, (12, 18)),
        ("午饭前我做了什么", 13, (0, 13)),
    ],
)
def test_a_part_of_a_day_is_a_period(text, day, hours):
    periods, _ = phrases.find(text, UTC, datetime(2026, 5, 13, 20, tzinfo=UTC).timestamp())
    assert periods == [tuple(datetime(2026, 5, day, hour, tzinfo=UTC).timestamp() for hour in hours)]
