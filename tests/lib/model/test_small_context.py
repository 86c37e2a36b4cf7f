"""A server that, like Ollama, cuts a long prompt and answers 200; and one that is stopped."""

import json
import time

import pytest

from lib import model as models
from tests.support.model import Model, Refuse
from tests.support.sessions import Session

CONTEXT = 4096


def reply(content, read, written=50, finish="stop"):
    choice = {"message": {"content": json.dumps(content)}, "finish_reason": finish}
    usage = {"prompt_tokens": read, "completion_tokens": written}
    return Refuse(200, {"choices": [choice], "usage": usage})


def length(call):
    return sum(len(message["content"].encode()) for message in call.body["messages"]) // 4


def cutting(kept):
    def answer(call):
        is_cut = length(call) > CONTEXT
        summary = {"title": "From a cut prompt" if is_cut else "Whole", "overview": "Mended the cart."}
        raise reply(summary, kept if is_cut else length(call))

    return answer


@pytest.mark.parametrize("kept", [4096, 4095, 2050])
def test_a_long_session_is_summarized_from_prompts_that_fit(machine, model, kept):
    machine.use_model(model)
    model.answer = cutting(kept)
    session = Session(machine)
    for number in range(8):
        session.turn(f"Step {number}: " + "the cart rounds each line before it adds them up. " * 60)
    session.hook("SessionEnd")
    machine.flush()
    ((meta, _),) = machine.episodes().values()
    assert meta["title"] == "Whole"
    assert sum(length(call) > CONTEXT for call in model.calls) == 2  # the first call, and the one that proves the cut
    whole = " ".join(call.text for call in model.calls if length(call) <= CONTEXT)
    assert [number for number in range(8) if f"Step {number}:" not in whole] == []


def test_the_size_is_tried_again_with_another_model_or_the_next_day(user, machine, model, monkeypatch):
    machine.use_model(model)
    model.answer = cutting(2050)
    assert user.failure("word " * 9000).cause == "resized"
    assert user.get(models.room, "") < CONTEXT
    machine.configure(model="larger")
    assert user.get(models.room, "") > CONTEXT
    machine.configure(model="mock")
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert user.get(models.room, "") > CONTEXT


def test_a_prompt_that_never_fits_ends_as_an_ordinary_failure(user, machine, model):
    machine.use_model(model)
    model.answer = cutting(4096)
    causes = [user.failure("word " * 9000).cause for _ in range(5)]
    assert causes == ["resized"] * 4 + ["too-long"]


@pytest.mark.parametrize(
    "count", [lambda call: 4096 + call.text.count("9"), lambda call: length(call) // 5, lambda _: 0]
)
def test_an_odd_count_is_no_cut_where_the_server_read_everything(user, machine, model, count):
    def answer(call):
        raise reply({"title": "Whole"}, count(call))

    machine.use_model(model)
    model.answer = answer
    assert user.ask("word " * 9000) == "Whole"


def test_an_answer_that_ran_out_of_context_makes_later_prompts_shorter(user, machine, model):
    def answer(_):
        raise reply({}, 3900, 196, "length")

    machine.use_model(model)
    model.answer = answer
    assert user.failure().cause == "resized"
    assert user.get(models.answer_room) == CONTEXT // 3


def test_jobs_outwait_a_stopped_local_model_and_the_worker_stays_to_try_again(machine, model, monkeypatch):
    stopped = Model()
    stopped.close()
    machine.use_model(stopped)
    Session(machine).turn("Mend the cart").hook("SessionEnd")
    for _ in range(7):
        machine.flush()
    with machine.memory() as memory:
        assert {(job.state, job.tries) for job in memory.queue.all()} == {("waiting", 0)}
    monkeypatch.setattr("bin.drain.OUTAGE_SECONDS", 0)
    machine.flush()
    with machine.memory() as memory:
        assert {(job.state, job.tries) for job in memory.queue.all()} == {("parked", 0)}
    machine.use_model(model)
    model.answer = {"title": "Cart", "overview": "Mended."}
    machine.flush()
    assert [meta["title"] for meta, _ in machine.episodes().values()] == ["Cart"]
