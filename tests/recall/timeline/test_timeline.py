import shutil
from collections import Counter
from datetime import UTC, date, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from lib.catalog import changes, mirror
from lib.catalog.timeline import EVERYTHING, TIMELINE, Timeline
from lib.dates import buckets, ranges
from lib.formats import front_matter
from lib.formats.segments import Decision, Verdict
from recall.timeline import text, views
from recall.timeline.standup import standup
from recording.entries.appending import append
from tests.benchmarks.bench_timeline import fill
from tests.support.machine import DATA
from tests.support.timeline import record, remove, session, set_store
from wiki.knowledge import item_id

RESUMED = {
    "2026-03-02T09:00/2026-03-02T10:00": {"done": ("Profiled the sync",), "open_threads": ("Find deleted rows",)},
    "2026-03-05T23:30/2026-03-06T00:30": {
        "done": ("Added the index",),
        "decisions": (Decision("Use WAL", "2× faster"),),
    },
}


def look(memory, period, **options):
    return views.view(memory, ranges.parse(period, memory.zone), **options)


def test_a_resumed_session_is_on_each_day_with_that_days_work(machine):
    with machine.memory() as memory:
        session(memory, RESUMED)
        assert [b.period for b in look(memory, "2026-03").buckets] == ["2026-03-02", "2026-03-05", "2026-03-06"]
        assert [b.count for b in look(memory, "2026").buckets] == [1]
        (first,), (second,) = look(memory, "2026-03-02").entries, look(memory, "2026-03-05").entries
    assert (first.done, first.minutes, first.resumed) == (["Profiled the sync"], 60, False)
    assert (second.done, second.minutes, second.resumed) == (["Added the index"], 30, True)


def test_a_year_opens_down_to_one_entry_on_the_command_line(machine):
    set_store(machine, "Asia/Tokyo")
    with machine.memory() as memory:
        wanted = record(memory, "2026-03-01T16:10:00Z", "在庫の同期を直した")
        record(memory, "2026-03-02 01:20", "Planning", kind="minutes")
    period = "2026"
    for name in ("2026-03", "2026-03-02", "2026-03-02T01:00+09:00/1h"):
        (bucket,) = machine.json("timeline", period, "--type", "worklog")["buckets"]
        assert (bucket["period"], bucket["count"]) == (name, 1)
        period = name
    shown = machine.run("timeline", period, "--kind", "entry").stdout
    assert f"01:10 **在庫の同期を直した** (worklog) `{wanted}`" in shown
    assert "Planning" not in shown


def test_bad_usage_is_one_sentence(machine):
    for arguments, cause in [
        (["2026-13"], "no month 13"),
        (["--kind", "worklog"], "with --type"),
        (["--type", "nope"], "no type called"),
        (["today", "--instructions", "short"], "add --summarize"),
    ]:
        assert cause in machine.run("timeline", *arguments, code=2).stderr


def test_a_range_that_cuts_a_bucket_counts_only_its_own_part(machine):
    with machine.memory() as memory:
        for day in ("01", "10", "20"):
            record(memory, f"2026-03-{day} 12:00", day)
        (bucket,) = look(memory, "2026-03-05..2026-03-10", level="month").buckets
    assert (bucket.period, bucket.count, [h.title for h in bucket.highlights]) == ("2026-03", 1, ["10"])


def test_the_timeline_follows_removals_and_the_stores_zone(machine):
    with machine.memory() as memory:
        record(memory, "2026-03-01T20:00:00Z", "kept")
        gone = record(memory, "2026-03-09T20:00:00Z", "gone")
        assert views.calendar(memory, buckets.ALWAYS) == {date(2026, 3, 1): 1, date(2026, 3, 9): 1}
    remove(machine, gone)
    set_store(machine, "Asia/Tokyo")
    with machine.memory() as memory:
        assert views.calendar(memory, buckets.ALWAYS) == {date(2026, 3, 2): 1}


