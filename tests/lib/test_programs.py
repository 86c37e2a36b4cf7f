import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from lib import programs
from lib.places import ROOT
from tests.support.model import wait_until


def script(path, body="exit 0"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_bare_path_still_finds_the_newest_install_and_its_neighbours(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    versions = Path.home() / ".nvm/versions/node"
    script(versions / "v9.0.0/bin/codex")
    script(versions / "v22.1.0/bin/node", "echo new node")
    newest = script(versions / "v22.1.0/bin/codex", "node")
    assert programs.find("codex") == programs.find("codex", "/moved/away/codex") == newest
    assert programs.run([newest], timeout=60).stdout == "new node\n"


def test_the_setting_wins_and_the_current_folder_is_never_searched(tmp_path, monkeypatch):
    chosen = script(tmp_path / "a folder/stand-in")
    monkeypatch.chdir(chosen.parent)
    monkeypatch.setenv("PATH", ".:")
    assert programs.find("sh", str(chosen)) == chosen
    assert programs.find("stand-in") is None
    with pytest.raises(FileNotFoundError):
        programs.run(["stand-in"], timeout=60)


def test_a_child_is_not_taken_for_a_nested_session(monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert programs.run(["/bin/sh", "-c", 'cat; echo "$CLAUDECODE"'], "設定", timeout=60).stdout == "設定\n"


def test_the_deadline_ends_grandchildren_that_ignore_sigterm(tmp_path):
    with pytest.raises(subprocess.TimeoutExpired):
        programs.run([script(tmp_path / "s", "trap '' TERM; sleep 600 & echo $! >pid; wait")], timeout=1, cwd=tmp_path)
    assert is_gone(tmp_path / "pid")


def test_what_a_finished_child_left_running_is_ended(tmp_path):
    done = programs.run([script(tmp_path / "s", "sleep 600 & echo $! >pid; echo ok")], timeout=None, cwd=tmp_path)
    assert done.stdout == "ok\n"
    assert is_gone(tmp_path / "pid")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_its_worker(tmp_path, ending):
    child, pid = script(tmp_path / "s", "sleep 600 & sleep 0.2; echo $! >new; mv new pid; wait"), tmp_path / "pid"
    code = "import signal, sys; from lib import programs; signal.signal(2, signal.default_int_handler)\n"
    code += "programs.run(sys.argv[1:], timeout=None)"
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-c", code, child], cwd=tmp_path, env=env) as worker:
        wait_until(pid.exists)
        worker.send_signal(ending)
    assert wait_until(lambda: is_gone(pid), 30)


@pytest.mark.parametrize("app", ["Codex.app", "ChatGPT.app"])
def test_the_desktop_apps_own_codex_is_found(monkeypatch, app):
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setattr(programs, "_SYSTEM_FOLDERS", ())
    program = script(Path.home() / "Applications" / app / "Contents/Resources/codex")
    assert programs.find("codex") == program
