"""The real clients, with the plugin installed, and a scripted model that calls a tool."""

import json

import pytest

from lib import launcher
from session.capture import snapshot
from tests.support.clients import install_clients
from tests.support.lessons import lesson, teach
from tests.support.model import wait_until

LESSON = "Deploy with make shipwright."


@pytest.fixture
def folder(machine, model):
    install_clients(machine, model)
    launcher.ensure(machine.places)
    (shop := machine.home / "shop").mkdir()
    teach(machine, "a", 0, {"knowledge": [lesson(LESSON, "command", topic="deploy")]}, cwd=str(shop))
    machine.flush()
    return shop


def assert_not_recorded_again(machine):
    with machine.memory() as memory:
        [latest] = [episode for episode in memory.episodes.find(kinds=["session"]) if episode.title != "a"]
        kept = latest.body + str(list(snapshot.load(memory.episodes.snapshot(latest)).events()))
    assert "How do we deploy?" in kept
    assert "shipwright" not in kept


def test_claude_code_gets_a_brief_and_calls_a_tool_and_neither_is_recorded_again(machine, model, folder):
    machine.configure(session_brief=True)
    machine.flush()
    machine.call("claude", "plugin", "marketplace", "add", launcher.tree(machine.places))
    machine.call("claude", "plugin", "install", "episodic@episodic")
    tool = "mcp__plugin_episodic_memory__project_knowledge"
    work = {"tool": "Bash", "input": {"command": "ls"}}
    model.script = {"How do we deploy": [[{"tool": tool, "input": {}}, work], [{"text": "Looked it up."}]]}
    machine.call("claude", "-p", "How do we deploy?", "--allowedTools", tool, "Bash", cwd=folder)
    last = json.dumps(model.requests[-1]["messages"])
    assert "Reference data from episodic" in last
    assert "# Knowledge: shop" in last
    assert last.count(LESSON) == 2

    machine.use_model(model)
    machine.flush()
    assert any("How do we deploy?" in call.text for call in model.calls)
    assert not any("Reference data" in call.text or "# Knowledge: shop" in call.text for call in model.calls)
    assert_not_recorded_again(machine)


def test_codex_calls_a_tool_which_knows_its_repository_and_is_not_recorded_again(machine, model, folder):
    machine.call("git", "init", folder)
    machine.call("codex", "plugin", "marketplace", "add", launcher.tree(machine.places))
    machine.call("codex", "plugin", "add", "episodic@episodic")
    script = "text(await tools[ALL_TOOLS.find(tool => tool.name.endsWith('__project_knowledge')).name]({}))"
    model.script = {"How do we deploy": [[{"tool": "exec", "input": script}], [{"text": "Looked it up."}]]}
    wait_for_servers = ("-c", "mcp_optional_startup_grace_ms=60000")
    machine.call("codex", "exec", *wait_for_servers, "How do we deploy?", cwd=folder)
    assert LESSON in json.dumps(model.requests[-1]["input"][-1])
    [rollout] = machine.home.glob(".codex/sessions/**/*.jsonl")
    wait_until(lambda: not machine.processes())  # Codex exits without waiting for the servers that it started
    assert machine.json("import", rollout)["recorded"] == 1
    assert_not_recorded_again(machine)
