import errno
import itertools
import json
import os
import shutil
import time

import pytest

from forget import selection
from lib import database
from lib.catalog import tables
from lib.dates.buckets import Period
from lib.formats import layout
from lib.formats.periods import Request
from lib.formats.segments import Segment, Summary
from lib.store import erasing, publishing, saving
from lib.store.share import Share
from lib.store.share_process import Agent
from recording.activity import stretches
from recording.activity.events import Event
from session.capture import importing, recorder
from session.capture.source import Source
from tests.support.control import announce, capture, command, forget, parrot, record, save
from tests.support.machine import DATA
from tests.support.sessions import Session, import_past
from tests.support.traces import holders
from wiki.periods import summarizing

SECRET, KEPT, LATER = "zqvermilionix", "zqharbourlight", "zqlanternfish"


@pytest.fixture
def reader(machine, model):
    machine.use_model(model)
    machine.configure(session_brief=True)
    model.answer = parrot
    return machine


def only(machine, kind="session"):
    [(meta, body)] = machine.episodes(kind).values()
    return meta, body


def straddling(machine, step=capture):
    """A session with a secret between two other turns, each read separately. Returns it with the secret's range."""
    session = Session(machine)
    for word in (KEPT, SECRET, LATER):
        step(session.turn(f"Look at {word}", f"I saw {word}", at=session.now + 300))
        if word == SECRET:
            around = {"since": session.now - 60, "until": session.now + 60}
    machine.flush()
    return session, around


def summarize_today(machine):
    with machine.memory() as memory:
        today = Period(int(time.time()) - 86400, int(time.time()) + 60)
        summarizing.summarize(memory, Request(start=today.start, end=today.end))
    machine.flush()


def reimport(machine):
    with machine.memory() as memory:
        importing.import_transcripts(memory)
    machine.flush()


def test_the_command_lists_first_and_erases_only_with_apply(machine):
    gone, _ = save(machine, f"{SECRET} 鰯雲硝子"), save(machine, KEPT)
    machine.flush()
    listing = command("forget", gone.id)
    assert SECRET in listing and "--apply" in listing and "model provider" in listing
    assert any("catalog-" in file for file in holders(SECRET, machine))

    done = machine.json("forget", gone.file, "--apply")
    assert ([item["id"] for item in done["episodes"]], done["applied"], done["finished"]) == ([gone.id], True, True)
    assert holders(SECRET, machine) == holders("鰯雲硝子", machine) == []
    assert KEPT in only(machine, "diary")[1]


@pytest.mark.parametrize(
    "words",
    [[], ["--last", "soon"], ["--all", "--project", ""], ["nosuch"], ["--since", "today", "--until", "2020-01-01"]],
)
def test_a_request_that_is_unclear_erases_nothing(machine, words):
    save(machine, KEPT)
    assert command("forget", *words, "--apply", code=2).count("\n") == 1
    assert machine.episodes("diary")


def test_a_session_goes_from_both_machines_with_all_drawn_from_it(reader, new_machine):
    laptop = new_machine("laptop")
    session, _ = straddling(reader, record)
    record(Session(reader).turn("Other work on zqotherwork"))
    summarize_today(reader)
    laptop.flush()
    places = " ".join(holders(SECRET, reader, laptop))
    assert all(part in places for part in ("briefs", "periodsummary", "__r", "wiki/knowledge", ".zst", "laptop"))

    forget(reader, session.id)
    assert holders(SECRET, reader) == holders(KEPT, reader) == []
    laptop.flush()
    reimport(reader)
    assert holders(SECRET, reader, laptop) == []
    assert "zqotherwork" in only(reader)[1]


def test_a_forks_copy_of_forgotten_turns_stays_out(machine):
    parent = Session(machine).turn(f"Look at {SECRET}")
    record(parent)
    forget(machine, parent.id)
    fork = Session(machine, start=parent.now)
    fork.file.write_text(parent.file.read_text().replace(parent.id, fork.id))
    record(fork.turn(f"Now {KEPT}"))
    assert KEPT in only(machine)[1]
    assert holders(SECRET, machine) == []


