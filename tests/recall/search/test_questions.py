"""Questions that are more than their words: they name a person, a kind of episode, or the present."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.store import saving
from recall.search import weights
from tests.benchmarks.harness import machine_in
from tests.support.lessons import teach
from tests.support.notes import hits, put, titles
from tests.support.timeline import set_store
from wiki.extraction.answers import Article, Extraction, Person, extraction_name


def read(machine, title, answer, lender=None):
    """Stores a reading of an episode, as the wiki's model would."""
    with machine.memory() as memory:
        known = {episode.title: episode for episode in memory.episodes.find()}
        inputs = {known[name].id: known[name].fingerprint for name in filter(None, (title, lender))}
        saving.save_fact(memory, known[title].id, extraction_name(known[title], 0), inputs, answer)


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    with machine_in(tmp_path_factory.mktemp("month")) as machine:
        put(machine, "Redis", "Redis holds carts. We decided so for speed.", date="2026-05-01")
        put(machine, "Carts", "After a long trial, we decided that carts leave Redis for tables.", date="2026-05-02")
        put(machine, "締め時刻", "23時にする。", date="2026-05-01")
        put(machine, "倉庫", "倉庫からの要望を受けて、締め時刻を22時に変えた。", date="2026-05-02")
        put(machine, "Weather", "It is still raining.", date="2026-05-03", keywords=["drizzle", "umbrella"])
        put(machine, "定例", "年末は出荷を止める。高橋さんが手順書を作る。", date="2026-05-04")
        put(machine, "Call", "Ren Takahashi will estimate the move.", date="2026-05-05")
        put(machine, "Webhook retries", "Webhook retries now back off.", "session", "2026-05-06")
        put(machine, "Session cookie", "The session cookie expired early.", "session", "2026-05-06")
        put(machine, "Delivery", "A webhook may arrive twice. Retries need a limit.", "web", "2026-05-07")
        put(machine, "Evening", "Walked by the river.", "diary", "2026-05-07")
        put(machine, "Lint", "Tidied imports.", "session", "2026-05-09T09:00:00Z")
        put(machine, "Supper", "Made soup.", "diary", "2026-05-09T21:00:00Z")
        machine.flush()
        ren = Person("高橋蓮", aliases=("高橋さん", "Ren Takahashi"), context="Writes the manual.")
        read(machine, "定例", Extraction((ren,), (), summary="Shipping freezes over New Year.", keywords=("runbook",)))
        read(machine, "Call", Extraction((ren,), ()))
        read(machine, "Delivery", Article("Handlers must be idempotent.", keywords=("冪等",)))
        put(machine, "倉庫の見学", "高橋蓮と棚を見た。", "session", "2026-05-08")
        machine.flush()
        yield machine


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("Redis", "Redis"),
        ("is Redis still there?", "Carts"),
        ("what did we decide about Redis?", "Carts"),
        ("why did we decide on Redis?", "Redis"),
        ("締め時刻", "倉庫"),
        ("締め時刻はなぜ23時？", "締め時刻"),
        ("今の締め時刻は？", "倉庫"),
        ("when is the shipping freeze?", "定例"),
        ("idempotent handlers", "Delivery"),
        ("冪等とは", "Delivery"),
        ("who writes the runbook?", "定例"),
        ("what did I work on on 2026-05-09?", "Lint"),
        ("webhook retries", "Webhook retries"),
        ("that article about webhook retries", "Delivery"),
        ("webhook の記事", "Delivery"),
        ("关于webhook的文章", "Delivery"),
        ("2026年5月7日の日記", "Evening"),
        ("session cookie", "Session cookie"),
        ("who is Takahashi?", "高橋蓮"),
        ("高橋さんって誰？", "高橋蓮"),
        ("what will 高橋さん estimate?", "Call"),
    ],
)
def test_the_right_memory_comes_first(month, question, title):
    assert hits(month, question)[0].title == title


def test_a_name_finds_the_persons_other_names(month):
    (hit,) = hits(month, "takahashi", scope=["session"])
    assert hit.highlighted() == "**高橋蓮**と棚を見た。"


@given(st.text("Takhsi 高橋蓮さん誰\"'()*.-", max_size=12))
def test_no_name_is_a_syntax_error(month, rest):
    assert hits(month, f"Takahashi {rest}")


def test_a_hit_by_title_or_label_shows_its_opening(month):
    assert hits(month, "weather")[0].snippet == "It is still raining."
    assert hits(month, "drizzle")[0].highlighted() == "**drizzle** — It is still raining."


def test_a_reading_is_not_shown_once_what_it_drew_on_is_private(machine):
    put(machine, "Visit", "She came by.")
    put(machine, "Evening", "My sister Hina called.", "diary")
    machine.flush()
    read(machine, "Visit", Extraction((), (), summary="Hina came by."), lender="Evening")
    assert titles(machine, "Hina", scope=["minutes"]) == ["Visit"]
    set_store(machine, "UTC", private_kinds=["diary"])
    machine.flush()
    assert hits(machine, "Hina", agent=True) == []


def test_of_more_matches_than_are_scored_the_fullest_titled_and_newest_are_kept(machine, monkeypatch):
    put(machine, "Both", "An okapi and a tapir.", date="2025-01-01")
    put(machine, "Okapi", "It was there.", date="2025-01-02")
    for day in range(1, 13):
        put(machine, f"a{day}", "An okapi.", date=f"2026-03-{day:02}")
        put(machine, f"b{day}", "A tapir.", date=f"2026-03-{day:02}")
    machine.flush()
    monkeypatch.setattr(weights, "POOL", 0)
    monkeypatch.setattr(weights, "SHORTLIST", 0)
    assert titles(machine, "okapi tapir", top=1, scope=["minutes"]) == ["Both"]
    assert titles(machine, "okapi", top=2, scope=["minutes"]) == ["Okapi", "a12"]
    assert titles(machine, "okapi on 2026-03-01", top=1, scope=["minutes"]) == ["a1"]


def test_a_resumed_session_shows_its_days_its_time_at_work_and_more_than_a_keyword(machine):
    worked = ["2026-05-28T20:26:40Z/2026-05-28T20:56:40Z", "2026-05-29T20:17:40Z/2026-05-29T20:27:40Z"]
    said = {"keywords": ["okapi", "tapir"]}
    teach(machine, "Cache", 0, said, {}, body="Rates are cached.", worked=worked, duration_minutes=1441)
    shown = machine.run("search", "tapir", "--top", "1").stdout
    assert "2026-05-28 – 2026-05-29" in shown and "— Overview: Rates are cached." in shown and "okapi" not in shown
    assert ", 40 min" in machine.run("recent").stdout


def test_a_decision_is_quoted_with_its_own_reason(machine):
    decisions = (
        f"- Drop vendor{n}, {'as we said ' * 12}\n  - **Reason**: cause{n} {'and so on ' * 9}" for n in range(4)
    )
    put(machine, "Vendors", "\n".join(decisions))
    machine.flush()
    assert all(f"cause{n}" in hits(machine, f"vendor{n}")[0].snippet for n in range(4))
