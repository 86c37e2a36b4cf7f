"""OpenCode, Gemini CLI, pi, Qwen Code and Kimi Code, on what their real clients recorded."""

import hashlib
import json
import random
import re
import sqlite3
from contextlib import closing

import pytest

from bin.install import commands as install
from lib.errors import BadInput
from recall.why import answers
from serve.clients import connecting
from serve.clients.known import clients
from session import readers
from session.capture import keys, own_traffic
from session.drilldown.sources import open_source
from session.events import Notice, Place, Prompt, Reply, ToolCall, ToolResult
from session.readers import opencode_messages, parts, trees
from tests.support import agent_fixtures
from tests.support.control import command, forget
from tests.support.record_agents import FIRST, FORKED, NEW, OLD, RESUMED, UNDONE
from tests.support.sessions import import_past

CLIENTS = ("opencode-1", "opencode-2", "gemini", "pi", "qwen", "kimi")
COMPACTED = {
    "opencode-1": '"summary":true.*"finish":"stop"',
    "opencode-2": '\'compaction\',.*"status":"completed"',
    "gemini": "<state_snapshot>",
    "pi": '"type":"compaction"',
    "qwen": '"compressionStatus":1,',
    "kimi": "full_compaction.complete",
}
"""What each client writes when a compaction has succeeded."""


def sessions_of(path):
    """Returns each session's events, the longest first."""
    return sorted((list(readers.read(found).events()) for found in readers.under(path)), key=len, reverse=True)


def prompts(events):
    return {event.text: event.taken_back for event in events if isinstance(event, Prompt)}


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_recording_gives_the_same_events_whichever_client_made_it(machine, client):
    path = agent_fixtures.install(client, machine.home)
    events, *forks = sessions_of(path)
    main = [event for event in events if not event.subagent]
    calls = [event for event in main if isinstance(event, ToolCall)]
    failed = {event.call for event in events if isinstance(event, ToolResult) and event.failed}
    delegated = [event.input["command"] for event in events if isinstance(event, ToolCall) and event.subagent]

    assert {found.agent for found in readers.under(path)} == {client.partition("-")[0]}
    assert list(readers.under(path)) == list(readers.discover(readers.AGENTS))
    assert next(event.cwd for event in events if isinstance(event, Place)) == "/home/dev/shop"
    assert sorted(event.text for event in events if isinstance(event, Prompt)) == sorted([FIRST, RESUMED, UNDONE])
    assert prompts(events) == {FIRST: False, RESUMED: False, UNDONE: True}
    assert [event.text for event in main if isinstance(event, Reply) and not event.taken_back] == [
        "Running the tests.",
        "The tax now rounds down.",
        "RATE で決まります。",
    ]
    assert [(call.name, call.input["command"]) for call in calls if call.call in failed] == [
        ("Bash", "cat missing.txt")
    ]
    assert [call.name for call in calls[:3]] == ["Bash", "Read", "Edit"]
    assert (
        calls[2].input.items() >= {"file_path": "/home/dev/shop/tax.py", "old_string": OLD, "new_string": NEW}.items()
    )
    assert delegated == ([] if client == "pi" else ["grep RATE tax.py"])
    assert [prompts(fork) for fork in forks] == ([] if client == "gemini" else [{FORKED: False}])
    assert len({event.id for event in events}) == len(events)


@pytest.mark.parametrize("client", ["gemini", "pi", "qwen", "kimi"])
def test_a_growing_or_damaged_log_keeps_its_events_ids(machine, client):
    agent_fixtures.install(client, machine.home)
    found = next(one for one in readers.discover([client]) if FIRST in prompts(readers.read(one).events()))
    whole = {event.id: type(event) for event in readers.read(found).events()}
    lines, chance = found.path.read_bytes().splitlines(keepends=True), random.Random(1)
    for _ in range(8):
        kept = lines[: chance.randrange(4, len(lines))]
        while json.loads(lines[len(kept)]).keys() & {"id", "$patch"} and client == "gemini":  # one write, in compaction
            kept = lines[: len(kept) - 1]
        found.path.write_bytes(b"".join([*kept, b'[1]\n{"type": {}, "message": 1, "id": []}\n{"cut']))
        transcript = readers.read(found)
        assert {event.id: type(event) for event in transcript.events()}.items() <= whole.items()
        assert transcript.unknown