def test_a_straddling_session_keeps_its_other_turns_and_is_summarized_again(reader, model):
    session, around = straddling(reader, record)
    summarize_today(reader)
    calls = len(model.calls)
    plan, _ = forget(reader, **around)
    assert [item.extent for item in plan.items] == ["part"]
    assert len(model.calls) == calls and holders(SECRET, reader) == []
    meta, body = only(reader)
    assert meta["summary"] == "digest" and KEPT in body and LATER in body

    reader.flush()
    record(session.turn("And zqafterwards"))
    reimport(reader)
    meta, body = only(reader)
    assert meta["summary"] == "model" and all(word in body for word in (KEPT, LATER, "zqafterwards"))
    assert holders(SECRET, reader) == []
    assert not any(f"Look at {KEPT}" in call.text for call in model.calls[calls:] if call.wants("verdicts"))


@pytest.mark.parametrize("offline", [False, True])
def test_another_machine_shortens_a_session_whose_transcript_is_gone(reader, new_machine, offline):
    laptop = new_machine("laptop")
    session, around = straddling(reader)
    session.file.unlink()
    laptop.flush()
    if offline:
        laptop.unplug()
    assert forget(laptop, **around)[1] is not offline
    assert holders(SECRET, laptop, store=not offline) == []
    if offline:
        laptop.plug_in()
    laptop.flush()
    assert LATER in only(laptop)[1] and holders(SECRET, laptop) == []
    reader.flush()
    meta, body = only(reader)
    assert meta["summary"] == "model" and KEPT in body and LATER in body
    assert holders(SECRET, reader, laptop) == []


@pytest.mark.parametrize("transcript", [True, False])
def test_without_a_snapshot_the_transcript_or_else_the_earlier_segments_are_the_rest(reader, transcript):
    reader.configure(snapshots=False)
    session, around = straddling(reader)
    if not transcript:
        session.file.unlink()
    forget(reader, **around)
    reader.flush()
    body = only(reader)[1]
    assert KEPT in body and (LATER in body) == transcript
    assert holders(SECRET, reader) == [] and not (reader.store / "raw/session-source").exists()


def test_a_range_between_two_turns_leaves_the_session_as_it_was(reader):
    _, around = straddling(reader)
    before = reader.episodes()
    plan, _ = forget(reader, since=around["until"], until=around["until"] + 60)
    reader.flush()
    assert plan.items == [] and reader.episodes() == before


@pytest.mark.parametrize("selector", [{"last": 7200}, {"project": "shop"}, {"everything": True}])
def test_what_is_not_recorded_or_known_yet_goes_too_and_later_work_stays(reader, model, new_machine, selector):
    laptop = new_machine("laptop")
    laptop.flush()
    laptop.unplug()
    record(Session(laptop).turn(f"Offline {SECRET}"))
    save(laptop, f"Offline {SECRET}", project="shop")
    laptop.plug_in()
    waiting = Session(reader).turn(f"Waiting {SECRET}")
    waiting.hook("UserPromptSubmit", prompt=SECRET)

    forget(reader, **selector)
    assert holders(SECRET, reader) == []
    save(reader, KEPT, project="shop")
    record(waiting.turn(f"Go on with {LATER}", at=time.time()))
    laptop.flush()
    reader.flush()
    assert holders(SECRET, reader, laptop) == [] and not any(SECRET in call.text for call in model.calls)
    assert LATER in only(reader)[1] and KEPT in only(reader, "diary")[1]


def test_a_snapshot_that_has_no_episode_yet_is_shortened(reader):
    session = Session(reader).turn(KEPT)
    session.turn(SECRET, at=time.time() - 30)
    with reader.memory() as memory:
        recorder.record(memory, Source(str(session.file), worked=True), summarize=True)
    assert holders(SECRET, reader)
    forget(reader, last=600)
    assert holders(SECRET, reader) == []
    reader.flush()
    assert KEPT in only(reader)[1]


