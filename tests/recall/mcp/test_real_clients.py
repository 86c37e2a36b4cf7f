"""The real clients, with the plugin installed, and a scripted model that calls a tool."""

import json

import pytest

from lib import launcher
from tests.support.clients import install_clients
from tests.support.lessons import lesson, teach

LESSON = "Deploy with make shipwright."


@pytest.fixture
def folder(machine, model):
    install_clients(machine, model)
    launcher.ensure(machine.places)
    (shop := machine.home / "shop").mkdir()
    teach(machine, "a", 0, {"knowledge": [lesson(LESSON, "command", topic="deploy")]}, cwd=str(shop))
    machine.flush()
    return shop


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
    with machine.memory() as memory:
        assert "shipwright" not in memory.episodes.find(kinds=["session"])[0].body


def test_codex_calls_a_tool(machine, model, folder):
    machine.call("codex", "plugin", "marketplace", "add", launcher.tree(machine.places))
    machine.call("codex", "plugin", "add", "episodic@episodic")
    script = "text(await tools.mcp__memory__project_knowledge({}))"
    model.script = {"How do we deploy": [[{"tool": "exec", "input": script}], [{"text": "Looked it up."}]]}
    done = machine.call("codex", "exec", "--skip-git-repo-check", "How do we deploy?", cwd=folder)
    print(done.stderr)
    assert LESSON in json.dumps(model.requests[-1]["input"][-1])
