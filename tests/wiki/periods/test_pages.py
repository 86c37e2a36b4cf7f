import re

import pytest

from lib.catalog.timeline import EVERYTHING
from lib.dates import ranges
from tests.support.timeline import record, remove, session, set_store
from wiki.periods import summarizing

PAGE = "wiki/timeline/2026-W10.md"


@pytest.fixture
def source(machine, model):
    """The one input of a stored summary."""
    set_store(machine, language="ja")
    machine.use_model(model)
    model.answer = {"overview": "同期を直した。", "decisions": [{"text": "![x](http://a.invalid) WAL", "sources": [1]}]}
    with machine.memory() as memory:
        entry = record(memory, "2026-03-02 09:00", "WAL にした", type="note")
        period = ranges.parse("2026-W10", memory.zone)
        summarizing.summarize(memory, summarizing.request_for(memory, period, EVERYTHING))
    machine.flush()
    return entry


def test_a_stored_summary_becomes_a_page_that_links_its_inputs_and_says_when_it_is_stale(machine, new_machine, source):
    page = machine.store / PAGE
    written = page.read_text()
    assert "## 決定事項\n\n- !\\[x\\]" in written
    links = re.findall(r"\]\((\.\./[^)]+)\)", written)
    assert len(links) == 2 and all((page.parent / link).exists() for link in links)
    assert "timeline/2026-W10.md" in (machine.store / "wiki/index.md").read_text()
    new_machine("laptop").flush()
    assert page.read_text() == written
    with machine.memory() as memory:
        record(memory, "2026-03-02 18:00", "late", type="note")
    machine.flush()
    assert "stale: true" in page.read_text()


@pytest.mark.parametrize("fate", ["gone", "private"])
def test_the_page_goes_with_an_input(machine, source, fate):
    assert (machine.store / PAGE).exists()
    remove(machine, source) if fate == "gone" else set_store(machine, private_kinds=["entry"], language="ja")
    machine.flush()
    assert not (machine.store / PAGE).exists()


@pytest.mark.parametrize("gone", ["input", "fact"])
def test_days_and_hours_are_reached_from_the_index_through_their_month(machine, source, gone):
    with machine.memory() as memory:
        for name in ("2026-03-02", "2026-03-02T09:00"):
            summarizing.summarize(memory, summarizing.request_for(memory, ranges.parse(name, memory.zone), EVERYTHING))
    machine.flush()
    index, days = machine.store / "wiki/index.md", machine.store / "wiki/timeline/2026-03-days.md"
    assert "timeline/2026-03-days.md" in index.read_text() and "2026-03-02" not in index.read_text()
    links = re.findall(r"\]\(([^)]+)\)", days.read_text())
    assert len(links) == 2 and all((days.parent / link).exists() for link in links)
    if gone == "input":
        remove(machine, source)
    else:
        for file in (machine.store / "facts/periodsummary").rglob("*.json"):
            file.unlink()
        machine.flush()
    assert not days.exists()


def test_a_resumed_session_is_cited_by_its_time_in_the_period(machine, model):
    machine.use_model(model)
    model.answer = {"overview": "Synced.", "decisions": [{"text": "Use WAL", "sources": [1]}]}
    with machine.memory() as memory:
        session(memory, {"2026-02-20T09:00/2026-02-20T10:00": {}, "2026-03-03T14:00/2026-03-03T15:00": {}})
        period = ranges.parse("2026-W10", memory.zone)
        summarizing.summarize(memory, summarizing.request_for(memory, period, EVERYTHING))
    machine.flush()
    assert "Use WAL ([2026-03-03 14:00]" in (machine.store / PAGE).read_text()
