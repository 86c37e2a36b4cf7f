import errno
import socket
from pathlib import Path

import pytest

from lib.errors import Problem
from lib.store import remount


def program(machine, name, body):
    file = machine.home / name
    file.write_text(f'#!/bin/sh\necho "$*" >>"$0.log"\n{body}\n')
    file.chmod(0o755)
    return file.with_suffix(".log")


def mounting(machine):
    return f"/bin/mv '{machine.store}-away' '{machine.store}'"


def attempt(machine):
    with machine.memory() as memory:
        return remount.remount(memory)


def test_the_users_script_brings_the_store_back_and_staged_files_follow(machine):
    machine.unplug()
    machine.run("diary", input="Written on a train")
    calls = program(machine, "my mount", 'mv "$MEMORIES_DIR-away" "$MEMORIES_DIR"')
    machine.configure(remount_script="~/my mount", auto_remount=False)
    assert not attempt(machine)
    machine.configure(auto_remount=True)
    assert machine.flush() == [] and machine.episodes("diary")
    assert not attempt(machine) and calls.read_text() == "\n"


@pytest.mark.parametrize(
    ("body", "named"), [("exit 3", "exited with 3"), ("sleep 600", "ran for"), (None, "not exist")]
)
def test_a_script_that_fails_is_named(machine, monkeypatch, body, named):
    monkeypatch.setattr(remount, "DEADLINE_SECONDS", 0.2 if body == "sleep 600" else 30)
    if body:
        program(machine, "mount", body)
    machine.configure(remount_script="~/mount")
    machine.unplug()
    with pytest.raises(Problem, match=named):
        attempt(machine)


def test_the_predecessors_missing_script_means_smb_once_the_server_answers(machine, monkeypatch):
    calls = program(machine, "mount", mounting(machine))
    monkeypatch.setenv("PATH", str(machine.home))
    monkeypatch.setattr(remount.sys, "platform", "linux")
    machine.unplug()
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        share = f"//dev@127.0.0.1:{server.getsockname()[1]}/memory"
        machine.configure(smb_share=share, remount_script="${CLAUDE_PLUGIN_ROOT}/bin/mount-memory-share.sh")
        assert not attempt(machine) and not calls.exists()
        server.listen()
        assert attempt(machine) and calls.read_text() == "//127.0.0.1/memory\n"


@pytest.mark.parametrize(
    ("platform", "root", "name", "last"),
    [
        ("darwin", "/Volumes/memory", "osascript", "smb://dev@nas.example/memory"),
        ("darwin", "/Users/dev/nas", "/sbin/mount_smbfs", "/Users/dev/nas"),
        ("linux", "/run/user/1000/gvfs/smb-share", "gio", "smb://dev@nas.example/memory"),
    ],
)
def test_each_system_is_asked_in_its_own_way(platform, root, name, last):
    for typed in ("//dev@nas.example/memory", "smb://dev@nas.example/memory", r"\\dev@nas.example\memory"):
        command = remount.mount_command(remount.parse_share(typed), Path(root), platform)
        assert (command[0], command[-1]) == (name, last)


@pytest.mark.parametrize("typed", ["nas", "//nas", "//nas:port/memory", "//[/memory"])
def test_a_misspelt_share_is_explained(typed):
    with pytest.raises(Problem, match="//host/share"):
        remount.parse_share(typed)


def fail_connections(machine, monkeypatch, platform, error, bonjour):
    """No connection is made: the system's answers are played."""

    def refuse(*_):
        raise error

    monkeypatch.setattr(remount.sys, "platform", platform)
    monkeypatch.setattr(socket, "create_connection", refuse)
    monkeypatch.setattr(socket.socket, "connect_ex", lambda *_: bonjour)
    machine.configure(smb_share="//nas.local/memory")
    machine.unplug()


@pytest.mark.parametrize("error", [OSError(errno.EHOSTUNREACH, "No route to host"), socket.gaierror()])
def test_a_denied_local_network_names_the_permission(machine, monkeypatch, error):
    fail_connections(machine, monkeypatch, "darwin", error, errno.EHOSTUNREACH)
    with pytest.raises(Problem, match="Privacy & Security > Local Network"):
        attempt(machine)


@pytest.mark.parametrize(
    ("platform", "error"),
    [("darwin", TimeoutError()), ("darwin", socket.gaierror()), ("linux", OSError(errno.EHOSTUNREACH, "No route"))],
)
def test_being_away_from_home_is_no_error(machine, monkeypatch, platform, error):
    fail_connections(machine, monkeypatch, platform, error, 0)
    assert not attempt(machine)
