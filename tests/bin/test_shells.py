"""Every shell script under each `sh`. Python is a stand-in here; test_launcher.py covers the first start."""

import json
import os
import subprocess

import pytest

from tests.support.model import wait_until
from tests.support.sessions import HOOKS
from tests.support.shells import SHELLS, release_under

PYTHON = """#!/bin/sh
shift 3
echo "$*${MEMORIES_DIR:+ in $MEMORIES_DIR}" >>"$HOME/ran"
[ "$1" != worker ] || exec sleep 600
"""
WRAPPERS = {
    "bin/sync-pending.sh": (["--all"], "sync --all"),
    "recording/diary/save.sh": (["--title", "日記 *"], "diary --title 日記 *"),
    "recording/minutes/save.sh": (["--title", "a  b"], "minutes --title a  b"),
    "recording/web/fetch-jina.sh": (["--help"], "web --help"),
    "wiki/kick-runner.sh": ([], "wiki kick"),
    "wiki/wiki-runner.sh": (["--memories-dir", "/a store", "--no-codex"], "wiki rebuild in /a store"),
}


@pytest.fixture(params=SHELLS)
def tree(request, machine):
    python = machine.home / "python"
    python.write_text(PYTHON)
    python.chmod(0o755)
    machine.env["EPISODIC_PYTHON"] = str(python)
    return release_under(request.param, machine)


def ran(machine):
    return (machine.home / "ran").read_text().splitlines() if (machine.home / "ran").exists() else []


def test_each_hook_saves_its_event_and_closes_its_output_while_the_worker_runs(machine, tree):
    machine.allow_worker()
    for script in HOOKS.values():
        done = subprocess.run(tree / "bin" / script, input=b"{}", capture_output=True, env=machine.env, timeout=60)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [event.read_text() for event in machine.places.inbox.iterdir()] == ["{}"] * len(HOOKS)
    wait_until(lambda: ran(machine) == ["worker"] * len(HOOKS))


def test_a_hook_closes_its_output_though_its_input_stays_open(machine, tree):
    pipe = subprocess.PIPE
    with subprocess.Popen([tree / "bin/session-stop.sh"], stdin=pipe, stdout=pipe, env=machine.env) as hook:
        assert hook.stdout.read() == b""
    assert ran(machine) == []  # a worker holds the lease


def test_session_start_prints_an_alert(machine, tree):
    machine.call(tree / "bin/episodic", "worker", env={"EPISODIC_PYTHON": "/no/python"}, code=1)
    machine.places.inbox.mkdir(exist_ok=True)
    said = machine.call(tree / "bin/session-start.sh", input="{}").stdout
    assert "EPISODIC_PYTHON" in json.loads(said)["systemMessage"]


def test_the_hint_hook_is_silent_without_a_server_and_gives_up_on_one_that_never_answers(machine, tree):
    assert machine.call(tree / "bin/session-hint.sh", input="{}").stdout == ""
    pipe = machine.places.state / f"hints/server.{os.getpid()}"
    pipe.parent.mkdir(parents=True)
    os.mkfifo(pipe)
    assert machine.call(tree / "bin/session-hint.sh", input="{}").stdout == ""
    assert not pipe.exists()


def test_each_wrapper_passes_its_arguments_on(machine, tree):
    scripts = {str(script.relative_to(tree)) for script in tree.rglob("*.sh")}
    assert scripts == {*WRAPPERS, "bin/hook.sh", "bin/session-hint.sh", *(f"bin/{script}" for script in HOOKS.values())}
    for script, (arguments, _) in WRAPPERS.items():
        machine.call(tree / script, *arguments)
    assert ran(machine) == [command for _, command in WRAPPERS.values()]
