"""An edited message or a rewind takes turns back. Codex then goes on in a new file, which is still one session."""

import re
import shutil

import pytest

from session import readers
from session.events import Prompt
from session.readers import codex
from tests.support.clients import install_clients
from tests.support.codex_server import app_server
from tests.support.control import command, forget
from tests.support.sessions import import_past
from tests.support.traces import holders

WORDS = ["zqalpha", "zqbravo", "zqcharlie", "zqdelta"]


@pytest.fixture
def thread(machine, model):
    """The real Codex edits the second message, then the first."""
    install_clients(machine, model)
    model.script = {word: [[{"text": "Done."}]] for word in WORDS}
    with app_server(machine) as server:
        thread = server.request("thread/start", cwd=str(machine.home), historyMode="paginated")["thread"]["id"]
        first, second = server.turn(thread, WORDS[0]), server.turn(thread, WORDS[1])
        for edited, word in ((second, WORDS[2]), (first, WORDS[3])):
            server.request("thread/revert", threadId=thread, beforeTurnId=edited)
            server.turn(thread, word)
    return thread


def import_as_4_0_0(machine):
    """It took the last id in a file's name for the session's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(codex, "_NAME", re.compile(rf"rollout-.*({codex.UUID})()\.jsonl"))
        patch.setattr(codex, "continuation", lambda _: None)
        assert import_past(machine) == {"recorded": 3}


def test_it_is_one_episode_from_any_of_its_files(machine, thread):
    files = sorted(machine.home.glob(".codex/sessions/**/*.jsonl"))
    (archive := machine.home / ".codex/archived_sessions").mkdir()
    files[0] = archive / shutil.move(files[0], archive)
    assert [readers.find(file) for file in files] == list(readers.discover()) * 3
    prompts = [event for event in readers.open_transcript(files[0]).events() if isinstance(event, Prompt)]
    assert [prompt.text for prompt in prompts if prompt.taken_back] == WORDS[:3]
    assert import_past(machine) == {"recorded": 1}
    ((meta, body),) = machine.episodes("session").values()
    assert meta["session_id"] == thread
    assert list(dict.fromkeys(re.findall(r"zq\w+", body))) == WORDS
    assert "hits=2" in command("extract", thread, "grep", "taken back")


@pytest.mark.parametrize("joined", [False, True])
def test_forget_takes_the_parts_that_4_0_0_stored(machine, thread, joined):
    import_as_4_0_0(machine)
    if joined:
        import_past(machine)
        (body,) = (body for meta, body in machine.episodes("session").values() if meta["status"] == "active")
        assert set(re.findall(r"zq\w+", body)) == set(WORDS)
    forget(machine, thread)
    import_past(machine)
    assert not machine.episodes("session")
    assert not [word for word in WORDS if holders(word, machine)]


def test_a_rewind_in_the_real_claude_code_takes_back_the_later_turn(machine, model):
    install_clients(machine, model)
    machine.call("claude", "-p", WORDS[0], cwd=machine.home)
    (file,) = machine.home.glob(".claude/projects/*/*.jsonl")
    reply = list(readers.open_transcript(file).events())[-1]
    machine.call("claude", "-p", WORDS[1], "--resume", file.stem, cwd=machine.home)
    machine.call("claude", "-p", WORDS[2], "--resume", file.stem, "--resume-session-at", reply.id, cwd=machine.home)
    transcript = readers.open_transcript(file)
    assert [event.taken_back for event in transcript.events() if isinstance(event, Prompt)] == [False, True, False]
    assert transcript.is_unattended
