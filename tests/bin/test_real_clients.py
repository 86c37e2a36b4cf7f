"""The installed plugin, the real Claude Code and the real Codex. Only the model is a mock."""

import os
import time

import pytest

from lib.places import ROOT
from session.capture import keys
from session.capture.source import IDLE_SECONDS
from tests.support.clients import install_clients
from tests.support.model import wait_until
from tests.support.sessions import make_repository
from tests.support.shells import release_under


@pytest.fixture
def repository(machine, model):
    install_clients(machine, model)
    machine.allow_worker()
    model.answer = {"title": "Greeting added", "done": ["Wrote hello.txt"]}
    return make_repository(machine.home / "my shop")


def summary_of(machine):
    (meta, body) = wait_until(
        lambda: next((e for e in machine.episodes().values() if e[0]["summary"] == "model"), None)
    )
    assert (meta["title"], meta["project"]) == ("Greeting added", "my shop") and "Wrote hello.txt" in body
    assert len(machine.episodes()) == 1
    return meta, body


@pytest.mark.parametrize("backend", ["auto", "claude"])
def test_a_claude_code_session_ends_as_a_summarized_episode(machine, model, repository, backend):
    machine.configure(backend=backend)
    write = {"tool": "Write", "input": {"file_path": str(repository / "hello.txt"), "content": "hi"}}
    model.script = {"Add a greeting": [[write], [{"text": "The greeting is in."}]]}
    machine.call("claude", "plugin", "marketplace", "add", ROOT)
    machine.call("claude", "plugin", "install", "episodic@episodic")
    machine.call("claude", "-p", "Add a greeting", "--allowedTools", "Write", cwd=repository)
    meta, body = summary_of(machine)
    assert meta["agent"] == "claude" and "`hello.txt` — changed" in body
    assert "The greeting is in." in model.calls[0].text
    assert ("input" in model.calls[0].body) == (backend == "auto")  # Codex speaks the Responses API
    assert len(list(machine.home.glob(".claude/projects/*/*.jsonl"))) == 1
    assert not list(machine.home.glob(".codex/sessions/**/*.jsonl"))


def test_a_codex_session_with_bash_as_sh_ends_as_a_summarized_episode(machine, model, repository):
    machine.configure(backend="codex")
    look = {"tool": "exec_command", "input": {"cmd": "ls"}}  # with no tool, it would be an automated run
    model.script = {"Add a greeting": [[look], [{"text": "The greeting is in."}]]}
    machine.call("codex", "plugin", "marketplace", "add", release_under("bash", machine))
    machine.call("codex", "plugin", "add", "episodic@episodic")
    machine.call("codex", "exec", "--dangerously-bypass-hook-trust", "Add a greeting", cwd=repository)
    meta, _ = summary_of(machine)
    assert meta["agent"] == "codex" and meta["session_id"].endswith(next(iter(machine.episodes()))[-11:-3])
    assert "The greeting is in." in model.calls[0].text


def test_a_codex_session_whose_hooks_are_not_trusted_is_recorded_during_the_next(machine, model, repository):
    model.script = {"Add a greeting": [[{"text": "The greeting is in."}]], "Think": [[{"sleep": 120}]]}
    machine.call("codex", "plugin", "marketplace", "add", ROOT)
    machine.call("codex", "plugin", "add", "episodic@episodic")
    machine.call("codex", "exec", "Add a greeting", cwd=repository)
    (transcript,) = machine.home.glob(".codex/sessions/**/*.jsonl")
    os.utime(transcript, (time.time() - IDLE_SECONDS,) * 2)
    with machine.memory() as memory:
        assert memory.values.get(keys.LAST_HOOK) is None
        memory.values.set(keys.INSTALLED, time.time() - 2 * IDLE_SECONDS)
    machine.call("sh", "-c", "codex exec Think </dev/null >/dev/null 2>&1 &", cwd=repository)
    ((meta, body),) = wait_until(machine.episodes).values()
    assert meta["agent"] == "codex" and "The greeting is in." in body


def test_the_root_manifest_is_a_copy_since_a_link_makes_codex_ignore_its_own():
    assert not (ROOT / "plugin.json").is_symlink()
    assert (ROOT / "plugin.json").read_bytes() == (ROOT / ".claude-plugin/plugin.json").read_bytes()
