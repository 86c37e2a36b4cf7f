import json
import tomllib

import pytest

from lib import launcher
from serve.clients import connecting, disconnect_all, sources
from serve.clients.known import clients
from session.capture import keys
from tests.support.clients import install_clients
from tests.support.lessons import teach

THEIRS = '{\n\t"テーマ": "dark",\n\t"mcpServers": {"other": {"command": "x"}}\n}'


@pytest.fixture
def memory(machine):
    with machine.memory() as opened:
        yield opened


def connect(memory, name):
    return connecting.connect(memory, clients(memory.config)[name])


def disconnect(memory, name):
    return connecting.disconnect(memory, clients(memory.config)[name])


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def servers(path, section="mcpServers"):
    return json.loads(path.read_bytes())[section]


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("cursor", ".cursor/mcp.json"),
        ("windsurf", ".codeium/windsurf/mcp_config.json"),
        ("gemini", ".gemini/settings.json"),
        ("pi", ".pi/agent/mcp.json"),
        ("qwen", ".qwen/settings.json"),
        ("kimi", ".kimi-code/mcp.json"),
        ("claude-desktop", "Library/Application Support/Claude/claude_desktop_config.json"),
        ("copilot", ".copilot/mcp-config.json"),
        ("bob", ".bob/settings/mcp_settings.json"),
    ],
)
def test_only_our_entry_comes_and_goes_and_the_file_is_backed_up(machine, memory, name, path):
    file = put(machine.home / path, THEIRS)
    for _ in range(2):
        assert not connect(memory, name).troubles
    now = json.loads(file.read_text())
    ours = now["mcpServers"].pop("episodic")
    assert (ours["command"], ours["args"]) == (str(launcher.stable_path(machine.places)), ["mcp"])
    assert now == json.loads(THEIRS)
    assert '\t"テーマ"' in file.read_text()
    assert file.with_name(file.name + ".episodic.bak").read_text() == THEIRS
    disconnect(memory, name)
    assert file.read_text() == THEIRS


@pytest.mark.parametrize("text", ["", "\ufeff{}", '{\r\n  "a": 1\r\n}\r\n', '{"mcpServers": null}', '{"a": "\\ud800"}'])
def test_settings_as_editors_save_them_are_accepted(machine, memory, text):
    file = put(machine.home / ".cursor/mcp.json", text)
    assert not connect(memory, "cursor").troubles
    assert list(servers(file)) == ["episodic"]
    assert (b"\r\n" in file.read_bytes()) == ("\r\n" in text)


@pytest.mark.parametrize(
    "text",
    [
        "{// mine\n}",
        '{"a": 1,}',
        "[]",
        '{"a": 1, "a": 2}',
        '{"mcpServers": [1]}',
        '{"mcpServers": {"episodic": {"command": "npx", "args": ["another"]}}}',
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(machine, memory, text):
    file = put(machine.home / ".gemini/settings.json", text)
    outcome = connect(memory, "gemini")
    assert "left alone" in outcome.troubles[0]
    assert "episodic" in json.loads(outcome.done[0].partition("\n")[2])["mcpServers"]
    assert not disconnect(memory, "gemini").troubles
    assert (file.read_text(), list(file.parent.iterdir())) == (text, [file])


def test_a_link_a_mode_and_the_users_own_additions_are_kept(machine, memory):
    ours = {"command": "/gone/episodic", "args": ["mcp", "--timeline"], "autoApprove": ["glossary"]}
    real = put(machine.home / "dotfiles/mcp.json", json.dumps({"mcpServers": {"episodic": ours}}))
    real.chmod(0o640)
    (machine.home / ".cursor").mkdir()
    (link := machine.home / ".cursor/mcp.json").symlink_to(real)
    connect(memory, "cursor")
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert servers(real)["episodic"] == ours | {"command": str(launcher.stable_path(machine.places))}


def test_copilot_and_bob_are_recorded_while_connected(machine, memory):
    editor = put(machine.home / ".config/Code/User/mcp.json", "{}")
    put(machine.home / ".bob/settings/mcp_settings.json", THEIRS)
    connect(memory, "copilot")
    since = memory.values.get(keys.CONNECTED)
    connect(memory, "copilot")
    connect(memory, "bob")
    assert memory.values.get(keys.CONNECTED).keys() == {"copilot", "vscode", "bob"}
    assert memory.values.get(keys.CONNECTED)["copilot"] == since["copilot"]
    assert servers(editor, "servers")["episodic"]["type"] == "stdio"
    assert servers(machine.home / ".copilot/mcp-config.json")["episodic"]["tools"] == ["*"]
    assert list(servers(machine.home / ".bob/settings/mcp.json")) == ["other", "episodic"]
    disconnect_all(memory)
    assert memory.values.get(keys.CONNECTED) == {}
    assert not any(source.connected or source.recorded for source in sources.every(memory))


def test_the_commands_report_what_is_connected_and_what_to_paste(machine):
    teach(machine, "a", 0, {}, agent="vscode")
    put(machine.home / ".cursor/mcp.json", "{// mine\n}")
    done = machine.run("connect", "cursor", "copilot", code=2)
    assert '"mcpServers"' in done.stdout
    assert "not plain JSON" in done.stderr
    found = {one["name"]: (one["recorded"], one["sessions"], one["connected"]) for one in machine.json("sources")}
    assert (len(found), found["copilot"], found["cursor"]) == (12, (True, 1, True), (True, 0, False))
    assert "choose from claude, codex" in machine.run("disconnect", "emacs", code=2).stderr
    printed = machine.run("mcp", "--print-config", env={"EPISODIC_HOME": "elsewhere"}).stdout
    assert json.loads(printed)["mcpServers"]["episodic"]["env"] == {"EPISODIC_HOME": str(machine.home / "elsewhere")}


def test_the_real_clients_take_our_entry_unless_the_plugin_provides_one(machine, model):
    install_clients(machine, model)
    claude, codex = machine.home / ".claude.json", machine.home / ".codex/config.toml"
    before = "# mine\n" + codex.read_text()
    codex.unlink()
    codex.symlink_to(put(machine.home / "dotfiles/codex.toml", before))
    codex.chmod(0o640)
    machine.run("connect", "claude", "codex", env={"EPISODIC_HOME": str(machine.home / "own place")})
    for ours in (servers(claude)["episodic"], tomllib.loads(codex.read_text())["mcp_servers"]["episodic"]):
        assert (ours["args"], ours["env"]) == (["mcp"], {"EPISODIC_HOME": str(machine.home / "own place")})
    assert (codex.is_symlink(), codex.stat().st_mode & 0o777) == (True, 0o640)
    put(machine.home / ".claude/settings.json", '{"enabledPlugins": {"episodic@episodic": true}}')
    assert "through the plugin" in machine.run("connect", "claude").stdout
    machine.run("disconnect", "codex")
    assert (servers(claude), codex.read_text()) == ({}, before)