def test_a_snapshot_that_is_ahead_of_its_episode_is_shortened_by_another_machine(reader, new_machine):
    session = Session(reader).turn(KEPT)
    record(session)
    session.turn(SECRET, at=time.time() - 30)
    with reader.memory() as memory:
        recorder.record(memory, Source(str(session.file), worked=True), summarize=True)
        publishing.publish_waiting(memory)
    laptop = new_machine("laptop")
    assert SECRET not in only(reader)[1] and holders(SECRET, laptop)
    forget(laptop, last=600)
    assert holders(SECRET, laptop) == [] and KEPT in only(laptop)[1]


def test_a_segment_that_is_ahead_of_its_episode_goes(reader):
    reader.configure(snapshots=False)
    session = Session(reader).turn(KEPT)
    record(session)
    session.turn(SECRET, at=time.time() - 30)
    with reader.memory() as memory:
        key, turn = memory.resolve(session.id).id, json.loads(session.file.read_text().splitlines()[2])["uuid"]
        summary = Summary(title=SECRET, overview="")
        ahead = Segment(start=session.now - 1, end=session.now, turns=(turn,), events=2, summary=summary)
        saving.save_fact(memory, key, "0" * 16, {key: ""}, ahead)
    forget(reader, last=600)
    assert holders(SECRET, reader) == [] and KEPT in only(reader)[1]


def test_a_fork_that_another_machine_recorded_whole_loses_the_forgotten_turns(machine, new_machine):
    laptop = new_machine("laptop")
    parent = Session(machine).turn(f"Look at {SECRET}")
    fork = Session(laptop, start=parent.now)
    fork.file.write_text(parent.file.read_text().replace(parent.id, fork.id))
    record(fork.turn(f"Now {KEPT}"))
    machine.unplug()
    record(parent)
    machine.plug_in()
    assert holders(SECRET, laptop, store=False)
    forget(machine, parent.id)
    assert KEPT in only(machine)[1] and holders(SECRET, machine) == []


def test_selectors_narrow_each_other(machine):
    old = time.time() - 5 * 86400
    record(Session(machine, "/src/shop", old).turn(KEPT))
    record(Session(machine, "/src/depot").turn(LATER))
    record(Session(machine, "/src/shop").turn(SECRET))
    plan, _ = forget(machine, project="shop", last=86400)
    assert [item.title.lower() for item in plan.items] == [SECRET]
    assert sorted(meta["title"].lower() for meta, _ in machine.episodes().values()) == [KEPT, LATER]


def test_last_takes_what_was_just_saved_and_a_forgotten_day_can_be_written_about_again(machine):
    save(machine, SECRET, date="2024-03-05")
    forget(machine, last=600)
    forget(machine, since=1709596800, until=1709683200)
    save(machine, KEPT, date="2024-03-05")
    machine.flush()
    assert KEPT in only(machine, "diary")[1] and holders(SECRET, machine) == []


def test_last_leaves_what_was_saved_long_ago_under_a_date_still_to_come(machine):
    save(machine, KEPT, date="2999-01-01", updated_at="2024-03-05T10:00:00Z")
    save(machine, SECRET, date="2999-01-01")
    forget(machine, last=600)
    assert KEPT in only(machine, "diary")[1] and holders(SECRET, machine) == []


def test_offline_it_is_gone_here_at_once_and_from_the_store_later_even_without_the_catalog(reader):
    session, _ = straddling(reader)
    reader.unplug()
    assert "The store is away" in command("forget", session.id, "--apply")
    assert holders(SECRET, reader, store=False) == []
    assert reader.flush() and holders(SECRET, reader, store=False) == []
    database.delete(reader.catalog)
    reader.plug_in()
    reader.flush()
    assert holders(SECRET, reader) == []


def test_a_new_releases_catalog_knows_what_was_forgotten_while_the_store_is_away(machine, monkeypatch):
    _, around = straddling(machine)
    forget(machine, **around)
    machine.flush()
    machine.unplug()
    monkeypatch.setattr(tables, "VERSION", tables.VERSION + 1)
    monkeypatch.setattr(tables, "NAME", f"catalog-{tables.VERSION}.db")
    reimport(machine)
    assert holders(KEPT, machine, store=False)
    assert holders(SECRET, machine, store=False) == []
    database.delete(machine.catalog)
    assert "mount it" in command("forget", "--person", "Dana Whitlock", "--apply", code=1)


