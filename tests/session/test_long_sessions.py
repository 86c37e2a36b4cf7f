"""Sessions of many segments, which change their mind and are resumed."""

import json

import pytest

from session.capture import snapshot, state
from session.capture.source import SUMMARIZE
from session.summary import reporting
from tests.support.sessions import Session, import_past

DAY = 86400
STREAM = "The export streams its response."


def episode(machine, session):
    with machine.memory() as memory:
        return memory.resolve(session.id)


def change_of_mind(call):
    if "Forget streaming" not in call.text:
        return {"decisions": [{"what": STREAM, "reason": "No new service."}], "keywords": list("abcdefghij")}
    known = [line.split()[0] for line in call.text.splitlines() if line.endswith(f"decision: {STREAM}")]
    verdicts = [{"id": key, "action": "retire"} for key in known]
    return {"decisions": [{"what": "The export is a job."}], "verdicts": verdicts, "keywords": list("klmnopqrst")}


@pytest.mark.parametrize("in_one_go", [False, True])
def test_a_decision_that_the_session_overturned_is_marked_however_many_threads_are_open(machine, model, in_one_go):
    machine.use_model(model)
    model.answer = {"open_threads": [f"Thread {n} about streaming the export {'is open ' * 20}" for n in range(30)]}
    Session(machine, start=1e9).turn("Plan the quarter").record()
    model.answer = lambda call: change_of_mind(call) if call.wants("verdicts") else {}
    session = Session(machine, start=1e9 + DAY).turn("Stream the export")
    if not in_one_go:
        session.record()
    session.turn("Forget streaming", at=session.now + DAY).record()
    report = episode(machine, session)
    decisions = [line for line in report.body.splitlines() if line.startswith("- ") and "The export" in line]
    assert decisions == ["- The export is a job.", f"- **Later overturned**: {STREAM}"]
    assert report.items("keywords")[:4] == ["a", "k", "b", "l"]


def test_a_session_is_read_once_for_all_its_calls_unless_a_pause_comes_between(machine, model, monkeypatch):
    machine.use_model(model)
    session, loads, load = Session(machine), [], snapshot.load
    for day, prompt in enumerate(["first", "second", "regretted", "last"]):
        session.turn(prompt, at=1e9 + day * DAY)
    import_past(machine)
    monkeypatch.setattr(snapshot, "load", lambda data: loads.append(1) or load(data))
    with machine.memory() as memory:
        memory.queue.put(SUMMARIZE, key := memory.resolve(session.id).id)
        for _ in range(2):
            reporting.run(memory, memory.queue.get(SUMMARIZE, key))
        assert len(loads) == 1
        (machine.places.state / "pauses.json").write_text(json.dumps([[1e9 + 2 * DAY, 1e9 + 2 * DAY + 60]]))
        reporting.run(memory, memory.queue.get(SUMMARIZE, key))
        assert state.load(memory, key).reports == 1
    assert [call.text.rpartition("[user] ")[2].split()[0] for call in model.calls] == ["first", "second", "last"]


def test_a_busy_digest_lists_the_commands_that_did_something_and_how_they_ended(machine):
    looks = [("Bash", {"command": f"sed -n '{n},99p' cart.py | head"}) for n in range(12)]
    tests = [("Bash", {"command": "pytest"}, "KeyError: 'sku'", True), ("Bash", {"command": "pytest"}, "3 passed")]
    session = Session(machine).turn("Fix the cart", tools=[*looks, *tests])
    import_past(machine)
    commands = [line for line in episode(machine, session).body.splitlines() if line.startswith("  - Ran")]
    assert commands == ["  - Ran `pytest` — passed after failing with: `KeyError: 'sku'`"]