@pytest.mark.parametrize("client", ["gemini", "pi", "qwen", "kimi"])
def test_a_log_is_found_after_a_damaged_first_line_and_refused_as_one_list(machine, client):
    agent_fixtures.install(client, machine.home)
    found = next(readers.discover([client]))
    text = found.path.read_text()
    found.path.write_text(f"```json\n{text}")
    assert [one.session for one in readers.under(found.path)] == [found.session]
    found.path.write_text(f"[{','.join(text.splitlines())}]")
    with pytest.raises(BadInput, match="as the agent wrote it"):
        readers.find(found.path)


def test_they_are_imported_once_and_why_names_each(machine):
    paths = [agent_fixtures.install(client, machine.home) for client in CLIENTS[1:]]
    assert import_past(machine) == {}
    assert import_past(machine, *paths) == {"recorded": 9}
    assert import_past(machine, *paths) == {"unchanged": 9}
    with machine.memory() as memory:
        found = answers.why(memory, "/home/dev/shop/tax.py", "/", 10)
        assert [answers.as_json(memory, answer)["request"] for answer in found] == [FIRST] * 5


def test_opencode_is_not_written_to_and_its_logins_are_not_read(machine, monkeypatch):
    path = agent_fixtures.install("opencode-2", machine.home)
    execute(path, "CREATE TABLE credential (value); INSERT INTO credential VALUES ('key'); PRAGMA journal_mode = wal")
    before, tables, connect = path.read_bytes(), set(), sqlite3.connect

    def watched(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_authorizer(lambda action, table, *_: tables.update([table] * (action == sqlite3.SQLITE_READ)) or 0)
        return db

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert len(sessions_of(path)) == 2
    assert tables - {"family"} == {"sqlite_master", "session_v2", "session_message"}
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_turns_that_an_opencode_rewind_deletes_stay_as_taken_back(machine):
    path = agent_fixtures.install("opencode-2", machine.home)
    execute(path, "UPDATE session_v2 SET revert = NULL")
    import_past(machine, path)
    time_of = "(SELECT time_created FROM session_message WHERE json_extract(data, '$.text') LIKE '%{}%')".format
    execute(
        path,
        f"""DELETE FROM session_message WHERE time_created >= {time_of(RESUMED)} AND time_created < {time_of(UNDONE)}
            AND session_id IN (SELECT id FROM session_v2 WHERE parent_id IS NULL)""",
    )
    assert not any(event.subagent for event in sessions_of(path)[0])
    import_past(machine, path)
    [meta] = [meta for meta, _ in machine.episodes("session").values() if meta["title"] == FIRST]
    assert prompts(open_source(meta["id"]).events()) == {FIRST: False, RESUMED: True, UNDONE: False}


def test_an_opencode_patch_is_one_edit_for_each_file():
    patch = "*** Begin Patch\n*** Update File: a.py\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"
    tool = {"type": "tool", "id": "c", "name": "patch", "state": {"status": "completed", "input": {"patchText": patch}}}
    message = opencode_messages.Message("m", "assistant", 1, {"content": [tool]})
    edit, write, *results = opencode_messages.events([message], "/src", "", set())
    assert (edit.name, edit.input) == ("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"})
    assert (write.name, write.input) == ("Write", {"file_path": "b.py", "content": "z"})
    assert [result.call for result in results] == [edit.call, write.call]


