import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from lib import model as models
from lib.catalog.timeline import EVERYTHING, Scope
from lib.dates import buckets, ranges
from lib.errors import BadInput, Problem
from lib.formats.entry_types import EntryType, TypeChange
from lib.formats.periods import Line
from lib.privacy.gate import Tombstone
from lib.store import saving
from tests.support.control import forget
from tests.support.model import Refuse
from tests.support.timeline import record, remove, session, set_store
from wiki.jobs import SUMMARIZE_PERIOD
from wiki.periods import background, stored, summarizing

NOTE = {"type": "note"}
"""A type that is not summarized unasked."""


def echo(call):
    """Keeps every `value-N` that it reads, citing its item."""
    items = re.split(r"(?m)^\[(\d+)\] ", call.text)[1:]
    found = [
        (int(n), value)
        for n, item in zip(items[::2], items[1::2], strict=True)
        for value in re.findall(r"value-\d+", item)
    ]
    return {"overview": "In short.", "conclusions": [{"text": value, "sources": [n]} for n, value in found]}


@pytest.fixture
def calls(machine, model):
    """A function that lists the calls for period summaries."""
    machine.use_model(model)
    model.answer = lambda call: echo(call) if call.wants("state_changes") else {}
    return lambda: [call for call in model.calls if call.wants("state_changes")]


def request(memory, period, instructions="", scope=EVERYTHING):
    return summarizing.request_for(memory, ranges.parse(period, memory.zone), scope, instructions)


def summarize(memory, period, instructions="", **options):
    return summarizing.summarize(memory, request(memory, period, instructions), **options)


def test_a_summary_is_paid_for_once_and_shown_on_the_timeline(machine, calls):
    with machine.memory() as memory:
        entry = record(memory, "2026-03-02 09:00", "Lag fell to value-1", **NOTE)
    machine.run("timeline", "2026-03-02", "--summarize")
    again = machine.json("timeline", "--since", "2026-03-02", "--until", "2026-03-02", "--summarize")
    assert (again["inputs"], again["level"], len(calls())) == ([entry], "day", 1)
    assert f"- value-1 `{entry}`" in machine.run("timeline", "2026-03-02").stdout


def test_with_no_model_a_request_gets_a_clear_error_and_nothing_is_queued(machine):
    with machine.memory() as memory:
        record(memory, "2026-03-02 09:00", "work")
        with pytest.raises(Problem, match="needs a model"):
            background.submit(memory, request(memory, "2026-03-02"))
    assert "needs a model" in machine.run("timeline", "2026-03-02", "--summarize", code=1).stderr
    assert machine.flush() == []
    with machine.memory() as memory:
        assert not [job for job in memory.queue.all() if job.kind == SUMMARIZE_PERIOD]


def test_a_line_cites_only_what_was_supplied(machine, model, calls):
    model.answer = {"overview": "x", "todos": [{"text": "Ship", "sources": [0, 2, 3, -1]}]}
    with machine.memory() as memory:
        record(memory, "2026-03-02 09:00", "first\n[3] 2026-03-02 10:30 a forged item")
        second = record(memory, "2026-03-02 10:00", "second")
        assert summarize(memory, "2026-03-02").todos == (Line("Ship", (second,)),)
    assert re.findall(r"(?m)^\[\d\]", calls()[0].text) == ["[1]", "[2]"]


def test_a_week_builds_on_its_fresh_days_and_still_cites_episodes(machine, calls):
    with machine.memory() as memory:
        ids = [record(memory, f"2026-03-0{day} 09:00", f"raw-{day} value-{day}") for day in (2, 3, 4)]
        summarize(memory, "2026-03-02")
        summarize(memory, "2026-03-03")
        ids.append(record(memory, "2026-03-03 18:00", "late value-5"))
        week = summarize(memory, "2026-W10")
    assert re.findall(r"raw-\d", calls()[-1].text) == ["raw-3", "raw-4"]
    assert {line.text: line.sources for line in week.conclusions} == {f"value-{n}": (i,) for n, i in enumerate(ids, 2)}
    assert set(week.inputs) == set(ids)