def test_the_list_has_turns_that_only_a_snapshot_holds_yet(reader):
    record(session := Session(reader).turn(KEPT))
    session.turn(SECRET, at=time.time() - 30)
    import_past(reader)
    assert "in part" in command("forget", "--last", "10m")


def test_nothing_is_left_of_a_session_that_waited_for_its_summary_with_no_snapshot(reader):
    reader.configure(snapshots=False)
    session = Session(reader, f"/src/{SECRET}").turn(KEPT)
    session.file.write_text(session.file.read_text() + "damaged\n")
    with reader.memory() as memory:
        recorder.record(memory, Source(str(session.file), worked=True), summarize=True)
    forget(reader, everything=True)
    assert holders(SECRET, reader) == [] and reader.json("status")["unknown_records"] == 0


def test_a_hung_store_is_waited_for_only_once(machine, monkeypatch):
    _, around = straddling(machine)
    waits = []

    def hang(*_):
        waits.append(True)
        raise TimeoutError

    with monkeypatch.context() as patch:
        patch.setattr(Agent, "ask", hang)
        assert not forget(machine, **around)[1]
    assert len(waits) == 1 and holders(SECRET, machine, store=False) == []
    machine.flush()
    assert holders(SECRET, machine) == [] and LATER in only(machine)[1]


def test_a_read_only_store_does_not_bring_it_back_here_and_is_cleared_later(machine, monkeypatch):
    _, around = straddling(machine)
    ask = Agent.ask

    def refuse(agent, request, deadline):
        return (errno.EROFS, "read-only") if request[0] in ("write", "remove") else ask(agent, request, deadline)

    with monkeypatch.context() as patch:
        patch.setattr(Agent, "ask", refuse)
        assert not forget(machine, **around)[1]
        assert machine.flush() and holders(SECRET, machine, store=False) == []
    machine.flush()
    assert holders(SECRET, machine) == [] and LATER in only(machine)[1]


@pytest.mark.parametrize("whole", [True, False])
def test_files_that_land_late_and_copies_of_them_go_too(reader, tmp_path, whole):
    session, around = straddling(reader)
    summarize_today(reader)
    earlier = shutil.copytree(reader.store, tmp_path / "earlier")
    forget(reader, session.id) if whole else forget(reader, **around)
    reader.flush()
    for file in [file for file in earlier.glob("*/**/*") if file.is_file()]:
        target = reader.store / file.relative_to(earlier)
        stem, _, ending = target.name.rpartition(".")
        for name in (target.name, f"{stem}.sync-conflict-20260101-101010-ABCDEFG.{ending}", ".episodic-tmp-" + stem):
            shutil.copy(file, target.with_name(name))
            os.utime(target.with_name(name), (time.time() - 7200,) * 2)
    reader.flush()
    assert holders(SECRET, reader) == []
    assert whole or all(word in only(reader)[1] for word in (KEPT, LATER))


