"""Requests and their wrappers, refusals, turns that were taken back, automated runs and further accounts."""

import json
import os
import random
import time

import pytest

from lib.catalog.timeline import Timeline
from lib.formats import segments
from lib.privacy.gate import Gate
from lib.text import fingerprint
from recall import projects
from recall.search.recent import recent
from session import readers
from session.capture import importing, keys, recorder, snapshot, state, sweep, turns
from session.capture.source import SUMMARIZE, Source
from session.events import Prompt, ToolResult, Transcript, Turn, plan_of
from session.readers import accounts, wrappers
from session.summary import backlog, reporting
from tests.support.control import command
from tests.support.sessions import Session, import_past

PLAN = "# Plan: Cache tiles\n\nThey are fetched on each pan."
APPROVED = (
    f"Implement the following plan:\n\n{PLAN}\n\nIf you need specific details from before exiting plan mode, read x"
)
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
CLARIFY = 'The user wants to clarify these questions.\n  Questions asked:\n- "Which?"\n  (No answer provided)'


class Branching(Session):
    """Its records name their parents. Setting `leaf` to an earlier record is a rewind."""

    leaf, entrypoint = None, "cli"

    def write(self, role, content):
        super().write(role, content)
        *earlier, last = self.file.read_text().splitlines()
        record = {"parentUuid": self.leaf, **json.loads(last), "entrypoint": self.entrypoint}
        self.file.write_text("\n".join([*earlier, json.dumps(record), ""]))
        self.leaf = record["uuid"]


def read(transcript):
    return list(turns.read(transcript, Gate.of([], [])))


def events(path, kind):
    return [event for event in readers.open_transcript(path).events() if isinstance(event, kind)]


def taken_back(transcript):
    return [event.text for event in transcript.events() if isinstance(event, Prompt) and event.taken_back]


def rollout(folder, *payloads, source="cli"):
    header = {"type": "session_meta", "payload": {"id": "s", "cwd": "/src/shop", "source": source}}
    records = [header, *({"type": "event_msg", "payload": payload} for payload in payloads)]
    (path := folder / "rollout.jsonl").write_text("\n".join(map(json.dumps, records)))
    return path


def said(text):
    return {"type": "user_message", "message": text}


def record_live(machine, session):
    with machine.memory() as memory:
        recorder.record(memory, Source(str(session.file), worked=True, ended=True), summarize=True)
        for episode_id in filter(lambda key: memory.queue.get(SUMMARIZE, key), state.every_id(memory)):
            reporting.run(memory, memory.queue.get(SUMMARIZE, episode_id))


@pytest.mark.parametrize(
    ("sent", "asked"),
    [
        (
            "<system_instruction>\nA\n</system_instruction>\n<system-instruction>B</system-instruction>\nFix it",
            "Fix it",
        ),
        ("Fix it\n\n<system_instruction>Rename the branch.</system_instruction>", "Fix it"),
        (
            "\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request for Codex:\n直して",
            "直して\n[file: a.png]",
        ),
        ("# In app browser:\n- Current URL: http://localhost\n\n## My request:\nFix it", "Fix it"),
        (
            "# Diff comments:\n\n## Comment 1\nFile: a.ts\nComment:\nRename it\n\n## My request for Codex:\n",
            "Rename it",
        ),
        (APPROVED, PLAN),
        (CLARIFY, ""),
        (CLARIFY + '\n- "Where?"\n  Answer: On disk', "On disk"),
        ("Why is <system_instruction>x</system_instruction> in the log?", None),
        ("Implement the following plan: cache the tiles", None),
    ],
)
def test_a_request_is_separated_from_its_wrapper(sent, asked):
    assert wrappers.request(sent).text == (sent if asked is None else asked)


def test_a_snapshot_that_kept_wrappers_reads_without_them_under_the_same_ids():
    refusal = ToolResult(id="b", at=1, call="c", text=REFUSED + CLARIFY, failed=True)
    kept = [Prompt(id="a", at=1, text=APPROVED), refusal, Prompt(id="c", at=1, text=CLARIFY, mid_turn=True)]
    transcript = Transcript("claude", "s", None, list)
    (turn,) = read(snapshot.load(snapshot.dump(transcript, [Turn("a", kept)])))
    assert [event.id for event in turn.events] == ["a", "b", "c"]
    assert plan_of(turn.events[0]) == ("Cache tiles", PLAN)
    assert (turn.events[1].failed, turn.events[1].refused) == (False, True)
    assert not isinstance(turn.events[2], Prompt)
    assert read(snapshot.load(snapshot.dump(transcript, [turn]))) == [turn]


def test_a_codex_turn_keeps_the_id_that_its_wrapped_text_gave(tmp_path):
    sent = "# In app browser:\n\n## My request for Codex:\nFix it"
    (prompt,) = events(rollout(tmp_path, said(sent)), Prompt)
    assert (prompt.id, prompt.text) == (fingerprint("s", "1", sent), "Fix it")


def test_a_refusal_is_no_failure_and_its_reason_is_the_persons(machine):
    session = Session(machine).turn("Tidy", tools=[("Bash", {"command": "rm x"}, REFUSED + "keep it", True)])
    assert [(one.failed, one.refused) for one in events(session.file, ToolResult)] == [(False, True)]
    assert [one.text for one in events(session.file, Prompt)] == ["Tidy", "keep it"]


