"""Forgetting while the worker waits for a model. The mock model answers only once `forget` has returned."""

import json
import time

import pytest

from lib import locks
from lib.work import model_wait
from session.capture import recorder
from session.capture.source import Source
from tests.support.control import announce, command, forget, parrot, save
from tests.support.model import Refuse
from tests.support.sessions import Session
from tests.support.traces import holders

SECRET, KEPT = "zqvermilionix", "zqharbourlight"


def forget_during_the_first_call(machine, model, *episodes, fails=False, **selectors):
    """Returns the files that held the secret when `forget` returned."""
    left = []

    def answer(call):
        if not left:
            forget(machine, *episodes, **selectors)
            left.append(holders(SECRET, machine))
            if fails:
                raise Refuse(400)
        return parrot(call)

    model.answer = answer
    machine.flush()
    return left[0]


@pytest.mark.parametrize("fails", [False, True])
def test_forgetting_does_not_wait_and_the_call_brings_nothing_back(machine, model, fails):
    machine.use_model(model)
    announce(Session(machine).turn(KEPT).turn(SECRET, at=time.time() - 30))
    assert forget_during_the_first_call(machine, model, last=600, fails=fails) == []
    assert holders(SECRET, machine) == []
    [(meta, body)] = machine.episodes("session").values()
    assert meta["summary"] == "model"
    assert KEPT in body


def test_an_unrelated_call_is_used_and_not_paid_for_again(machine, model):
    gone = save(machine, SECRET)
    machine.flush()
    machine.use_model(model)
    announce(Session(machine).turn(KEPT))
    assert forget_during_the_first_call(machine, model, gone.id) == []
    [(meta, _)] = machine.episodes("session").values()
    assert meta["title"] == f"About {KEPT}"
    assert len(model.calls) == 1


@pytest.mark.parametrize(("last", "extent"), [("10m", "part"), ("1d", "whole")])
def test_a_session_that_awaits_its_first_summary_is_listed_and_reported(machine, model, last, extent):
    machine.use_model(model)
    save(machine, KEPT, date="2020-01-01", updated_at="2020-01-01T00:00:00Z", project="other")
    session = Session(machine).turn(KEPT).turn(SECRET, at=time.time() - 30)
    with machine.memory() as memory:
        recorder.record(memory, Source(str(session.file), worked=True), summarize=True)
    assert "No recorded episode" in command("forget", "--project", "other", "--last", last)
    for flags in ([], ["--apply"]):
        told = json.loads(command("forget", "--last", last, "--format", "json", *flags))
        assert [item["extent"] for item in told["episodes"]] == [extent]


def test_nothing_is_erased_beside_a_worker_that_is_not_waiting(machine):
    with machine.memory() as memory, model_wait.hold_for_jobs(memory), pytest.raises(locks.Busy):
        model_wait.keep_worker_out(memory).__enter__()