def older_gemini_chat(file, folder="", reply="Done."):
    said = [("user", f"{FIRST}\n--- Content from referenced files ---\nsecret"), ("gemini", reply)]
    messages = [{"id": kind, "timestamp": "2026-01-01T00:00:00Z", "type": kind, "content": text} for kind, text in said]
    hashed = hashlib.sha256(str(folder).encode()).hexdigest()
    file.write_text(json.dumps({"sessionId": "s", "projectHash": hashed, "messages": messages}, indent=2))
    return file


@pytest.mark.parametrize("name", ["chat.json", "chat.jsonl", "CHAT.JSON", "chat.txt"])
def test_an_older_gemini_chat_is_one_object_whatever_its_name(tmp_path, name):
    file = older_gemini_chat(tmp_path / name)
    assert [event.text for event in readers.open_transcript(file).events()] == [FIRST, "Done."]


@pytest.mark.parametrize("reply", ["Wrote /tmp/a and {}/src/tax.py.", "It is in\n{}.", "`{}`"])
def test_an_older_gemini_chat_ran_in_the_path_that_has_its_hash(tmp_path, reply):
    file = older_gemini_chat(tmp_path / "chat.json", "/src/仕事/my shop", reply.format("/src/仕事/my shop"))
    assert next(readers.open_transcript(file).events()).cwd == "/src/仕事/my shop"


def test_an_older_gemini_chat_that_names_no_path_is_excluded_with_its_folder(machine):
    (machine.home / ".gemini").mkdir()
    (machine.home / ".gemini/projects.json").write_text('{"projects": {"/src/shop": "shop"}}')
    machine.configure(exclude_projects=["/src/shop"])
    assert import_past(machine, older_gemini_chat(machine.home / "chat.json", "/src/shop")) == {"excluded": 1}


@pytest.mark.parametrize(("excluded", "outcome"), [([], "recorded"), (["/src/*"], "excluded")])
def test_a_session_of_an_unknown_folder_is_left_out_if_any_is_excluded(machine, excluded, outcome):
    machine.configure(exclude_projects=excluded)
    (copied := machine.home / "cursor.jsonl").write_text(json.dumps({"role": "user", "message": {"content": FIRST}}))
    assert import_past(machine, copied, older_gemini_chat(machine.home / "chat.json", "/src/shop")) == {outcome: 2}


def test_a_renamed_opencode_fork_keeps_only_its_own_turns(machine):
    path = agent_fixtures.install("opencode-1", machine.home)
    execute(path, "UPDATE session SET title = 'Rounding'")
    assert prompts(sessions_of(path)[1]) == {FORKED: False}


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("codemode", {"code": "return tools.mcp__episodic__search_memory({query: 'tax'})"}),
        ("execute", {"code": "return await tools.episodic.search_memory({query: 'tax'})"}),
        ("tool_call", {"name": "mcp__episodic__search_memory", "arguments": {"query": "tax"}}),
        ("mcp_episodic_search_memory", {"query": "tax"}),
        ("episodic_search_memory", {"query": "tax"}),
        ("mcp-episodic-user-episodic-search_memory", {"query": "tax"}),
        ("CallMcpTool", {"server": "user-episodic", "toolName": "search_memory"}),
        ("CallDynamicTool", {"namespace": "user-episodic", "toolName": "search_memory"}),
    ],
)
def test_a_recalled_memory_is_recognised_however_the_client_calls_our_server(name, given):
    [call] = parts.completed([parts.call("c", name, given, "")], "id", 1)
    assert own_traffic.purpose(call) == "recall"


@pytest.mark.parametrize(
    ("name", "given", "shared"),
    [
        ("tool_search", {"query": "memory"}, "ToolSearch"),
        ("codemode", {"code": 'return await api("episodic")'}, "ToolSearch"),
        ("execute", {"code": "return search({query: 'memory'})"}, "ToolSearch"),
        ("execute", {"code": "await search({query: 'db'}); return tools.db.drop()"}, "exec"),
    ],
)
def test_looking_up_a_tool_is_not_other_work(name, given, shared):
    assert parts.call("c", name, given, "")[1]["name"] == shared