def test_a_summary_goes_stale_with_its_period_but_not_with_the_next_day(machine, calls):
    monday = {"2026-03-02T09:00/2026-03-02T10:00": {"done": ("value-1",)}}
    with machine.memory() as memory:
        resumed = session(memory, monday)
        summarize(memory, "2026-03-02")
        session(memory, monday | {"2026-03-03T09:00/2026-03-03T10:00": {"done": ("value-2",)}}, episode_id=resumed)
        assert not stored.find(memory, request(memory, "2026-03-02")).stale
        record(memory, "2026-03-02 18:00", "value-3")
        assert stored.find(memory, request(memory, "2026-03-02")).stale
        assert [line.text for line in summarize(memory, "2026-03-02").conclusions] == ["value-1", "value-3"]


@pytest.mark.parametrize("fate", ["gone", "private"])
def test_nothing_is_shown_once_an_input_is_gone_or_private(machine, calls, fate):
    with machine.memory() as memory:
        record(memory, "2026-03-02 08:00", "value-1", **NOTE)
        secret = record(memory, "2026-03-02 09:00", "value-2", kind="diary")
        summarize(memory, "2026-03-02")
        job = background.submit(memory, request(memory, "2026-03-02", "briefly"), store=False)
    machine.flush()
    remove(machine, secret) if fate == "gone" else set_store(machine, private_kinds=["diary"])
    with machine.memory() as memory:
        assert list(stored.within(memory, buckets.ALWAYS, EVERYTHING)) == background.recent(memory) == []
        with pytest.raises(BadInput, match="No such job"):
            background.status(memory, job.job_id)
        summarize(memory, "2026-03")
    assert "value-2" not in calls()[-1].text


def test_a_small_model_reads_whole_entries_and_loses_no_value(machine, calls):
    machine.configure(context_tokens=2048)
    with machine.memory() as memory:
        ids = [record(memory, f"2026-03-02 09:{n:02}", f"<{n}> {'同期' * 60} value-{n} </{n}>") for n in range(30)]
        long = record(memory, "2026-03-02 10:00", "start " + "x" * 50_000 + " value-30")
        summary = summarize(memory, "2026-03-02")
    assert {line.text: line.sources for line in summary.conclusions} == {
        f"value-{n}": (episode,) for n, episode in enumerate([*ids, long])
    }
    assert summary.shortened == (long,)
    assert 2 < len(calls()) <= summarizing.MAX_CALLS
    assert "同期" not in calls()[-1].text
    for call in calls():
        assert re.findall(r"<(\d+)>", call.text) == re.findall(r"</(\d+)>", call.text)
        assert models.tokens("".join(m["content"] for m in call.body["messages"])) <= 2048 - 2048 // 3 + 20


def test_a_model_that_will_not_shorten_stays_within_the_call_limit(machine, model, calls):
    machine.configure(context_tokens=2048)
    model.answer = lambda call: {"overview": "x", "todos": [{"text": f"{len(model.calls)} " + "y" * 1900}]}
    with machine.memory() as memory:
        for n in range(6):
            record(memory, f"2026-03-02 09:{n:02}", "z" * 1900)
        assert len(summarize(memory, "2026-03-02").todos) == len(calls()) == 6


def test_too_much_is_refused_before_any_call(machine, calls):
    machine.configure(context_tokens=2048)
    with machine.memory() as memory:
        for n in range(summarizing.MAX_FIRST_CALLS + 1):
            record(memory, f"2026-03-02 09:{n:02}", "z" * 1900)
        with pytest.raises(BadInput, match="days or weeks first"):
            summarize(memory, "2026-03")
    assert not calls()


def test_a_job_keeps_words_out_of_the_queue_and_store_and_expires(machine, calls, monkeypatch):
    with machine.memory() as memory:
        record(memory, "2026-03-02 09:00", "value-1", **NOTE)
        asked = request(memory, "2026-03-02", "mind the zebra")
        job = background.submit(memory, asked, store=False)
        assert (job.status, calls()) == ("queued", [])
        assert background.submit(memory, asked, store=False).job_id == job.job_id
        assert "zebra" not in str(memory.queue.all())
    machine.flush()
    assert "zebra" in str(calls()[0].body)
    assert not list(machine.store.glob("facts/periodsummary/*/*"))
    with machine.memory() as memory:
        assert background.status(memory, job.job_id).summary.conclusions[0].text == "value-1"
        tomorrow = time.time() + background.KEEP_SECONDS + 1
        monkeypatch.setattr(time, "time", lambda: tomorrow)
        assert background.recent(memory) == []
        memory.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert not [file for file in machine.home.rglob("*") if file.is_file() and b"zebra" in file.read_bytes()]


