"""The agents without hooks, from `connect` to `forget`."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from bin.drain import drain
from serve.clients import connecting
from serve.clients.known import clients
from session import readers
from session.capture import keys, sweep
from session.drilldown.sources import open_source
from session.events import Prompt, Reply, ToolResult
from tests.support.activity import traces
from tests.support.clients import BIN, install_clients
from tests.support.transcripts import events_of, turns_of

ANSWER = {"title": "Rounding", "overview": "Fixed it.", "knowledge": [{"kind": "fact", "text": "Yen have no cents."}]}
HOLD = """import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(sys.argv[2])
print(flush=True)
input()"""


def now(minutes_ago=0):
    return (time.time() - 60 * minutes_ago) * 1000


def connect(machine, name):
    with machine.memory() as memory:
        connecting.connect(memory, clients(memory.config)[name])
    time.sleep(0.02)  # a file's clock is coarser than ours


def files(folder):
    return {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in folder.iterdir() if file.is_file()}


class Chat:
    def __init__(self, home):
        self.folder = home / ".config/Code/User/workspaceStorage/abc/chatSessions"
        self.folder.mkdir(parents=True)
        (self.folder.parent / "workspace.json").write_text('{"folder": "file:///src/my%20shop"}')
        self.path = self.folder / "s.jsonl"
        self.change(0, [], {"sessionId": "s", "creationDate": now(), "requests": []})

    def change(self, kind, key, value, **more):
        with self.path.open("a") as file:
            print(json.dumps({"kind": kind, "k": key, "v": value, **more}), file=file)

    def turn(self, text, *shown, ago=0):
        request = {"requestId": f"r{now()}", "timestamp": now(ago), "message": {"text": text}}
        self.change(2, ["requests"], [request | {"response": shown or [{"value": "Done."}]}])


class Bob:
    def __init__(self, home):
        self.folder = home / ".bob/db"
        self.folder.mkdir(parents=True)
        self.path = self.folder / "bob.db"
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(f"""PRAGMA journal_mode = wal;
                CREATE TABLE tasks (id, directory, created_at, updated_at);
                CREATE TABLE messages (id INTEGER PRIMARY KEY, task_id, role, data, created_at);
                INSERT INTO tasks VALUES ('s', '/src/my shop', {now()}, {now()})""")

    def turn(self, text, ago):
        said = {"user": f"<task>{text}</task><environment_details>x</environment_details>", "assistant": "Done."}
        rows = [(role, json.dumps({"content": content}), now(ago)) for role, content in said.items()]
        with closing(sqlite3.connect(self.path)) as db, db:
            db.executemany("INSERT INTO messages VALUES (NULL, 's', ?, ?, ?)", rows)
            db.execute("UPDATE tasks SET updated_at = ?", [now()])

    @contextmanager
    def running(self, script):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-I", "-c", HOLD, self.path, script], **pipes) as bob:
            bob.stdout.readline()
            yield
            bob.kill()


@pytest.mark.parametrize(("client", "kind"), [("copilot", Chat), ("bob", Bob)])
def test_a_connected_agent_is_recorded_paused_and_forgotten_like_any_other(machine, model, client, kind):
    machine.use_model(model)
    model.answer, agent = ANSWER, kind(machine.home)
    connect(machine, client)
    for text, ago in (("Fix the rounding", 30), ("zqsecret-paused", 20), ("zqsecret-regretted", 5)):
        agent.turn(text, ago=ago)
    (machine.places.state / "pauses.json").write_text(f"[[{now(21) / 1000}, {now(19) / 1000}]]")
    before = files(agent.folder)
    machine.flush()
    [(meta, _)] = machine.episodes("session").values()
    assert (meta["title"], meta["cwd"], meta["message_count"]) == ("Rounding", "/src/my shop", "4")
    sent = "".join(call.text for call in model.calls)  # just after midnight, each day gets its own call
    assert "zqsecret-regretted" in sent
    assert "zqsecret-paused" not in sent
    assert "Yen have no cents." in "".join(page.read_text() for page in machine.store.glob("wiki/**/*.md"))

    machine.run("forget", "--last", "10m", "--apply")
    machine.flush()
    extracted = repr(list(open_source(meta["id"]).events()))
    assert "Fix the rounding" in extracted and "secret" not in extracted
    assert traces(machine, "zqsecret-") == [] and files(agent.folder) == before


def test_the_worker_takes_a_chat_once_it_is_still_and_none_after_disconnecting(machine):
    chat = Chat(machine.home)
    chat.turn("Fix the rounding", ago=15)
    os.utime(chat.path, (now(15) / 1000,) * 2)
    with machine.memory() as memory:
        memory.values.set(keys.CONNECTED, {"vscode": now(60) / 1000})
        drain(memory)
        chat.turn("Still going on")
        assert sweep.sweep(memory)
        connecting.disconnect(memory, clients(memory.config)["copilot"])
    chat.turn("zqsecret-afterwards")
    machine.flush()
    [(meta, _)] = machine.episodes("session").values()
    assert (meta["title"], meta["message_count"]) == ("Fix the rounding", "2")


def test_the_real_copilot_cli_is_recorded_while_connected(machine, model):
    install_clients(machine, model)
    commands = [
        {"tool": "bash", "input": {"command": line, "description": "Try"}} for line in ("echo hi", "ls nowhere")
    ]
    model.script = {"Say hi": [commands]}
    provider = {"BASE_URL": model.url, "TYPE": "anthropic", "API_KEY": "mock"}
    env = {f"COPILOT_PROVIDER_{key}": value for key, value in provider.items()}
    env |= {"COPILOT_MODEL": "mock", "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    connect(machine, "copilot")
    machine.call(BIN / "copilot", "-p", "Say hi", "--allow-tool", "shell", env=env)
    [found] = readers.discover(["copilot"])
    before = files(found.path.parent)
    machine.flush()
    [(meta, body)] = machine.episodes("session").values()
    assert (meta["agent"], meta["title"]) == ("copilot", "Say hi")
    assert "Say hi → ok" in body
    assert {result.text[:2]: result.failed for result in events_of(found.path, ToolResult)} == {"hi": False, "ls": True}
    assert files(found.path.parent) == before


def test_a_vs_code_request_that_was_read_in_mid_answer_is_read_again_whole(machine, model):
    machine.use_model(model)
    model.answer, chat = ANSWER, Chat(machine.home)
    connect(machine, "copilot")
    terminal = {"commandLine": {"original": "make"}, "terminalCommandState": {"exitCode": 2}}
    edit = {"kind": "textEditGroup", "uri": {"path": "/src/my shop/cart.py"}}
    chat.turn("Fix it", {"value": "Looking."}, {"kind": "toolInvocationSerialized", "toolSpecificData": terminal}, edit)
    machine.flush()
    assert "$ make" in model.calls[0].text and "cart.py" in model.calls[0].text

    call = {"id": "c", "name": "run_in_terminal", "arguments": '{"command": "make"}'}
    rounds = [{"response": "Looking.", "toolCalls": [call]}, {"response": "It was the tax."}]
    results = {"c": {"content": [{"value": "no rule"}]}}
    chat.change(1, ["requests", 0, "result"], {"metadata": {"toolCallRounds": rounds, "toolCallResults": results}})
    model.calls.clear()
    machine.flush()
    assert "[tool failed] no rule" in model.calls[0].text and "It was the tax." in model.calls[0].text
    [(meta, body)] = machine.episodes("session").values()
    assert len(meta["segments"]) == 1 and "cart.py" in body


def test_a_vs_code_log_is_replayed_past_a_lost_line(machine):
    chat = Chat(machine.home)
    chat.turn("Hello", {"value": "draft"})
    chat.change(1, ["requests", 9, "lost"], 1)
    chat.change(2, ["requests", 0, "response"], [{"value": "Hi."}], i=0)
    assert [event.text for event in events_of(chat.path, Prompt | Reply)] == ["Hello", "Hi."]


@pytest.mark.parametrize("locking", ["normal", "exclusive"])
def test_bobs_files_are_untouched_while_it_runs_and_after_it_crashed(machine, locking):
    bob = Bob(machine.home)
    said = """INSERT INTO messages VALUES (1, 's', 'user', '{"content": "Fix it"}', 1e12)"""

    def check():
        before = files(bob.folder)
        assert [event.text for event in events_of(bob.path, Prompt)] == ["Fix it"]
        assert "bob.db-wal" in before and files(bob.folder) == before

    with bob.running(f"PRAGMA locking_mode = {locking}; {said}"):
        check()
    check()


def test_bobs_tools_take_the_shared_names_and_a_search_of_ours_is_not_kept(machine):
    bob, ours = Bob(machine.home), {"server_name": "episodic", "tool_name": "search", "arguments": "{}"}
    calls = [{"id": "a", "name": "read_file", "arguments": {"path": "a.py"}}]
    calls += [{"id": "b", "function": {"name": "use_mcp_tool", "arguments": json.dumps(ours)}}]
    rows = [("assistant", {"toolCalls": calls}), ("tool", {"tool_call_id": "b", "content": "zqsecret-recalled"})]
    bob.turn("Fix it", ago=1)
    with closing(sqlite3.connect(bob.path)) as db, db:
        db.executemany("INSERT INTO messages VALUES (NULL, 's', ?, ?, ?)", [(r, json.dumps(d), now()) for r, d in rows])
    [turn] = turns_of(bob.path)
    assert "/src/my shop/a.py" in repr(turn) and "zqsecret-" not in repr(turn)
