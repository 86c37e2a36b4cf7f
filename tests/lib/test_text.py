from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lib import markdown
from lib.dates import clock
from lib.errors import BadInput
from lib.text import one_line, slug

TOKYO = ZoneInfo("Asia/Tokyo")
awkward = st.lists(st.sampled_from([*"`\\*_[]()<>!#|~&-+=1.) \na語", "<!--", "```", "](x)", "&amp;", "<b>"])).map(
    "".join
)


@given(awkward)
def test_words_placed_in_markdown_form_nothing_but_text_and_code(text):
    for line in (markdown.inline(text), markdown.code(f"x{text}x")):
        blocks = MarkdownIt("commonmark").enable("strikethrough").parse(line)
        assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
        assert {child.type for block in blocks for child in block.children or []} <= {"text", "code_inline"}


@given(awkward.filter(lambda text: "`" not in text))
def test_words_placed_in_markdown_read_the_same(text):
    blocks = MarkdownIt("commonmark").parse(markdown.inline(text))
    assert "".join(child.content for block in blocks for child in block.children or []) == one_line(text)


@given(st.text())
def test_a_slug_is_one_short_name_that_cannot_pass_for_a_revision(text):
    name = slug(text, "x")
    assert 0 < len(name.encode()) <= 48 and not {"/", ".", " "} & set(name) and "__" not in name


@pytest.mark.parametrize(
    "text",
    [
        "2026-05-12",
        "2026/5/12",
        "2026.05.12",
        "2026年5月12日",
        "２０２６年５月１２日（火）",
        "2026/05/12（火）",
        "2026-05-12 (Tue)",
        "May 12, 2026",
        "12 May 2026",
        "12-May-26",
        "2026年5月12日 火曜日",
        "2026年5月12日星期二",
    ],
)
def test_a_date_is_read_however_it_is_spelled(text):
    assert clock.parse_moment(text, TOKYO) == datetime(2026, 5, 11, 15, tzinfo=UTC).timestamp()
    assert clock.parse_moment(text, TOKYO, end=True) == datetime(2026, 5, 12, 15, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text",
    [
        "2026-05-12 14:30",
        "2026-05-12T05:30:00Z",
        "2026年5月12日 14時30分",
        "2026/5/12 2:30pm",
        "2026年5月12日(火) 午後2時半",
        "2026年5月12日下午2:30",
        "2026-05-12 14h30",
        "20260512 1430",
        "2026-05-12 14:30-15:30",
        "2026/5/12 14:30 – 15:30",
        "2026年5月12日 14時半～15時",
        "2026-05-12T00:30-05:00",
        "2026-05-12 00:30:00-05:00",
        "2026-05-12 00:30 -05:00",
        "2026-05-12 1430-1530",
        "2026-05-12 14:30-16",
        "2026-05-12 14:30-01:00",
        "May 12, 2026 2:30-3:00 PM",
        "May 12, 2026 2:30pm to 4pm",
        "May 12, 2026 - 2:30 PM",
        "2026-05-12 14:30 UTC+9",
        "Tue May 12 2026 00:30:00 GMT-0500",
    ],
)
def test_a_time_is_in_the_stores_zone_unless_it_names_one(text):
    assert clock.iso(clock.parse_moment(text, TOKYO, end=True), TOKYO) == "2026-05-12T14:30:00+09:00"
    assert clock.has_time(text)


def test_the_half_of_the_day_is_the_one_meant():
    hours = {"10:00am-11:00am": 10, "10-11am": 10, "11-1pm": 11, "12-1pm": 12, "11-1am": 23}
    hours |= {"11:30-12:30 pm": 11, "午前12時": 0, "午後12時": 12}
    assert {text: clock.local(clock.parse_moment(f"2026-05-12 {text}", TOKYO), TOKYO).hour for text in hours} == hours


@pytest.mark.parametrize("text", ["Yesterday 21:00", "昨日の午後9時", "昨天21点"])
def test_a_day_may_be_named_from_today(text):
    earliest = datetime.now(TOKYO).date()
    moment = clock.local(clock.parse_moment(text, TOKYO), TOKYO)
    assert earliest <= moment.date() + timedelta(days=1) <= datetime.now(TOKYO).date()
    assert (moment.hour, moment.minute, clock.is_relative(text)) == (21, 0, True)


def test_a_length_of_time_is_read_as_people_type_it():
    assert {clock.parse_duration(text) for text in ("90m", "1h30m", "1.5 Hours", "1時間30分", "９０分钟")} == {5400}
    for text in ("90", "1 month", "-1h", "1h and a bit"):
        with pytest.raises(BadInput, match="10m"):
            clock.parse_duration(text)


@pytest.mark.parametrize("text", ["01/02/2026", "26-05-12", "260512", "May 12", "2026-13-45", "", "9" * 40])
def test_an_ambiguous_or_impossible_date_is_refused_with_the_cure(text):
    with pytest.raises(BadInput, match="YYYY-MM-DD"):
        clock.parse_moment(text, TOKYO)


@pytest.mark.parametrize(
    ("source", "plain"),
    [
        ("- **Fixed** [the sync](../a_(1).md)\n  - in __init__.py", "Fixed the sync in __init__.py"),
        ("> **決定。**です \\[1\\]", "決定。です [1]"),
        ("Pass `**kwargs` and `\\.md`", "Pass `**kwargs` and `\\.md`"),
        ("1. ![A chart](c.png)\n2. Done", "1. A chart 2. Done"),
    ],
)
def test_plain_text_keeps_the_words_and_the_code(source, plain):
    assert markdown.plain_text(source) == plain


@pytest.mark.parametrize(
    ("text", "separated"),
    [
        ("Changes:\n- Read it\n- Write it\n\nThat is all", "Changes:\n- Read it;\n- Write it;\n\nThat is all"),
        ("**Files:**\n1. One.\n2. 二つ目。\n3. Three", "**Files:**\n1. One.\n2. 二つ目。\n3. Three"),
        ("\n- One \r\n- Two", "\n- One; \r\n- Two"),
        ("```yaml\n- run: make\n- run: test\n```", "```yaml\n- run: make\n- run: test\n```"),
        ("A wrapped\nline\n\n- with an item that\n  goes on", "A wrapped\nline\n\n- with an item that\n  goes on"),
    ],
)
def test_list_items_stay_apart_on_one_line(text, separated):
    assert markdown.separate_items(text) == separated
