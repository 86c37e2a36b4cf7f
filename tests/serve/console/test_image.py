"""The image is never built here. Its own commands are run in a scratch folder, by a user who is not root.

Only `pip install` is replaced, by a copy of the pinned packages, and the server stays on a free loopback port.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from lib.places import ROOT
from tests.support.console import started, submit
from tests.support.machine import Machine
from tests.support.model import wait_until

USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def usable_python():
    """Root's own may lie in a folder that others cannot enter."""
    name = "python{}.{}".format(*sys.version_info)
    for path in (Path(sys.executable).resolve(), Path("/usr/bin", name), Path("/usr/local/bin", name)):
        if path.exists() and (not USER or all(folder.stat().st_mode & 1 for folder in path.parents)):
            return path
    pytest.skip(f"no {name} that another user may run")


def install_pins(environment):
    [target] = environment.glob("lib/*/site-packages")
    pinned = {name.replace("_", "-") for name in re.findall(r"(?m)^[\w.-]+", (ROOT / "requirements.txt").read_text())}
    for package in metadata.distributions():
        if package.name.lower().replace("_", "-") in pinned:
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                subprocess.run(["cp", "-Rp", package.locate_file(top), target], check=True)


def build(root):
    """Returns the Dockerfile's instructions, with its folders moved below `root`."""
    text = re.sub(r"(?<![\w/])/(app|data|opt)\b", rf"{root}/\1", (ROOT / "Dockerfile").read_text())
    lines = [line.split(" ", 1) for line in text.splitlines() if line and not line.startswith("#")]
    (root / "app").mkdir()
    for name in re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()):
        subprocess.run(["cp", "-Rp", ROOT / name, root / "app"], check=True)
    for command in (part for word, rest in lines if word == "RUN" for part in rest.split(" && ")):
        if "pip install" in command:
            install_pins(root / "opt/venv")
        else:
            command = command.replace("python -m venv", f"{usable_python()} -m venv --without-pip")
            subprocess.run(command, shell=True, check=True, umask=0o022)
    return dict(lines)


@pytest.fixture
def root():
    folder = Path(tempfile.mkdtemp(prefix="episodic-image-"))
    folder.chmod(0o755)
    yield folder
    stopper = Machine(folder / "data", folder / "unused")
    stopper.shut_down()  # the worker, which would end with the container
    shutil.rmtree(folder)


def test_the_images_commands_serve_record_report_health_and_stop(root):
    image = build(root)
    service = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["episodic"]
    assert image["USER"] == "1000:1000" and image["USER"] in service["user"]
    assert service["command"][:3] == json.loads(image["CMD"])
    arguments = [re.sub(r"\$\{NAS_HOST.*", "nas.example", part) for part in service["command"]]
    command = [*json.loads(image["ENTRYPOINT"]), *arguments, "--host", "127.0.0.1", "--port", "0"]
    as_user = {"env": dict(pair.split("=") for pair in image["ENV"].split()), "cwd": "/", **USER}
    with started(command, **as_user) as server:
        port = server.origin.rpartition(":")[2]
        check = json.loads(image["HEALTHCHECK"].partition(" CMD ")[2].replace(image["EXPOSE"], port))
        assert subprocess.run(check, **as_user).returncode == 0
        local = server.visitor()
        assert server.client().get("/health", headers={"Host": "nas.example:8900"}).status_code == 200
        assert "Saved." in submit(local, "/types/worklog", payload="From the NAS").text
        assert local.get("/sources").status_code == 200
        [file] = wait_until(lambda: list(Path(image["VOLUME"]).glob("memory/raw/entry/*/*.md")))
        assert file.stat().st_uid != 0
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait() == 0
