import itertools
import json
import os
import shutil
import subprocess
import time

import pytest

from lib.places import ROOT
from session.capture import inbox
from session.capture.source import IDLE_SECONDS, RECORD
from tests.support.machine import DATA
from tests.support.model import wait_until
from tests.support.sessions import HOOKS, Session


def timers(machine):
    """Seconds until each session is recorded."""
    with machine.memory() as memory:
        inbox.collect(memory)
        return [job.due - job.queued for job in memory.queue.all() if job.kind == RECORD]


@pytest.mark.parametrize("shell", ["dash", "bash --posix", "busybox sh"])
def test_a_hook_exits_0_and_prints_nothing_whatever_it_gets(machine, shell):
    name, *options = shell.split()
    if not (program := shutil.which(name)):
        pytest.skip(f"{name} is not installed")
    payloads = b"", b"\xff\x00not json", b"[1]", b'{"transcript_path": 3, "cwd": []}', b'{"transcript_path": "~no/a"}'
    environments = {}, {"PATH": ""}, {"HOME": "/proc/nowhere", "EPISODIC_PYTHON": "/bin/true"}
    for script, payload, env in itertools.product(HOOKS.values(), payloads, environments):
        done = machine.call(program, *options, ROOT / "bin" / script, input=payload, env=env)
        assert done.stdout + done.stderr == ""
    machine.call(program, *options, ROOT / "bin/session-stop.sh", input=Session(machine).turn("after them").payload())
    assert machine.flush() == [] and len(machine.episodes()) == 1


def test_the_command_in_hooks_json_succeeds_after_an_update_has_deleted_the_plugin(machine):
    hooks = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]
    assert hooks.keys() == {*HOOKS, "PostToolUse", "PostToolUseFailure"}
    for entry in (entry for entries in hooks.values() for entry in entries):
        assert machine.call("sh", "-c", entry["hooks"][0]["command"], env={"CLAUDE_PLUGIN_ROOT": "/gone"}).stderr == ""


def test_a_hook_returns_with_the_payload_saved_though_its_input_is_never_closed(machine):
    session = Session(machine).turn("cleared")
    with subprocess.Popen([ROOT / "bin/session-end.sh"], stdin=subprocess.PIPE, env=machine.env) as hook:
        hook.stdin.write(session.payload("SessionEnd").encode())
        hook.stdin.flush()
        assert hook.wait(60) == 0
        machine.flush()
    assert len(machine.episodes()) == 1


def test_our_own_model_calls_are_ignored(machine):
    session = Session(machine).turn("summarize")
    for program in ("bin/session-stop.sh", "session/hook.py"):
        machine.call(ROOT / program, input=session.payload(), env={"EPISODIC_RECORDING_ACTIVE": "1"})
    assert timers(machine) == []


@pytest.mark.parametrize(
    ("events", "seconds"),
    [
        ([("Stop", {})], 60),
        ([("Stop", {}), ("UserPromptSubmit", {})], IDLE_SECONDS),
        ([("Stop", {}), ("SessionEnd", {})], 0),
        ([("UserPromptSubmit", {}), ("SessionStart", {})], 0),
        ([("Stop", {"background_tasks": [{"status": "running"}]})], 660),
        ([("Stop", {"background_tasks": [{"status": "running"}]}), ("Stop", {"background_tasks": []})], 60),
        ([("Stop", {"session_crons": [{"recurring": True}]})], 60),
    ],
)
def test_each_event_sets_the_sessions_timer(machine, events, seconds):
    session = Session(machine)
    for event, more in events:
        session.hook(event, **more)
    now = time.time()
    for file in machine.places.inbox.iterdir():  # as on a disk with a coarse clock
        os.utime(file, (now, now))
    assert timers(machine) == [pytest.approx(seconds, abs=20)]
    assert not list(machine.places.inbox.iterdir())


def test_every_recorded_payload_is_accepted(machine):
    for file in (DATA / "recorded/hooks").iterdir():
        for line in file.read_text().splitlines():
            if script := HOOKS.get(json.loads(line).get("hook_event_name")):
                machine.call(ROOT / "bin" / script, input=line)
    assert len(timers(machine)) == 7
    assert machine.flush() == []


def test_the_worker_records_every_session_of_a_burst_and_then_exits(machine):
    machine.configure(stop_debounce_seconds=0)
    machine.allow_worker()
    for number in range(8):
        Session(machine).turn(f"burst {number}").hook()
        time.sleep(number * 0.15)  # some land while the worker starts, and some while it leaves
    wait_until(lambda: len(machine.episodes()) == 8)
    wait_until(lambda: not machine.processes())


def test_a_stale_lease_neither_hurts_its_process_nor_loses_the_wake_up(machine):
    machine.allow_worker()
    with subprocess.Popen(["sleep", "300"]) as bystander:
        (machine.places.state / "worker.lease").write_text(f"{bystander.pid}\n")
        Session(machine).turn("after a reboot").hook("SessionEnd")
        wait_until(machine.episodes)
        assert bystander.poll() is None
        bystander.kill()


def test_a_session_cut_off_by_a_crash_is_summarized_after_the_next_session_start(machine):
    codex = machine.home / "a codex"
    codex.write_text(
        '#!/bin/sh\nuntil [ "$1" = -o ]; do shift; done\necho \'{"title": "Cut off", "overview": "."}\' >"$2"'
    )
    codex.chmod(0o755)
    machine.env |= {"CODEX_BINARY": str(codex)}
    machine.configure(backend="auto", stop_debounce_seconds=0)
    Session(machine).turn("never stopped").hook("UserPromptSubmit")
    machine.allow_worker()
    with subprocess.Popen([ROOT / "bin/episodic", "worker"], env=machine.env) as worker:
        wait_until(lambda: not list(machine.places.inbox.iterdir()))
        worker.kill()
        wait_until(lambda: not machine.processes())  # it is a zombie now, with a lease that still runs
        assert not machine.episodes()
        Session(machine).hook("SessionStart")
        wait_until(lambda: [meta["title"] for meta, _ in machine.episodes().values()] == ["Cut off"])


def test_a_sleeping_worker_outlives_the_plugins_folder(machine, tmp_path):
    tree = tmp_path / "plug in"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".*", "tests"))
    machine.configure(stop_debounce_seconds=3)
    machine.allow_worker()
    machine.call(tree / "bin/session-stop.sh", input=Session(machine).turn("mid-update").payload())
    wait_until(lambda: not list(machine.places.inbox.iterdir()))
    shutil.rmtree(tree)
    wait_until(machine.episodes)


def test_a_config_that_cannot_be_read_stops_capture_keeps_the_events_and_says_so(machine):
    machine.places.config.write_text('exclude_projects = ["/src/shop"\n')
    machine.allow_worker()
    session = Session(machine).turn("kept")
    session.hook("SessionEnd")
    wait_until(lambda: list(machine.places.state.glob("alert-*")) and not machine.processes())
    assert "config.toml is not valid TOML" in json.loads(session.hook("SessionStart").stdout)["systemMessage"]
    assert not machine.episodes()
    machine.configure()
    machine.flush()
    assert len(machine.episodes()) == 1 and not list(machine.places.state.glob("alert-*"))