def test_counts_match_a_plain_recount_after_any_changes(machine):
    set_store(machine, "Australia/Lord_Howe")
    origin = datetime(2026, 4, 3, tzinfo=UTC)
    spans = st.lists(st.tuples(st.integers(0, 600), st.integers(0, 40)), max_size=3)

    @settings(max_examples=25)
    @given(st.lists(st.tuples(st.integers(0, 4), spans), max_size=6))
    def check(steps):
        for number, worked in steps:
            path = f"raw/session/2026-04-03/{number}.md"
            times = [[(origin + timedelta(minutes=7 * n)).isoformat() for n in (a, a + b)] for a, b in worked]
            mirror.drop(memory.db, path)
            if worked:
                data = front_matter.dump({"worked": ["/".join(pair) for pair in times]}, "x")
                mirror.absorb(memory.db, path, data, memory.zone, staged=False)
            timeline = Timeline(memory, memory.episodes)
        for level in buckets.LEVELS if steps else ():
            recount = Counter(
                start
                for episode in memory.episodes.find()
                for start in {b.start for span in episode.spans for b in buckets.covering(*span, level, memory.zone)}
            )
            assert timeline.totals(level, buckets.ALWAYS) == recount

    with machine.memory() as memory:
        check()


def test_a_record_that_claims_to_last_for_years_is_placed_at_its_ends(machine):
    with machine.memory() as memory:
        record(memory, "1990-01-01 09:00", "typo", kind="minutes", ended_at="2990-01-01 09:00")
        assert list(views.calendar(memory, buckets.ALWAYS)) == [date(1990, 1, 1), date(2990, 1, 1)]


def test_an_agent_gets_not_even_a_count_of_a_private_kind(machine):
    set_store(machine, private_kinds=["minutes"])
    with machine.memory() as memory:
        record(memory, "2026-03-02 09:00", "Salary talk", kind="minutes")
        assert "Salary talk" in text.view(look(memory, "2026-03-02"))
    with machine.memory(agent=True) as memory:
        assert views.calendar(memory, buckets.ALWAYS) == {}
        assert look(memory, "2026-03-02").entries == views.buckets_in(memory, buckets.ALWAYS, EVERYTHING, "day") == []
        assert (standup(memory).day, standup(memory).now) == (None, [])


def test_the_standup_skips_days_without_work_and_threads_closed_since(machine):
    friday, sunday, today = (datetime.now(UTC).date() - timedelta(days=n) for n in (3, 1, 0))
    told = {"done": ("Cut the sync to 4 min",), "decisions": (Decision("Use WAL", "2× faster"),)}
    closing = (Verdict(item_id("thread", "Add an alert"), "resolve"),)
    with machine.memory() as memory:
        session(memory, {f"{friday}T09:00/{friday}T10:00": told | {"open_threads": ("Add an alert", "Find deletions")}})
        record(memory, f"{sunday} 10:00", "Baked bread", kind="diary")
        session(memory, {f"{today}T00:00/{today}T00:00": {"title": "Alerting", "verdicts": closing}})
    report = machine.json("standup")
    (shop,) = report["projects"]
    assert (report["day"], shop["project"], shop["open_threads"]) == (str(friday), "shop", ["Find deletions"])
    assert [(place["last"]["title"], place["branch"]) for place in report["now"]] == [("Alerting", "main")]
    shown = machine.run("standup").stdout
    assert all(words in shown for words in ("Cut the sync to 4 min", "Use WAL — 2× faster", "# Where was I?"))
    assert "bread" not in shown


def test_the_standup_reads_a_predecessors_report(machine):
    shutil.copytree(DATA / "predecessor-store/memory/raw", machine.store / "raw")
    set_store(machine, "Asia/Tokyo")
    machine.flush()
    with machine.memory() as memory:
        project, meetings = standup(memory, day=ranges.parse("2026-04-14", memory.zone)).projects
    assert len(project.work) == 1
    assert project.decisions == [Decision("差分の基準に `updated_at` を使う（REQ-002）", "倉庫側の表を変更せずに済む")]
    assert project.open_threads[0] == "削除された行の検出"
    assert [decision.what for decision in meetings.decisions] == ["全件同期をやめて差分同期にする"]
    assert meetings.open_threads == ["青木が4月24日までに試験環境へ反映"]


