"""Snapshots and reports only gain turns, and a revision keeps what the user put in the last."""

import re
import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.formats import front_matter
from lib.privacy import pauses
from session.capture import history, inbox, recorder, snapshot
from session.capture.source import SUMMARIZE, Source
from session.events import Prompt, Reply, Transcript
from tests.support.control import announce, command, forget, parrot, record
from tests.support.sessions import Session, import_past
from tests.support.traces import holders


def prompts(machine):
    (file,) = machine.store.glob("raw/session-source/*/*.zst")
    return [event.text for event in snapshot.load(file.read_bytes()).events() if isinstance(event, Prompt)]


def report(machine):
    ((_, body),) = machine.episodes("session").values()
    return body


def backup(session, machine):
    (machine.home / "backup").mkdir(exist_ok=True)
    return shutil.copy(session.file, machine.home / "backup" / session.file.name)


def files(machine):
    return {file: file.read_bytes() for file in machine.store.glob("raw/**/*.*")}


@pytest.mark.parametrize("snapshots", [True, False])
@pytest.mark.parametrize("where", ["here", "on another machine"])
def test_an_older_copy_changes_nothing(machine, new_machine, where, snapshots):
    machine.configure(snapshots=snapshots)
    importer = machine if where == "here" else new_machine("other")
    older = backup(session := Session(machine).turn("first"), importer)
    record(session.turn("second"))
    before = files(machine)
    import_past(importer, older)
    importer.flush()
    assert files(machine) == before


def test_a_machine_that_is_behind_and_offline_waits_with_its_copy(machine, new_machine):
    other = new_machine("other")
    record(session := Session(machine).turn("first"))
    other.flush()
    older = backup(session.turn("second"), other)
    record(session.turn("third"))
    machine.unplug()
    import_past(other, older)
    machine.plug_in()
    other.flush()
    assert prompts(machine) == ["first", "second", "third"]
    assert "third" in report(machine)


def test_a_pause_on_the_importing_machine_takes_nothing_from_anothers_session(machine, new_machine):
    pauses.pause((other := new_machine("other")).places)
    older = backup(session := Session(machine, start=time.time()).turn("first"), other)
    pauses.pause(other.places, 60)
    record(session.turn("second").turn("third", at=time.time() + 120))
    import_past(other, older)
    assert prompts(machine) == ["first", "second", "third"]


@pytest.mark.parametrize("summarized", [False, True])
def test_a_session_goes_on_after_its_file_was_deleted(machine, model, summarized):
    if summarized:
        machine.use_model(model)
        model.answer = parrot
    record(session := Session(machine).turn("zqfirst"))
    session.file.unlink()
    record(session.turn("zqsecond"))
    assert prompts(machine) == ["zqfirst", "zqsecond"]
    assert set(re.findall(r"zq\w+", report(machine))) == {"zqfirst", "zqsecond"}
    assert re.findall(r"zq\w+", command("extract", session.id, "list-decisions")) == ["zqfirst", "zqsecond"]


def test_a_backup_does_not_bring_back_forgotten_turns(machine):
    session = Session(machine).turn("kept")
    since = session.now + 0.5
    older = backup(session.turn("regretted"), machine)
    record(session)
    forget(machine, since=since)
    import_past(machine, older)
    assert prompts(machine) == ["kept"]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sets(st.integers(0, 5)), st.sets(st.integers(0, 5)), st.integers(0, 2))
def test_any_two_copies_join_into_their_union_in_order(stored, present, cut):
    def copy(turns, cut=0):
        kinds = [(3 * turn + step, Reply if step else Prompt) for turn in sorted(turns) for step in range(3)]
        events = [kind(id=str(at), at=at, text="") for at, kind in kinds[: len(kinds) - cut]]
        return Transcript("claude", "s", None, lambda: iter(events))

    a, b = copy(present, cut), copy(stored)
    assert [event.at for event in history.joined(a, [b]).events()] == sorted({e.at for e in (*a.events(), *b.events())})


@pytest.mark.parametrize(("present", "stored", "kept"), [("a", "a~1", "a"), ("a~1", "a", "a"), ("a~2", "a~1", "a~2")])
def test_a_turn_that_was_read_while_being_rewritten_counts_once(present, stored, kept):
    a, b = (Transcript("vscode", "s", None, [Prompt(id=name, at=1, text="")].__iter__) for name in (present, stored))
    assert [event.id for event in history.joined(a, [b]).events()] == [kept]


