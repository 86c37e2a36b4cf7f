import json
import plistlib
import shutil
import tomllib

import pytest

from bin.install import commands, schedule
from lib import launcher
from lib.places import ROOT
from lib.store import saving
from lib.work import running
from session.capture.source import Source
from tests.support.machine import DATA, make_store
from tests.support.model import wait_until


def config_of(machine):
    return tomllib.loads(machine.places.config.read_text())


def files_in(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def plugins(machine):
    claude = json.loads(machine.call("claude", "plugin", "list", "--json").stdout)
    codex = json.loads(machine.call("codex", "plugin", "list", "--json").stdout)["installed"]
    return [row["id"] for row in claude if "episodic" in row["id"]], [row["pluginId"] for row in codex]


def stand_in(machine, name, status=0):
    """A system program that only notes how it was called."""
    program = machine.home / "stand-ins" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\necho "$*" >>"$0.log"\nexit {status}\n')
    program.chmod(0o755)
    machine.env["PATH"] = f"{program.parent}:{machine.env['PATH']}"
    return program.with_suffix(".log")


def test_setup_twice_then_uninstall_leaves_only_the_memories(user, model):
    shutil.copytree(DATA / "recorded/claude/projects", user.home / ".claude/projects")
    script = user.places.config.parent / "codex-hook-runtime/scripts/search/search.sh"
    script.parent.mkdir(parents=True)
    script.write_text("the user's own")
    timers = stand_in(user, "systemctl")
    store, command = user.places.local_store, user.home / ".local/bin/episodic"

    said = user.run("setup", "--yes", "--schedule", "--language", "ja", "--timezone", "Asia/Tokyo").stdout
    assert "Summaries: Codex" in said and "cleanupPeriodDays" in said and "trust the hooks" in said
    assert config_of(user)["memories_dir"] == str(store) and config_of(user)["codex_binary"].endswith("/codex")
    assert plugins(user) == (["episodic@episodic"], ["episodic@episodic"])
    assert "enable --now episodic.timer" in timers.read_text()
    assert user.call(command, "config", "get", "timezone").stdout == "Asia/Tokyo\n"
    assert json.loads(user.call(script.with_name("recent.sh"), "--format", "json").stdout)
    user.flush()
    assert model.requests == [] and all("## 概要" in file.read_text() for file in store.glob("raw/session/*/*.md"))

    before = files_in(store / "raw"), files_in(user.places.config.parent)
    assert "Past sessions: 0 new" in user.call(command, "setup", "--yes").stdout
    assert before[0] and (files_in(store / "raw"), files_in(user.places.config.parent)) == before

    user.run("connect", "cursor")
    (user.places.state / "pauses.json").write_text("[[1, 2]]")
    (user.home / ".cache/episodic/environments/1-2").mkdir(parents=True)
    with user.memory() as memory:
        saving.save_episode(memory, "raw/diary/2026-01-01/090000_a.md", {"kind": "diary", "id": "a"}, "waiting")
    assert "add --apply" in user.run("uninstall").stdout and command.exists()
    user.call(command, "uninstall", "--yes")
    assert plugins(user) == ([], []) and "episodic" not in (user.home / ".codex/config.toml").read_text()
    assert "episodic" not in (user.home / ".claude/settings.json").read_text()
    assert not [file for file in user.home.glob(".cursor/mcp.json") if "episodic" in file.read_text()]
    assert files_in(script.parent) == {"search.sh": b"the user's own"}
    assert not command.is_symlink() and not launcher.tree(user.places).exists()
    assert not (user.home / ".cache/episodic").exists() and not files_in(user.home / ".config/systemd")
    assert files_in(store / "raw") == before[0] and list(user.staging.glob("diary/*/*.md"))
    assert (user.places.state / "pauses.json").exists() and (user.places.state / "machine_id").exists()


def test_both_clients_get_the_plugin_from_a_linked_folder_with_a_hash_in_its_name(user):
    (user.home / "real #1").mkdir()
    (user.home / "link #1").symlink_to("real #1")
    user.env["EPISODIC_HOME"] = str(user.home / "link #1")
    for _ in range(2):  # the second renews Codex's copy
        assert user.run("setup", "--yes").stdout.count("new sessions are recorded") == 2
    assert plugins(user) == (["episodic@episodic"], ["episodic@episodic"])


def test_the_predecessor_is_noticed_and_neither_joined_nor_removed(user, tmp_path):
    old = tmp_path / "old/.claude-plugin"
    old.mkdir(parents=True)
    (old / "plugin.json").write_text('{"name": "episodic", "version": "3.16.0"}')
    market = {"name": "older", "owner": {"name": "x"}, "plugins": [{"name": "episodic", "source": "./"}]}
    (old / "marketplace.json").write_text(json.dumps(market))
    user.call("claude", "plugin", "marketplace", "add", old.parent)
    user.call("claude", "plugin", "install", "episodic@older")
    assert "`claude plugin uninstall episodic@older`" in user.run("setup", "--yes").stdout
    assert plugins(user) == (["episodic@older"], ["episodic@episodic"])
    user.run("uninstall", "--apply")
    assert plugins(user) == (["episodic@older"], [])


def test_without_yes_it_asks_and_takes_no_for_an_answer(user):
    assert "add --yes" in user.run("setup", code=2).stderr
    user.run("setup", input="no\n~/my memories\nn\nno\nn\n")
    assert (user.home / "my memories/.mount-canary").is_file() and plugins(user) == ([], [])


def test_a_yes_keeps_the_store_that_is_shown(machine, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda question: "y")
    monkeypatch.setattr(commands.clients, "present", lambda config: [])
    monkeypatch.chdir(machine.home)
    commands.setup()
    assert not (machine.home / "y").exists()
    assert machine.memory().root == machine.store


def test_a_new_store_gets_the_local_episodes_and_keeps_them_private(machine, tmp_path):
    machine.run("diary", input="A quiet day")
    machine.run("config", "set", "private_kinds", "diary")
    nas = make_store(tmp_path / "共有 nas")
    (nas / "store.toml").write_text('format = 1\nlanguage = "zh" # ours\n')
    assert "Copied" in machine.run("setup", "--yes", "--store", nas).stdout
    assert files_in(nas / "raw") == files_in(machine.store / "raw") != {}
    assert (nas / "store.toml").read_text() == 'format = 1\nlanguage = "zh" # ours\nprivate_kinds = ["diary"]\n'
    assert machine.json("status")["last_episode"]["path"].startswith(str(nas))


def test_setup_never_vouches_for_the_mount_point_of_a_store_that_is_away(machine):
    machine.flush()
    machine.unplug()
    machine.store.mkdir()
    assert "not mounted" in machine.run("setup", "--yes").stderr
    assert "mount it" in machine.run("setup", "--yes", "--store", machine.store, code=2).stderr
    assert not list(machine.store.iterdir())


@pytest.mark.parametrize(
    "option",
    [("--timezone", "Mars/Base"), ("--language", "xx"), ("--store", "smb://nas/m"), ("--store", "/dev/null/m")],
)
def test_a_bad_option_is_refused_before_anything_changes(machine, option):
    machine.run("setup", "--yes", *option, code=2)
    assert not machine.places.data.exists() and list(files_in(machine.store)) == [".mount-canary"]


def test_a_timer_that_cannot_start_fails_setup_but_not_its_other_steps(machine):
    stand_in(machine, "systemctl", status=1)
    assert "have cron run" in machine.run("setup", "--yes", "--schedule", code=1).stderr
    assert (machine.home / ".local/bin/episodic").exists()


def test_timers_carry_odd_paths_and_no_keys(machine, monkeypatch):
    stand_in(machine, "systemctl")
    calls = stand_in(machine, "launchctl")
    monkeypatch.setenv("PATH", machine.env["PATH"])
    monkeypatch.setenv("EPISODIC_HOME", "/a 100%")
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    program = machine.home / 'a "b" $c/episodic'
    schedule.start(program, "darwin")
    schedule.start(program, "linux")
    agent, timer, service = schedule.installed()
    assert plistlib.loads(agent.read_bytes())["ProgramArguments"] == [str(program), "worker"]
    assert plistlib.loads(agent.read_bytes())["EnvironmentVariables"] == {
        "EPISODIC_HOME": "/a 100%",
        "EPISODIC_TIMER": "1",
    }
    assert f'ExecStart=/bin/sh "{machine.home}/a \\"b\\" $$c/episodic" worker' in service.read_text()
    assert 'Environment="EPISODIC_HOME=/a 100%%"' in service.read_text() and "secret" not in service.read_text()
    if shutil.which("systemd-analyze"):
        assert "episodic" not in machine.call("systemd-analyze", "verify", service, timer).stderr
    schedule.remove()
    assert schedule.installed() == [] and calls.read_text().splitlines()[-1].startswith("bootout")


def test_uninstall_stops_the_worker_and_nothing_else_that_a_lease_names(machine):
    assert running.worker_pid(machine.places) is None  # the lease names this very process
    with machine.memory() as memory:
        Source("/later.jsonl").queue(memory, delay=3600)
    machine.allow_worker()
    machine.run("retry")
    wait_until(lambda: running.worker_pid(machine.places))
    assert "Removed the running worker" in machine.run("uninstall", "--apply").stdout
    wait_until(lambda: not machine.processes())


def test_the_stable_launcher_outlives_its_source_and_follows_an_update(machine, tmp_path):
    def release(version):
        tree = shutil.copytree(launcher.tree(machine.places), tmp_path / version)
        (tree / ".claude-plugin/plugin.json").write_text(json.dumps({"name": "episodic", "version": version}))
        (tree / ".env").write_text("git-ignored")
        return tree

    stable = launcher.ensure(machine.places)
    for version in ("40.10.0", "40.9.0"):
        tree = release(version)
        machine.call(tree / "bin/episodic", "flush")
        shutil.rmtree(tree)
    del machine.env["EPISODIC_PYTHON"]
    assert json.loads(machine.call(stable, "status", "--format", "json").stdout)["version"] == "40.10.0"
    assert not (launcher.tree(machine.places) / ".env").exists()


def test_the_copy_holds_all_that_the_wheel_holds(machine):
    launcher.ensure(machine.places)
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    for pattern in wheel["include"]:
        for path in ROOT.glob(pattern.lstrip("/")):
            assert (launcher.tree(machine.places) / path.name).exists()