@pytest.mark.parametrize("seed", range(5))
def test_exactly_the_rewound_turns_are_taken_back_and_a_snapshot_keeps_that(machine, seed):
    rng, session, standing, gone = random.Random(seed), Branching(machine), [], []
    for number in range(12):
        if standing and rng.random() < 0.3:
            at = rng.randrange(len(standing))
            session.leaf = standing[at][1]
            gone += [name for name, _ in standing[at:]]
            del standing[at:]
        standing.append((f"turn {number:02}", session.leaf))
        session.turn(standing[-1][0], tools=[("Read", {"file_path": "a"})] * rng.randrange(2))
    transcript = readers.open_transcript(session.file)
    assert taken_back(transcript) == sorted(gone)
    assert taken_back(snapshot.load(snapshot.dump(transcript, read(transcript)))) == sorted(gone)


def test_a_missing_parent_takes_nothing_back(machine):
    session = Branching(machine).turn("one")
    session.leaf = "lost"
    assert taken_back(readers.open_transcript(session.turn("two").file)) == []


def test_a_codex_rollback_takes_back_the_last_turns_that_stand(tmp_path):
    def back(count):
        return {"type": "thread_rolled_back", "num_turns": count}

    path = rollout(tmp_path, said("a"), said("b"), said("c"), back(1), said("d"), back(2), said("e"))
    assert taken_back(readers.open_transcript(path)) == ["b", "c", "d"]


@pytest.mark.parametrize("by_import", [False, True])
def test_a_turn_that_is_rewound_after_its_summary_stops_deciding(machine, model, by_import):
    def answer(call):
        decisions = [{"what": "Memcached"}] * ("[agent] Decided" in call.text.replace("[taken back] [agent]", ""))
        return {"title": "Caching", "overview": "About caching.", "decisions": decisions}

    def decided():
        with machine.memory() as memory:
            (episode,) = memory.episodes.find()
            return [one.what for part in segments.of(memory.db, episode) for one in part.summary.decisions]

    machine.use_model(model)
    model.answer = answer
    session = Branching(machine).turn("Where to cache?")
    fork = session.leaf
    record_live(machine, session)
    record_live(machine, session.turn("Use Memcached", "Decided."))
    assert decided() == ["Memcached"]
    session.leaf = fork
    session.turn("Add a test")
    if by_import:
        import_past(machine)
        assert decided() == []
    record_live(machine, session)
    record_live(machine, session)
    assert decided() == []
    assert len(model.calls) == 3
    assert "[taken back] [user] Use Memcached" in model.calls[-1].text
    assert "Where to cache?" not in model.calls[-1].text


def test_an_automated_run_is_kept_unlisted_and_free_until_it_uses_a_tool(machine, model):
    machine.use_model(model)
    run = Branching(machine, "/src/observer")
    run.entrypoint = "sdk-ts"
    record_live(machine, run.turn("Write notes on this event."))
    with machine.memory() as memory:
        assert [episode.is_automated for episode in memory.episodes.find()] == [True]
        assert recent(memory) == []
        assert projects.known(memory.episodes) == []
        assert Timeline(memory, memory.visible).census("type") == {}
        assert backlog.choose(memory, None, 5).ends == {}
    assert model.calls == []
    run.turn("Now fix it", tools=[("Write", {"file_path": "a"})])
    import_past(machine)
    with machine.memory() as memory:
        assert len(recent(memory)) == 1


def test_a_run_that_was_summarized_before_is_marked_and_keeps_its_summary(machine, model):
    machine.use_model(model)
    model.answer = {"title": "Notes", "overview": "Notes were written."}
    run = Branching(machine).turn("Write notes on this event.")
    record_live(machine, run)
    run.file.write_text(run.file.read_text().replace('"cli"', '"sdk-ts"'))
    import_past(machine)
    with machine.memory() as memory:
        assert [(one.title, one.is_automated) for one in memory.episodes.find()] == [("Notes", True)]


def test_a_desktop_app_or_a_resume_in_the_terminal_shows_a_person(machine, tmp_path):
    app, resumed = Branching(machine), Branching(machine)
    app.entrypoint = resumed.entrypoint = "sdk-ts"
    app.turn("<system_instruction>You work inside an app.</system_instruction>\nWhy?")
    resumed.turn("Why?").entrypoint = "cli"
    assert not readers.open_transcript(app.file).is_unattended
    assert not readers.open_transcript(resumed.turn("And then?").file).is_unattended
    assert readers.open_transcript(rollout(tmp_path, said("a"), source="exec")).is_unattended


def test_a_second_account_is_named_then_imported_and_swept_from_when_it_was_added(machine):
    session = Session(machine).turn("For work")
    (machine.home / ".claude").rename(machine.home / ".claude-work")
    (machine.home / ".claude-mem").mkdir()
    session.file = next(machine.home.glob(".claude-work/projects/*/*.jsonl"))
    with machine.memory() as memory:
        memory.values.set(keys.INSTALLED, 1)
        (notice,) = accounts.notices(memory.config)
    assert "`episodic config set account_folders '~/.claude-work'`" in notice
    command("config", "set", "account_folders", "~/.claude-work")
    with machine.memory() as memory:
        assert accounts.notices(memory.config) == []
        assert not sweep.sweep(memory)
    assert import_past(machine) == {"recorded": 1}
    os.utime(session.turn("More").file, (time.time() + 1,) * 2)
    with machine.memory() as memory:
        assert sweep.sweep(memory)


@pytest.mark.parametrize(
    "record",
    [{"type": "user", "sessionId": "s", "message": {"said": "hi"}}, {"type": "chat", "sessionId": "s"}, {"a": 1}],
)
def test_a_file_in_an_unknown_format_is_named(machine, tmp_path, record):
    (folder := tmp_path / "chats").mkdir()
    (folder / "one.jsonl").write_text(f"{json.dumps(record)}\n" * 300)
    with machine.memory() as memory:
        imported = importing.import_transcripts(memory, [folder])
    assert imported.counts == {"unreadable": 1}
    assert imported.unreadable == [folder / "one.jsonl"]
    assert imported.unknown == []