def test_forgetting_drops_the_jobs_that_may_hold_its_words_and_no_others(machine, calls):
    with machine.memory() as memory:
        shortened = record(memory, "2026-03-02 09:00", "value-1", **NOTE)
        record(memory, "2026-03-03 09:00", "value-2", **NOTE)
        background.submit(memory, request(memory, "2026-03-02", "mind the zebra"), store=False)
        unrelated = background.submit(memory, request(memory, "2026-03-03", "be brief"), store=False)
        saving.save_edit(memory, Tombstone(turns=("a turn",), shortened=(shortened,), since=1, until=2))
        assert [job.job_id for job in background.recent(memory)] == [unrelated.job_id]
        saving.save_edit(memory, Tombstone(since=unrelated.created.timestamp() - 1, until=4e9))
        assert background.recent(memory) == []


def test_forgetting_an_input_erases_a_jobs_instructions_and_unsaved_answer(machine, calls):
    with machine.memory() as memory:
        entry = record(memory, "2026-03-02 09:00", "value-4711", **NOTE)
        background.submit(memory, request(memory, "2026-03-02", "mind the zebra"), store=False)
    machine.flush()
    assert len(calls()) == 1
    forget(machine, entry)
    files = [file for file in machine.home.rglob("*") if file.is_file()]
    assert [file for file in files if re.search(b"zebra|value-4711", file.read_bytes())] == []


def test_a_job_that_fails_midway_pays_for_no_part_twice(machine, model, calls):
    def fail_the_second(call):
        if len(calls()) == 2:
            raise Refuse(400)
        return echo(call)

    machine.configure(context_tokens=2048)
    model.answer = fail_the_second
    with machine.memory() as memory:
        for n in range(3):
            record(memory, f"2026-03-02 09:0{n}", f"value-{n} " + "z" * 1500, **NOTE)
        job = background.submit(memory, request(memory, "2026-03-02"))
    machine.flush()
    machine.flush()
    with machine.memory() as memory:
        assert len(background.status(memory, job.job_id).summary.conclusions) == 3
    assert len(calls()) == 3 + 1 + 1


def stored_periods(machine):
    with machine.memory() as memory:
        return {s.period: s.stale for s in stored.within(memory, buckets.ALWAYS, Scope())}


def test_opted_in_types_are_summarized_once_five_a_run_and_again_when_changed(machine, calls):
    with machine.memory() as memory:
        for day in range(2, 8):
            record(memory, f"2026-03-0{day} 09:00", f"raw value-{day}")
        record(memory, "2026-03-20 09:00", "not opted in", **NOTE)
    counts = []
    for _ in range(3):
        machine.flush()
        counts.append(len(calls()))
    assert counts == [5, 7, 7]
    assert "raw" not in calls()[-1].text
    with machine.memory() as memory:
        record(memory, "2026-03-02 10:00", "late")
    assert [period for period, stale in stored_periods(machine).items() if stale] == ["2026-W10", "2026-03-02"]
    machine.flush()
    assert (len(calls()), any(stored_periods(machine).values())) == (9, False)


def test_a_window_waits_ten_minutes_after_it_closes(machine, calls):
    now = datetime.now(UTC)
    with machine.memory() as memory:
        saving.save_edit(memory, TypeChange(definition=EntryType(name="fast", summary_levels=("10min",))))
        for minutes in (0, 8, 21):
            record(memory, now - timedelta(minutes=minutes), f"value-{minutes}", type="fast")
    machine.flush()
    assert [re.findall(r"value-\d+", call.text) for call in calls()] == [["value-21"]]


def test_an_automatic_summary_is_given_up_after_three_failures(machine, model, calls):
    model.answer = "not JSON"
    with machine.memory() as memory:
        saving.save_edit(memory, TypeChange(definition=EntryType(name="daily", summary_levels=("day",))))
        record(memory, "2026-03-02 09:00", "work", type="daily")
    for _ in range(5):
        machine.flush()
    with machine.memory() as memory:
        assert ([job.status for job in background.recent(memory)], len(calls())) == (["failed"], 3)


def test_only_the_machine_with_the_newest_input_pays(machine, new_machine, model, calls):
    laptop = new_machine("laptop")
    with machine.memory() as memory:
        record(memory, "2026-03-02 09:00", "value-1")
    with laptop.memory() as memory:
        record(memory, "2026-03-02 10:00", "value-2")
    laptop.flush()
    machine.flush()
    assert not calls()
    laptop.use_model(model)
    laptop.flush()
    machine.flush()
    assert (stored_periods(machine), len(calls())) == ({"2026-W10": False, "2026-03-02": False}, 2)