@pytest.mark.parametrize("summarized", [False, True])
@pytest.mark.parametrize("written_by", ["this release", "4.0.0"])
def test_revisions_keep_the_users_status_tags_and_remarks(machine, model, summarized, written_by):
    if summarized:
        machine.use_model(model)
        model.answer = lambda call: parrot(call) | {"tags": ["billing"], "notes": ["A note by the model"]}
    record(session := Session(machine).turn("zqfirst"))
    (file,) = machine.store.glob("raw/session/*/*.md")
    tags = [*["billing"] * summarized, "要確認"]
    text = front_matter.amend(file.read_bytes(), status="deprecated", tags=tags, rating="5").decode()
    if written_by == "4.0.0":
        text = re.sub(r"(?m)^generated: .*\n", "", text)
    own = "- Ask Mori first.\n\n## 私のメモ\n\n```\nmake undo\n```\n\n- これは間違い\n"
    file.write_text(text.replace("\n\n## What", "\n\nThis was wrong.\n\n## What", 1) + own)
    for prompt in ("zqsecond", "zqthird"):
        record(session.turn(prompt))
    ((meta, body),) = machine.episodes("session").values()
    assert (meta["status"], meta["tags"], meta["rating"]) == ("deprecated", tags, "5")
    assert "zqthird" in body
    assert body.endswith("\n" + own)
    assert body.count("This was wrong.\n\n## What") == 1
    lines = [line for line in body.splitlines() if line.strip("`")]
    assert len(lines) == len(set(lines))
    assert "It was about zqfirst." not in body


@pytest.mark.parametrize("changes_our_line", [False, True])
def test_forgetting_a_turn_keeps_the_users_words_and_none_of_ours(machine, changes_our_line):
    session = Session(machine).turn("kept")
    since = session.now + 0.5
    record(session.turn("zqregretted"))
    (file,) = machine.store.glob("raw/session/*/*.md")
    text = front_matter.amend(file.read_bytes(), tags=["mine"]).decode()
    (line,) = (line for line in text.splitlines() if "zqregretted" in line)
    text = text.replace(line, f"{line} (oops)") if changes_our_line else text
    file.write_text(text + "- A remark.\n\n## Mine\n\nMy section.\n" + f"{line}\n")
    machine.flush()
    forget(machine, since=since)
    ((meta, body),) = machine.episodes("session").values()
    assert meta["tags"] == ["mine"]
    assert body.endswith("## Mine\n\nMy section.\n")
    assert changes_our_line or "- A remark." in body
    assert not holders("zqregretted", machine)


def test_a_tag_that_the_user_removed_stays_removed(machine, model):
    machine.use_model(model)
    model.answer = {"tags": ["billing", "wrong"]}
    record(session := Session(machine).turn("one"))
    (file,) = machine.store.glob("raw/session/*/*.md")
    file.write_bytes(front_matter.amend(file.read_bytes(), tags=["billing"]))
    record(session.turn("two"))
    record(session.turn("three"))
    assert [meta["tags"] for meta, _ in machine.episodes("session").values()] == [["billing"]]


def lose_the_queue(machine):
    for file in machine.places.state.glob("queue.db*"):
        file.unlink()


def test_a_waiting_session_is_recorded_after_the_queue_is_lost(machine):
    with machine.memory() as memory:
        inbox.collect(memory)
    time.sleep(0.02)
    announce(Session(machine).turn("waiting"))
    time.sleep(0.02)
    lose_the_queue(machine)
    machine.flush()
    assert prompts(machine) == ["waiting"]


@pytest.mark.parametrize("lost", ["the file", "the job"])
def test_a_session_that_waited_for_its_summary_gets_it_after_a_loss(machine, model, lost):
    machine.use_model(model)
    model.answer = {"title": "Summarized"}
    machine.flush()
    time.sleep(0.02)
    session = Session(machine).turn("waiting")
    with machine.memory() as memory:
        _, known = recorder.record(memory, Source(str(session.file)), summarize=True)
        memory.queue.cancel(SUMMARIZE, known.id)
    if lost == "the file":
        lose_the_queue(machine)
    machine.flush()
    assert report(machine).startswith("# Summarized")
    assert prompts(machine) == ["waiting"]


@pytest.mark.parametrize("snapshots", [True, False])
@pytest.mark.parametrize("before", [["first"], []])
def test_a_paused_turn_stays_out_when_another_machine_imports_the_transcript(machine, new_machine, before, snapshots):
    machine.configure(snapshots=snapshots)
    session = Session(machine, start=time.time() - 3600)
    for text in before:
        session.turn(text)
    pauses.pause(machine.places, 60)
    record(session.turn("zqpaused", at=time.time() + 1))
    other = new_machine("other")
    import_past(other, backup(session.turn("later", at=time.time() + 600), other))
    assert prompts(machine) == [*before, "later"]
    assert "zqpaused" not in report(machine)


def test_a_pause_on_the_importing_machine_does_not_keep_the_sessions_own_machine_from_recording(machine, new_machine):
    other = new_machine("other")
    pauses.pause(other.places, 600)
    session = Session(machine, start=time.time() + 1).turn("first")
    import_past(other, backup(session, other))
    machine.flush()
    record(session)
    assert prompts(machine) == ["first"]
