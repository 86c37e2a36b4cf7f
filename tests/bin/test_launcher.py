"""bin/episodic and its build. A stand-in for uv lends the tests' own packages, so nothing is downloaded here."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig

import pytest

from bin import bootstrap
from lib.places import ROOT
from tests.support.model import wait_until
from tests.support.shells import SHELLS, release_under

UV = f"""#!/bin/sh
[ "$1" = pip ] || exit 0
echo "${{6##*/}}" >>"$HOME/builds"
while [ -e "$HOME/slow" ]; do /bin/sleep 0.05; done
[ ! -e "$HOME/offline" ] || {{ echo "error sending request"; exit 1; }}
cd "${{4%/bin/python}}"/lib/*/site-packages && echo '{sysconfig.get_path("purelib")}' >lent.pth
"""

in_each_shell = pytest.mark.parametrize("tree", SHELLS, indirect=True)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def tree(request, machine):
    """A release in a folder with a space, on a machine with an empty PATH and no environment yet."""
    tree = release_under(getattr(request, "param", "bash"), machine)
    # Compiling every dependency is what takes the time, and test_ways_in.py covers it.
    edit(tree / "bin/bootstrap.py", '"-Ic", _WARM_UP,', '"-Ic", "",')
    edit(tree / "bin/bootstrap.py", "ensurepip", "no_pip")
    programs = machine.home / "programs"
    programs.mkdir()
    (programs / "python3").symlink_to(os.path.realpath(sys.executable))
    (programs / "uv").write_text(UV)
    (programs / "uv").chmod(0o755)
    del machine.env["EPISODIC_PYTHON"]
    machine.env["PATH"] = str(programs)
    return tree


def builds(machine):
    return (machine.home / "builds").read_text().split() if (machine.home / "builds").exists() else []


def start(machine, tree, *arguments):
    command = [tree / "bin/episodic", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=machine.env, stdout=pipe, stderr=pipe, start_new_session=True, text=True)


def test_one_build_serves_every_caller_and_outlives_an_impatient_one(machine, tree):
    (machine.home / "slow").touch()
    edit(tree / "bin/bootstrap.py", "SLOW_SECONDS = 25", "SLOW_SECONDS = 0")
    impatient = start(machine, tree, "mcp")
    wait_until(lambda: builds(machine) and (machine.places.state / "alert-python").exists())
    assert "reconnect" in machine.call(tree / "bin/session-start.sh", input="{}").stdout
    patient = start(machine, tree, "config", "path")
    os.killpg(impatient.pid, signal.SIGKILL)
    assert impatient.communicate()[0] == ""
    (machine.home / "slow").unlink()
    assert patient.communicate()[0] == f"{machine.places.config}\n"
    assert builds(machine) == ["requirements.txt"] and not list(tree.rglob("__pycache__"))
    assert not (machine.places.state / "alert-python").exists()


def test_a_killed_build_is_done_again_and_an_update_brings_semantic_back(machine, tree):
    (machine.home / "slow").touch()
    caller = start(machine, tree, "worker")
    wait_until(lambda: builds(machine))
    machine.shut_down()
    caller.communicate()
    (machine.home / "slow").unlink()
    machine.call(tree / "bin/episodic", "config", "path")
    machine.configure(semantic=True, embedding_model=str(machine.home / "no model"))
    with (tree / "requirements.txt").open("a") as pins:
        pins.write("# newer\n")
    machine.call(tree / "bin/episodic", "config", "path")
    wait_until(lambda: builds(machine) == ["requirements.txt"] * 3 + ["requirements-semantic.txt"])


@in_each_shell
def test_a_failed_build_alerts_and_rests_until_the_user_tries(machine, tree):
    (machine.home / "offline").touch()
    for _ in range(3):
        machine.call(tree / "bin/episodic", "worker", code=1)
    assert len(builds(machine)) == 1
    alert = machine.call(tree / "bin/session-start.sh", input="{}").stdout
    assert "could not be built: the package server cannot be reached" in json.loads(alert)["systemMessage"]
    (machine.home / "offline").unlink()
    machine.call(tree / "bin/episodic", "config", "path")
    assert not (machine.places.state / "alert-python").exists()


@in_each_shell
def test_a_machine_with_no_python_is_told_so(machine, tree):
    script = tree / "bin/episodic"
    edit(script, "versions='3.13 3.12 3.11 3.14 3.15'", "versions=3.99")
    edit(script, "first uv run", "first no-uv run")
    assert "No Python 3.11" in machine.call(script, "worker", code=1).stderr
    assert "install one, or uv" in json.loads((machine.places.state / "alert-python").read_text())["systemMessage"]


@in_each_shell
@pytest.mark.parametrize(("version", "is_told"), [("3.10", True), ("3.12", False)])
def test_the_very_first_session_is_told_of_an_old_python_without_running_it(machine, tree, version, is_told):
    edit(tree / "bin/episodic", "${PATH:+:}$usual", "")
    programs = machine.home / version
    programs.mkdir()
    (programs / f"python{version}").write_text('#!/bin/sh\n: >"$HOME/ran"\n')
    (programs / f"python{version}").chmod(0o755)
    (programs / "python3").symlink_to(f"python{version}")
    edit(tree / "bin/hook.sh", "PATH=$PATH:/usr/bin:/bin", "")
    for name in ("cat", "mkdir", "sleep"):
        (programs / name).symlink_to(shutil.which(name))
    said = machine.call(tree / "bin/session-start.sh", input="{}", env={"PATH": str(programs)}).stdout
    assert ("No Python 3.11" in said) == bool(said) == is_told and not (machine.home / "ran").exists()


def test_a_wrong_interpreter_alerts_until_it_is_mended(machine):
    machine.run("worker", env={"EPISODIC_PYTHON": "/no/python"}, code=1)
    assert "EPISODIC_PYTHON" in (machine.places.state / "alert-python").read_text()
    machine.run("worker")
    assert not (machine.places.state / "alert-python").exists()


def test_it_is_found_through_a_chain_of_links_with_no_path(machine):
    (machine.home / "a b").mkdir()
    (machine.home / "a b/first").symlink_to(ROOT / "bin/episodic")
    (machine.home / "second").symlink_to("a b/first")
    done = machine.call(shutil.which("sh"), "second", "config", "path", env={"PATH": "", "EPISODIC_HOME": "~/e"})
    assert done.stdout == f"{machine.home}/e/config.toml\n"


def test_sync_pending_moves_what_was_staged(machine):
    machine.unplug()
    machine.run("diary", input="Written on a train")
    machine.plug_in()
    machine.call(ROOT / "bin/sync-pending.sh")
    assert len(machine.episodes("diary")) == 1


@pytest.mark.parametrize(
    ("printed", "named"),
    [
        ("ERROR: Could not install packages due to an OSError: [Errno 28] No space left on device", "disk is full"),
        ("connection broken by 'SSLError(CERTIFICATE_VERIFY_FAILED)'\nNo matching distribution", "certificate"),
        ("connection broken by 'NewConnectionError'\nERROR: No matching distribution found", "cannot be reached"),
        ("ERROR: Failed building wheel for lxml", "no ready-made build"),
        ("ERROR: No matching distribution found for lxml==6.2.1", "lacks a release"),
        ("Traceback:\nModuleNotFoundError: No module named '_sqlite3'", "No module named '_sqlite3'"),
        ("ERROR: odd answer from https://dana:hush@mirror.example/", "odd answer from https://mirror.example/"),
    ],
)
def test_a_failed_build_names_its_cause(tmp_path, printed, named):
    log = tmp_path / "log"
    log.write_text(f"$ python -Im pip install\n{printed}\nCommand returned non-zero exit status 1.\n")
    assert named in bootstrap.failure_cause(log)
