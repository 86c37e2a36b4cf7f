"""What the model is sent of each agent's session, and that it is sent nothing of a paused turn."""

import pytest

from lib.store import publishing
from session import readers
from session.capture import recorder
from session.capture.source import SUMMARIZE, Source
from session.events import Prompt
from session.summary import reporting
from tests.session.readers.test_cursor import Chat
from tests.session.readers.test_exports import ASKED, DOWN, EVEN, chatgpt, claude_ai, pack
from tests.session.readers.test_other_agents import CLIENTS, older_gemini_chat
from tests.support import agent_fixtures
from tests.support.control import pause, stored
from tests.support.record_agents import FIRST, FORKED, RESUMED, UNDONE


def summarize(machine, model, path):
    """Records the sessions as the sweep does. Returns the transcripts that the model was sent."""
    machine.use_model(model)
    model.answer = {"title": "The model's title", "overview": "The model's overview."}
    with machine.memory() as memory:
        for found in readers.under(path):
            recorder.record(memory, Source.found(found), summarize=True)
        while job := next((job for job in memory.queue.all() if job.kind == SUMMARIZE), None):
            reporting.run(memory, job)  # it queues itself again if the session passes midnight
            memory.queue.finish(job)
        while publishing.publish_waiting(memory):
            pass
    assert {meta["title"] for meta, _ in machine.episodes("session").values()} == {"The model's title"}
    return "\n".join(call.text for call in model.calls)


def pause_at(machine, path, text):
    events = (event for found in readers.under(path) for event in readers.read(found).events())
    at = next(event.at for event in events if isinstance(event, Prompt) and event.text == text)
    pause(machine, at - 0.001, at + 0.001)


@pytest.mark.parametrize("client", CLIENTS)
def test_the_model_reads_a_recording_once_and_is_told_what_was_taken_back(machine, model, client):
    sent = summarize(machine, model, agent_fixtures.install(client, machine.home))
    said = [FIRST, "Running the tests.", "$ cat missing.txt", "Edit tax.py", "The tax now rounds down.", RESUMED]
    said += ["RATE で決まります。", UNDONE, *[FORKED] * (client != "gemini")]
    said += ["It is RATE."] * (client not in ("pi", "gemini"))  # Gemini's subagent went on, and ended with "ok"
    assert {text: sent.count(text) for text in said} == dict.fromkeys(said, 1)
    assert "[tool failed] cat: missing.txt" in sent
    assert f"[taken back] [user] {UNDONE}" in sent
    assert sent.count("The tax is dropped.") == sent.count("[taken back] [agent] The tax is dropped.")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_paused_turn_of_a_recording_is_nowhere_nor_its_subagent_nor_a_forks_copy(machine, model, client):
    path = agent_fixtures.install(client, machine.home)
    pause_at(machine, path, RESUMED)
    sent = summarize(machine, model, path)
    everything = sent + stored(machine)
    assert FIRST in sent
    assert FIRST in stored(machine)
    assert [
        text for text in (RESUMED, "決まります", "for the rate", "grep RATE", "It is RATE") if text in everything
    ] == []


@pytest.mark.parametrize("chat", [chatgpt, claude_ai])
def test_the_model_reads_an_exports_current_branch_without_its_paused_turn(machine, model, chat):
    more = [("q4", "a3", "user", "Something secret"), ("a4", "q4", "assistant", "A secret answer.")]
    path = pack(machine.home / "export.zip", [chat("chat-one", ASKED + DOWN + EVEN + more)])
    pause_at(machine, path, "Something secret")
    sent = summarize(machine, model, path)
    assert [sent.count(text) for *_, text in ASKED + EVEN + DOWN] == [1, 1, 1, 1, 0, 0]
    assert [text for *_, text in more if text in sent + stored(machine)] == []


def test_the_model_reads_cursors_turns_and_subagents_without_the_paused_one(machine, model):
    chat = Chat(machine).delegate("Round the tax", 0, "Find the rate", "rate.py")
    chat.record()
    chat.pause(100, 200)
    chat.delegate("Something secret", 300, "Find the secret", "secret.py", "b").record()
    sent = summarize(machine, model, chat.turn("Add a test", 900).path)
    assert [sent.count(text) for text in ("Round the tax", "[subagent tool] Write rate.py", "Add a test")] == [1, 1, 1]
    assert [text for text in ("Something secret", "the secret", "secret.py") if text in sent + stored(machine)] == []


def test_a_queued_session_of_an_unknown_folder_is_withheld_once_any_is_excluded(machine, model):
    machine.use_model(model)
    with machine.memory() as memory:
        [found] = readers.under(older_gemini_chat(machine.home / "chat.json", "/src/shop"))
        recorder.record(memory, Source.found(found), summarize=True)
        assert SUMMARIZE in [job.kind for job in memory.queue.all()]
    machine.configure(exclude_projects=["/src/*"])
    machine.flush()
    assert model.calls == []