@pytest.mark.parametrize("client", CLIENTS)
def test_a_recording_holds_a_compaction_which_loses_no_turn_and_adds_none(machine, client):
    files = (file for file in (agent_fixtures.RECORDED / client).rglob("*") if file.is_file())
    events = [event for session in sessions_of(agent_fixtures.install(client, machine.home)) for event in session]
    said = [event.text for event in events if isinstance(event, Prompt | Reply | Notice) and not event.subagent]
    assert any(re.search(COMPACTED[client], file.read_text()) for file in files)
    assert [said.count(text) for text in (FIRST, "The tax now rounds down.", RESUMED)] == [1, 1, 1]
    assert not [text for text in said if text == "ok" or "The tax rounds down." in text]


@pytest.mark.parametrize(
    ("report", "output"),
    [
        ("Output: [main 1a2b3c4] Round\n 1 file\nProcess Group PGID: 7", "[main 1a2b3c4] Round\n 1 file"),
        ("Command: a\nb\nDirectory: (root)\nOutput: (empty)\nError: (none)\nExit Code: 0\nSignal: 0", ""),
        ("Command: a\nDirectory: src\nOutput: No\nError: (none)\nExit Code: 2\nSignal: (none)", "No\nExit Code: 2"),
    ],
)
def test_a_commands_output_is_taken_out_of_geminis_report(report, output):
    answer = {"functionResponse": {"name": "run_shell_command", "response": {"output": report}}}
    assert [fields["text"] for _, fields in parts.gemini([answer])] == [output]


def test_a_missing_parent_takes_nothing_back():
    assert trees.abandoned([("a", ""), ("b", "a"), ("d", "lost"), ("e", "d"), ("f", "d")]) == {"e"}


def test_opencode_gets_the_server_in_its_own_form_and_keeps_the_users_flags(machine):
    file = machine.home / ".config/opencode/opencode.json"
    with machine.memory() as memory:
        client = clients(memory.config)["opencode"]
        connecting.connect(memory, client)
        file.write_text(file.read_text().replace('"mcp"\n', '"mcp", "--mine"\n'))
        assert "already has the server" in connecting.connect(memory, client).done[0]
        entry = json.loads(file.read_text())["mcp"]["episodic"]
        assert entry == {"type": "local", "command": [entry["command"][0], "mcp", "--mine"]}
        connecting.disconnect(memory, client)
    assert json.loads(file.read_text()) == {"mcp": {}}


@pytest.mark.parametrize(("yes", "recorded"), [(True, set()), (False, {"pi"})])
def test_setup_records_only_the_agents_that_the_user_chooses(machine, monkeypatch, capsys, yes, recorded):
    for client in ("pi", "kimi"):
        agent_fixtures.install(client, machine.home)
    monkeypatch.setattr(install.clients, "present", lambda config: [])
    monkeypatch.setattr("builtins.input", lambda question: "y" if "Record pi's" in question else "")
    install.setup(yes=yes)
    assert "other agents were found: pi, Kimi Code." in capsys.readouterr().out
    assert {meta["agent"] for meta, _ in machine.episodes("session").values()} == recorded
    with machine.memory() as memory:
        assert memory.values.get(keys.CONNECTED).keys() == recorded


@pytest.mark.parametrize("client", CLIENTS[1:])
def test_a_session_is_handed_off_and_stays_forgotten(machine, client):
    path = agent_fixtures.install(client, machine.home)
    import_past(machine, path)
    with machine.memory() as memory:
        sessions = memory.episodes.find(newest_first=False)
    assert FIRST in command("handoff", sessions[0].id)
    forget(machine, *(session.id for session in sessions))
    import_past(machine, path)
    assert not machine.episodes()
