"""Filters, privacy, and what `search`, `recent` and `show` print."""

import os
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from lib.errors import BadInput
from recall.search import printing, showing
from recall.search.recent import recent
from tests.benchmarks.harness import machine_in
from tests.support.machine import DATA, ROOT
from tests.support.notes import hits, put, put_page, titles
from tests.support.sessions import Session


def moment(day):
    return datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()


def inherit(machine):
    shutil.copytree(DATA / "predecessor-store/memory", machine.store, dirs_exist_ok=True)
    machine.flush()
    return machine


@pytest.fixture(scope="module")
def inherited(tmp_path_factory):
    """For the tests that change nothing."""
    with machine_in(tmp_path_factory.mktemp("inherited")) as machine:
        yield inherit(machine)


def test_filters_apply_before_ranking(machine):
    for number in range(12):
        put(machine, f"okapi {number}", "Okapi, okapi.", project="zoo")
    labels = {"project": "Park", "tags": ["Rare", "a=b"], "participants": ["Dana Whitlock"], "type": "proj/log"}
    put(machine, "faint", "One okapi among other things.", "entry", "2026-04-10", **labels)
    machine.flush()
    for filters in (
        {"scope": ["entry"]},
        {"scope": ["proj/log"]},
        {"project": "park"},
        {"tags": ["rare", "a=b"]},
        {"person": "dana whitlock"},
        {"since": moment("2026-04-01")},
    ):
        assert titles(machine, "okapi", top=1, **filters) == ["faint"], filters
    assert hits(machine, "okapi", tags=["rare", "other"]) == hits(machine, "okapi", until=moment("2026-03-01")) == []
    found = machine.json("search", "okapi", "--since", "2026/4/10", "--until", "2026年4月10日", "--tag", "rare")
    assert [hit["title"] for hit in found] == ["faint"]


def test_a_person_is_found_under_every_name_once_merged(machine):
    inherited = inherit(machine)
    review = 'Q2 review: "delta sync" #2'
    assert titles(inherited, "同期 sync", person="森川直人さん") == [review]
    inherited.run("wiki", "merge", "森川直人", "ミナト物流森川", "--apply")
    inherited.flush()
    assert set(titles(inherited, "同期 sync", person="森川直人")) == {review, "在庫同期の定例"}


def test_a_resumed_session_is_in_the_days_it_was_worked_on(machine):
    worked = ["2026-03-02T10:00/2026-03-02T11:00", "2026-03-20T10:00/2026-03-20T11:00"]
    put(machine, "resumed", "An okapi.", "session", worked=worked, ended_at="2026-03-20T11:00")
    machine.flush()
    assert titles(machine, "okapi", since=moment("2026-03-19")) == ["resumed"]
    assert titles(machine, "okapi", since=moment("2026-03-05"), until=moment("2026-03-10")) == []


def test_a_page_comes_after_the_episode_it_cites_unless_asked_for_by_name(machine):
    file = put(machine, "visit", "We walked about for a long time.\n" * 40 + "At the zoo we saw an okapi.")
    put_page(machine, "mine.md", "Okapi zoo", f"- okapi ([source](../{file.relative_to(machine.store)}))")
    machine.flush()
    found = [hit.title for hit in hits(machine, "okapi")]
    assert found[0] == "visit" and "Okapi zoo" in found
    assert hits(machine, "okapi zoo")[0].path == "wiki/mine.md"
    assert hits(machine, file.stem) == []
    file.unlink()
    machine.flush()
    assert hits(machine, "okapi") == []


def test_private_kinds_and_their_pages_never_reach_an_agent(machine):
    inherited = inherit(machine)
    settings = inherited.store / "store.toml"
    settings.write_text(settings.read_text().replace("private_kinds = []", 'private_kinds = ["diary"]'))
    put_page(inherited, "mine.md", "Mine", "肩の荷 [raw](../raw/diary/2026-04-14/224117_diary.md)")
    inherited.flush()
    found = hits(inherited, "肩の荷")
    assert {hit.kind for hit in found} == {"diary", "wiki"}
    assert hits(inherited, "肩の荷", agent=True, superseded=True) == []
    assert inherited.json("search", "肩の荷", env={"CLAUDECODE": "1"}) == []
    with inherited.memory(agent=True) as memory:
        assert recent(memory, ["diary"]) == []
        for hit in found:
            with pytest.raises(BadInput):
                showing.find(memory, hit.id)