def test_a_predecessors_session_goes_with_its_old_snapshots_trash_and_waiting_work(machine):
    shutil.copytree(DATA / "predecessor-store/memory", machine.store, dirs_exist_ok=True)
    report = next(machine.store.glob("raw/session/2026-04-14/*71.md"))
    (machine.store / "trashbox").mkdir()
    shutil.copy(report, machine.store / "trashbox/old.md")
    machine.flush()
    session = machine.episodes("session")[report.relative_to(machine.store).as_posix()][0]["session_id"]
    for name in (f"pending/{session}/1.md", "logs/session-runner.log"):
        (file := machine.places.state / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(SECRET)
    forget(machine, session)
    assert holders(report.stem, machine) == holders(SECRET, machine) == []
    assert not list(machine.store.glob("trashbox/*"))


def test_a_predecessors_session_is_shortened_from_its_plain_snapshot(machine):
    session = Session(machine, start=1776124800).turn(KEPT).turn(SECRET, at=1776125800)
    for folder, ending in (("session-source", ".jsonl"), ("session-source", "__r1.jsonl"), ("session", ".md")):
        (file := machine.store / f"raw/{folder}/2026-04-14/000001_ac54dda1_abcd{ending}").parent.mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(session.file, file)
    times = "started_at: 2026-04-14T00:00:01Z\nended_at: 2026-04-14T00:16:42Z"
    file.write_text(f"---\nkind: session\nsession_id: {session.id}\nproject: old\n{times}\n---\n{KEPT} {SECRET}\n")
    session.file.unlink()
    forget(machine, since=1776125700, until=1776125900)
    meta, body = only(machine)
    assert KEPT in body and meta["project"] == "old" and holders(SECRET, machine) == []


def test_all_takes_the_notes_typed_into_pages(machine):
    save(machine, SECRET)
    machine.flush()
    with (machine.store / "wiki/index.md").open("a") as page:
        page.write(f"\nMy own note on {LATER}\n")
    machine.flush()
    assert any("edits/note" in file for file in holders(LATER, machine))
    forget(machine, everything=True)
    assert holders(SECRET, machine) == holders(LATER, machine) == []


def test_an_agent_is_told_only_how_many_private_episodes_go(machine):
    (machine.store / "store.toml").write_text('private_kinds = ["diary"]\n')
    save(machine, SECRET)
    told = machine.run("forget", "--all", "--format", "json", env={"CLAUDECODE": "1"}).stdout
    assert SECRET not in told and json.loads(told)["hidden"] == 1


def test_a_summary_that_was_being_written_meanwhile_does_not_bring_it_back(reader, model):
    def answer(call):
        if SECRET in call.text:
            with reader.memory() as memory:
                erasing.save_tombstones(memory, selection.plan(memory, selection.Selection(last=600)).tombstones)
        return parrot(call)

    model.answer = answer
    announce(Session(reader).turn(KEPT).turn(SECRET, at=time.time() - 30))
    reader.flush()
    assert KEPT in only(reader)[1] and holders(SECRET, reader) == []


@pytest.mark.parametrize("selector", [{"app": "slack"}, {"last": 900}])
def test_an_app_or_a_range_is_taken_out_of_activity(machine, new_machine, selector):
    laptop, now = new_machine("laptop"), int(time.time())
    seen = [Event(now - 1500, now - 1200, "Code", KEPT), Event(now - 800, now - 600, "Slack", SECRET)]
    with machine.memory() as memory:
        stretches.save(memory, layout.new_id(), memory.host, stretches.documents(seen))
    machine.flush()
    laptop.flush()
    plan, _ = forget(machine, **selector)
    assert [item.extent for item in plan.items] == ["part"] and holders(SECRET, machine) == []
    machine.flush()
    laptop.flush()
    assert holders(SECRET, laptop) == [] and KEPT in only(machine, "activity")[1]


def test_a_types_own_tombstone_has_its_entries_scrubbed_from_every_machine(machine, new_machine):
    laptop = new_machine("laptop")
    command("types", "create", "deploys")
    command("append", "deploys", json.dumps({"text": SECRET}))
    laptop.flush()
    assert holders(SECRET, laptop, store=False)
    command("types", "truncate", "deploys", "--apply")
    machine.flush()
    laptop.flush()
    assert holders(SECRET, machine, laptop) == []


@pytest.mark.parametrize("stop_at", [1, 6])
def test_an_interrupted_forgetting_is_finished_by_the_worker_and_loses_nothing(reader, monkeypatch, stop_at):
    session, around = straddling(reader)
    session.file.unlink()
    ask, changes = Share._ask, itertools.count()

    def interrupted(share, *request, **options):
        if request[0] in ("write", "remove") and next(changes) == stop_at:
            raise KeyboardInterrupt
        return ask(share, *request, **options)

    monkeypatch.setattr(Share, "_ask", interrupted)
    with pytest.raises(KeyboardInterrupt):
        forget(reader, **around)
    reader.flush()
    assert holders(SECRET, reader) == [] and all(word in only(reader)[1] for word in (KEPT, LATER))
