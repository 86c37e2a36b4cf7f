"""Each way of installing, from outside the checkout, with a space in every path, down to a recorded episode."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lib.places import ROOT
from tests.support.clients import BIN, install_clients
from tests.support.model import wait_until
from tests.support.sessions import Session

UV = Path(sys.prefix) / "bin/uv"
# Read before the scratch home replaces the developer's: what an installer needs to reach its index, and one cache.
INSTALLING = {
    "UV_CACHE_DIR": str(Path(sys.prefix) / "uv-cache"),
    "UV_PYTHON_DOWNLOADS": "never",
    **{
        name: value
        for name, value in os.environ.items()
        if name.startswith(("UV_", "PIP_", "SSL_CERT_")) or name.lower().endswith(("_proxy", "_ca_bundle"))
    },
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A repository of this checkout's files as they are now."""
    folder = tmp_path_factory.mktemp("release") / "the source"
    listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard", ":!tests"], cwd=ROOT, text=True)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = ["-c", "user.name=Example", "-c", "user.email=dev@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "-A"], [*identity, "commit", "-qm", "Release"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    return folder


@pytest.fixture
def newcomer(new_machine, model):
    """Has the clients, Python and uv in the usual places, none of them on PATH, and no setting of ours."""
    machine = new_machine("new home")
    install_clients(machine, model)
    programs = machine.home / ".local/bin"
    programs.mkdir(parents=True)
    for program in (UV, BIN / "claude", Path(shutil.which("node"))):
        (programs / program.name).symlink_to(program)
    (programs / "python3").symlink_to(os.path.realpath(sys.executable))
    del machine.env["EPISODIC_PYTHON"]
    machine.env |= INSTALLING | {"PATH": "/usr/bin:/bin"}
    machine.places.config.unlink()
    machine.store = machine.places.local_store
    machine.allow_worker()
    model.answer = {"title": "Greeting added", "overview": "A greeting was added."}
    look = {"tool": "Bash", "input": {"command": "ls"}}  # with no tool, it would be an automated run
    model.script = {"Add a greeting": [[look], [{"text": "The greeting is in."}]]}
    return machine


def claude(machine, *arguments, **options):
    return machine.call(machine.home / ".local/bin/claude", *arguments, **options)


def assert_a_session_is_recorded(machine):
    project = machine.home / "my shop"
    (project / "lib").mkdir(parents=True)
    (project / "lib/__init__.py").write_text("raise SystemExit('the project is not ours to import')")
    claude(machine, "-p", "Add a greeting", cwd=project)
    wait_until(lambda: [meta for meta, _ in machine.episodes().values() if meta["title"] == "Greeting added"], 240)


def test_the_manifests_pass_strict_validation(newcomer, release):
    for target in (release, release / ".claude-plugin/plugin.json"):
        assert "Validation passed" in claude(newcomer, "plugin", "validate", "--strict", target).stdout


def test_a_git_marketplace_install_records_with_no_setup(newcomer, release):
    address = "http://127.0.0.1:9/episodic.git"  # the client refuses file://, so git maps this name to it
    newcomer.call("git", "config", "--global", f"url.{release.as_uri()}.insteadOf", address)
    claude(newcomer, "plugin", "marketplace", "add", address)
    claude(newcomer, "plugin", "install", "episodic@episodic")
    (cached,) = newcomer.home.glob(".claude/plugins/cache/episodic/episodic/*")
    before = set(cached.rglob("[!.]*"))
    assert_a_session_is_recorded(newcomer)
    assert {file for file in set(cached.rglob("[!.]*")) - before if ".in_use" not in file.parts} == set()
    assert list(newcomer.home.glob(".cache/episodic/environments/*/bytecode/**/episodic/*/bin/worker.*.pyc"))

    newcomer.call(cached / "bin/episodic", "uninstall", "--apply")
    wait_until(lambda: not newcomer.processes())
    assert not (newcomer.home / ".cache/episodic").exists() and newcomer.episodes()


def test_a_wheel_sets_up_and_records_in_its_own_environment(newcomer, release):
    environment = newcomer.home / "an environment"
    newcomer.call(UV, "build", "--wheel", "--python", sys.executable, "-o", "dist", release)
    newcomer.call(UV, "venv", "--python", sys.executable, environment)
    newcomer.call(UV, "pip", "install", "--python", environment, *newcomer.home.glob("dist/*.whl"))
    (tree,) = environment.glob("lib/*/site-packages/episodic")
    (newcomer.home / ".local/bin/claude").unlink()  # the next test takes a wheel through the real clients
    newcomer.call(environment / "bin/episodic", "setup", "--yes")
    newcomer.call(tree / "bin/session-end.sh", input=Session(newcomer).turn("Add a greeting").payload())
    wait_until(newcomer.episodes)
    assert "Add a greeting" in newcomer.call(tree / "bin/episodic", "status").stdout
    assert not (tree.parent / "lib").exists() and not (newcomer.home / ".cache/episodic/environments").exists()


def test_uv_tool_install_sets_up_and_records(newcomer, release):
    newcomer.call(UV, "tool", "install", "--python", sys.executable, f"git+{release.as_uri()}")
    command = newcomer.home / ".local/bin/episodic"
    command.with_name("codex").symlink_to(BIN / "codex")
    newcomer.call(command, "setup", "--yes")
    assert_a_session_is_recorded(newcomer)
    (in_codex,) = newcomer.home.glob(".codex/plugins/cache/episodic/episodic/*/bin/episodic")
    assert "Greeting added" in newcomer.call(in_codex, "status").stdout
    assert "uv/tools" in str(command.readlink()) and not (newcomer.home / ".cache/episodic/environments").exists()
