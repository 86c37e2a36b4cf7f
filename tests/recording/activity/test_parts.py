import pytest
from hypothesis import given
from hypothesis import strategies as st

from recording.activity import lists, privacy, stretches
from recording.activity.events import Event, outside

spans = st.tuples(st.integers(0, 12000), st.integers(0, 5000)).map(lambda pair: (pair[0], sum(pair)))
events = st.lists(st.builds(lambda span, title: Event(*span, "app", title), spans, st.sampled_from("abc")), max_size=12)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("https://dana:pw@a.example/x?q=delta+sync&page=2", "https://a.example/x?q=delta+sync&page=2"),
        ("https://a.example/cb?code=1234&state=x&lang=ja", "https://a.example/cb?lang=ja"),
        ("https://a.example/#access_token=abc&expires_in=60", "https://a.example/#expires_in=60"),
        ("https://a.example/#/reset?Token=abc", "https://a.example/#/reset"),
        ("https://a.example/f#Zx81kQp0Lm3Vb7Yt2Rs9", "https://a.example/f"),
        ("https://a.example/guide#getting-started-with-oauth2", "https://a.example/guide#getting-started-with-oauth2"),
        ("https://a.example/?t=9f86d081884c7d659a2feaa0c55ad015", "https://a.example/"),
        ("https://a.example/?next=https%3A%2F%2Fb.example%2F%3Fkey%3D1", "https://a.example/"),
        ("https://a.example/open?id=1BxiMVs0XRA5nFMdKvBd", "https://a.example/open?id=1BxiMVs0XRA5nFMdKvBd"),
        ("https://a.example/reset-password/Zx81kQp0Lm3Vb7Yt2Rs9", "https://a.example/reset-password/"),
        ("https://a.example/cart;jsessionid=12AB?author=dana", "https://a.example/cart?author=dana"),
        ("https://a.example/?q=%E6%8F%90%E6%A1%88%E6%9B%B8", "https://a.example/?q=%E6%8F%90%E6%A1%88%E6%9B%B8"),
        ("file:///home/dana/a <b>.pdf", "file:///home/dana/a%20%3Cb%3E.pdf"),
        ("chrome://settings/passwords", ""),
        ("javascript:alert(1)", ""),
        ("http://[broken", ""),
    ],
)
def test_a_url_keeps_what_leads_back_and_loses_its_secrets(typed, kept):
    assert privacy.clean_url(typed) == kept


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("(3) Inbox\n- Mail", "Inbox - Mail"),
        ("a.example/cb?code=1234 - Viewer", "a.example/cb - Viewer"),
        ("psql dana:hunter2@db.example", "psql db.example"),
        ("export KEY=ghp_" + "a1B2" * 9, "export KEY=[REDACTED]"),
        ("Is C# = Java? 10:30 meeting", "Is C# = Java? 10:30 meeting"),
    ],
)
def test_a_title_loses_its_secrets(typed, kept):
    assert privacy.clean_title(typed) == kept


@pytest.mark.parametrize(
    ("typed", "url", "admitted"),
    [
        ("*.Bank.example", "https://BANK.example./", False),
        ("bank.example", "https://bank.example.org/", True),
        (
            "銀行.example",
            "https://www.xn--jny749c.example/".replace("xn--jny749c", "銀行".encode("idna").decode()),
            False,
        ),
        ("git.example/dana/", "https://git.example/Dana/diary", False),
        ("git.example/dana", "https://git.example/danamics", True),
        ("localhost:3000", "http://localhost:8000/", True),
        ("[::1]", "http://[::1]:80/", False),
    ],
)
def test_a_site_covers_its_subdomains_and_no_lookalike(typed, url, admitted):
    assert lists.Lists((), (), (), (lists.site(typed),)).admits_url(url) is admitted


def seconds(found):
    return {(one.title, at) for one in found for at in range(one.start, max(one.end, one.start + 1))}


@given(events, st.lists(spans, max_size=4))
def test_exactly_the_closed_time_is_cut(found, closed):
    assert seconds(outside(found, closed)) == {s for s in seconds(found) if not any(a <= s[1] < b for a, b in closed)}


@given(events)
def test_stretches_lose_nothing_and_reading_again_changes_none(found):
    first = stretches.gather(found)
    assert seconds(one for stretch in first for one in stretch.events) == seconds(found)
    assert all(stretch.end - stretch.start <= stretches.LONGEST_SECONDS for stretch in first)
    kept = [stretches.documents(stretch.events) for stretch in first]
    again = stretches.gather(found, [stretches.Stretch(stretches.events_of(documents)) for documents in kept])
    assert [set(stretches.documents(stretch.events)) for stretch in again] == list(map(set, kept))
