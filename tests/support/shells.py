"""A release whose scripts run under another `sh`, as they do on macOS (bash) and Alpine (busybox)."""

import shutil

import pytest

from lib import launcher

SHELLS = ("dash", "bash", "busybox")


def release_under(shell, machine):
    """The release's folder. Each shell is started by the name `sh`, which for bash means `--posix`."""
    if not (program := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed")
    sh = machine.home / "shell/sh"
    sh.parent.mkdir()
    sh.symlink_to(program)
    machine.env["PATH"] = f"{sh.parent}:{machine.env['PATH']}"
    launcher.ensure(machine.places)
    tree = launcher.tree(machine.places).rename(machine.home / "a plugin")
    (tree / ".python").unlink()
    for script in (tree / "bin/episodic", *tree.rglob("*.sh")):
        script.write_text(script.read_text().replace("#!/bin/sh", f"#!{sh}", 1))
    return tree