def test_search_keeps_the_predecessors_flags_and_keys(inherited):
    flags = ("--scope", "session", "--top", "5", "--low-score-threshold", "0.1")
    (hit,) = inherited.json("search", "REQ-002", *flags)
    assert hit["path"] == str(inherited.store / "raw/session/2026-04-14/090211_ac54dda1_3f9c2a71.md")
    assert hit["frontmatter"]["tags"] == "[performance, delta-sync]" and hit["score"] > 0.5
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["REQ-002"]
    everything = inherited.json("search", "同期", "--scope", "session", "--include-superseded", "--no-dedupe")
    assert {hit["frontmatter"]["status"] for hit in everything} == {"active", "superseded"}
    assert len({hit["path"] for hit in everything}) < len(everything)
    printed = inherited.run("search", "差分同期", "REQ-002", "--top", "1").stdout
    assert printed.startswith("### 1. 差分同期の試作  _(score: ") and f"`{hit['id']}`" in printed


def test_a_digest_is_found_by_its_own_words_and_its_cut_title_prints_cleanly(machine):
    Session(machine).turn(f"Find out why this hangs: `pytest {'tests/test_cart.py ' * 9}`").record()
    assert hits(machine, "summarized by a model", scope=["session"]) == []
    [hit] = hits(machine, "hangs", scope=["session"])
    with machine.memory() as memory:
        heading = printing.hit_markdown(memory, 1, hit).splitlines()[0]
    assert "`pytest tests/" in heading and "\\" not in heading


def test_a_page_is_as_private_as_the_episodes_it_cites_whatever_their_folder(machine):
    (machine.store / "raw/journal").mkdir(parents=True)
    (machine.store / "raw/journal/a.md").write_text("---\nkind: diary\n---\nWalked home.")
    put_page(machine, "mine.md", "Mine", "okapi [then](../raw/journal/a.md)")
    (machine.store / "store.toml").write_text('private_kinds = ["diary"]')
    machine.flush()
    assert [hit.title for hit in hits(machine, "okapi")] == ["Mine"] and hits(machine, "okapi", agent=True) == []


def test_recent_lists_the_newest_revisions_newest_first(inherited):
    listed = inherited.json("recent", "--project", "stock-sync")
    assert [episode["title"] for episode in listed] == ["Sync lag alert", "差分同期の試作"]
    assert listed[1]["duration_minutes"] == "46" and all(isinstance(value, str) for value in listed[0].values())
    assert inherited.run("recent", "--kind", "diary", "--top", "1", "--format", "paths").stdout.endswith("bread.md\n")


def test_recent_can_look_back_only_some_days(machine):
    put(machine, "old", "Then.", date="2020-01-01")
    put(machine, "fresh", "Now.", date=f"{datetime.now(UTC):%F}")
    with machine.memory() as memory:
        assert [episode.title for episode in recent(memory, days=2)] == ["fresh"]


def test_show_takes_whatever_a_hit_names(inherited):
    with inherited.memory() as memory:
        for hit in hits(inherited, "同期", top=50, superseded=True):
            assert showing.find(memory, hit.id).path == showing.find(memory, str(inherited.store / hit.path)).path
        assert showing.find(memory, "projects/stock-sync").kind == "wiki"
    assert "倉庫側の時計は最大2秒ずれる。" in inherited.run("show", "3f9c2a").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("search", "x", "--scope", "sesion"), "'sesion'"),
        (("search", "x", "--since", "soon"), "not a date"),
        (("search", "x", "--since", "2026-05-01", "--until", "2026-04-01"), "swap"),
        (("search", "x", "--tpo", "3"), "--tpo"),
        (("show", "../../etc/hosts"), "No episode"),
    ],
)
def test_bad_input_names_its_cause(machine, arguments, cause):
    assert cause in machine.run(*arguments, code=2).stderr


def test_a_reader_that_stops_early_gets_no_error_message(machine):
    put(machine, "Feeding", "The okapi eats leaves.")
    reading, writing = os.pipe()
    os.close(reading)
    command = [ROOT / "bin/episodic", "search", "okapi"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, env=machine.env)
    os.close(writing)
    assert done.stderr == b""
