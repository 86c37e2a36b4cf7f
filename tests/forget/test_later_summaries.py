import functools
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from lib.store import saving
from session.summary import summarizer
from tests.support.control import forget, parrot, record
from tests.support.sessions import Session
from tests.support.traces import holders

SECRET, KEPT = "zqvermilionix", "zqharbourlight"


def save_as_4_0_0(memory, subject, name, inputs, segment):
    saving.save_fact(memory, subject, name, inputs, replace(segment, isolated=False))


@pytest.fixture(autouse=True)
def quoting_model(machine, model):
    machine.use_model(model)
    model.answer = functools.partial(parrot, known=True)


def test_a_later_summary_is_shown_nothing_of_another_session_and_stays(machine):
    first = Session(machine).turn(f"Look at {SECRET}")
    record(first)
    record(Session(machine, start=first.now + 600).turn(f"Look at {KEPT}"))
    plan, _ = forget(machine, first.id)
    assert plan.later_summaries == 0
    assert holders(SECRET, machine) == []


def test_a_summary_by_4_0_0_that_quotes_forgotten_knowledge_is_made_again(machine, model, monkeypatch):
    first = Session(machine).turn(f"Look at {SECRET}")
    record(first)
    with monkeypatch.context() as patch:
        patch.setattr(summarizer, "saving", SimpleNamespace(save_fact=save_as_4_0_0))
        patch.setattr(summarizer, "_known", lambda *_: {"0": f"0 fact: Remember {SECRET}"})
        record(Session(machine, start=first.now + 600).turn(f"Look at {KEPT}"))
    assert all(SECRET in body for _, body in machine.episodes().values())

    plan, _ = forget(machine, first.id)
    assert (len(plan.items), plan.later_summaries, plan.mentions) == (1, 1, [])
    assert holders(SECRET, machine) == []
    machine.flush()
    [(meta, body)] = machine.episodes().values()
    assert meta["summary"] == "model" and KEPT in body and holders(SECRET, machine) == []


def test_a_session_that_said_the_same_itself_stays_as_it_is_and_is_pointed_out(machine):
    first, second = (Session(machine).turn(f"Remember about {SECRET}") for _ in range(2))
    record(first)
    record(second)
    before = machine.episodes()
    plan, _ = forget(machine, first.id)
    assert machine.episodes() == {item.path: before[item.path] for item in plan.mentions} != {}