def test_an_appended_entry_is_told_once_and_its_decision_is_picked_out(machine):
    with machine.memory() as memory:
        append(memory, "worklog", '{"text": "Tuned a_b*", "decision": "Use WAL", "reason": "2× faster"}')
        append(memory, "worklog", '"Lunch"')
        first, second = views.view(memory, ranges.between("today", "", memory.zone)).entries
    assert (first.title, first.decisions) == ("Tuned a_b*", [Decision("Use WAL", "2× faster")])
    assert "Tuned" not in first.overview and second.overview == ""


def test_the_standup_tells_minutes_as_the_model_read_them_and_names_what_has_no_project(machine, model):
    machine.use_model(model)
    model.answer = {"summary": "The box launches.", "decisions": ["Launch in March."]}
    model.answer["actions"] = [{"what": "Kei drafts it.", "owner": "", "due": ""}]
    with machine.memory() as memory:
        record(
            memory, "2026-03-02 09:00", "We went round in circles.\nTODO: Ask Dana", kind="minutes", host=memory.host
        )
    machine.flush()
    with machine.memory() as memory:
        told = text.standup(standup(memory))
    assert all(part in told for part in ("## Minutes\n", "The box launches.", "- Launch in March.", "- Ask Dana"))


def test_the_standup_gives_a_digests_requests_with_their_outcomes(machine):
    with machine.memory() as memory:
        body = "## What was done\n- Request: Fix the sync → It passes\n"
        record(memory, "2026-03-02 09:00", body, kind="session", summary="digest", project="shop")
        assert standup(memory).projects[0].work[0].done == ["Request: Fix the sync → It passes"]


def test_no_line_of_a_private_passage_is_told(machine):
    body = "# Review\n\n## Decisions\n- Ship on Friday\n<private>\n- Raise for Dana\n</private>\n"
    with machine.memory() as memory:
        record(memory, "2026-03-02 09:00", body, kind="minutes")
        told = text.view(look(memory, "2026-03-02")) + text.standup(standup(memory))
    assert "Ship on Friday" in told and "Dana" not in told


def test_the_worker_builds_a_large_timeline_in_slices(machine, monkeypatch):
    with machine.memory() as memory:
        fill(memory, 600)
        assert TIMELINE.update(memory, seconds=0) and changes.pending(memory.db, "timeline")
        assert TIMELINE.update(memory, seconds=0) and not changes.pending(memory.db, "timeline")
        assert not TIMELINE.update(memory, seconds=0)


def test_a_day_tells_neither_what_it_undid_nor_what_came_up_later(machine):
    morning = {"decisions": (Decision("Use Redis"),), "open_threads": ("Add a test", "Deploy")}
    undone = Verdict(item_id("decision", "Use Redis"), "retire"), Verdict(item_id("thread", "Add a test"), "resolve")
    evening = {"decisions": (Decision("Use Postgres"),), "verdicts": undone}
    with machine.memory() as memory:
        session(memory, {"2026-03-02T09:00/2026-03-02T10:00": morning, "2026-03-02T17:00/2026-03-02T18:00": evening})
        session(memory, {"2026-03-20T09:00/2026-03-20T10:00": {"open_threads": ("Handle holidays",)}})
        (entry,) = look(memory, "2026-03-02").entries
        (shop,) = standup(memory, day=ranges.parse("2026-03-02", memory.zone)).projects
    assert entry.decisions == shop.decisions == [Decision("Use Postgres")]
    assert entry.open_threads == shop.open_threads == ["Deploy"]


def test_one_labelled_decision_hides_no_other_and_a_diary_has_its_heading(machine, model):
    machine.use_model(model)
    model.answer = {"title": "A run", "summary": "Ran far.", "decisions": ["SMSにする。", "正午に送る。"]}
    with machine.memory() as memory:
        minutes = "・決定: SMSにする\n・送信は正午にする\n・宿題: 文面"
        record(memory, "2026-03-02 09:00", minutes, kind="minutes", host=memory.host)
        record(memory, "2026-03-02 21:00", "Ran along the river.", kind="diary", host=memory.host)
    machine.flush()
    with machine.memory() as memory:
        meeting, diary = look(memory, "2026-03-02").entries
    assert (len(meeting.decisions), meeting.open_threads) == (2, ["文面"])
    assert (diary.title, diary.overview, diary.decisions) == ("A run", "Ran far.", [])
