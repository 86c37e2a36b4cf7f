"""Builds the Python environment on first use, then runs the command in it. Standard library only.

`bin/episodic` calls this as `bootstrap.py ENVIRONMENT UV ALERT CONFIG ARGUMENT…`. An environment counts only once
it holds the file `ready`, so one that a kill left half built is simply built again.
"""

import fcntl
import json
import os
import re
import select
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
REST_AFTER_FAILURE_SECONDS = 900
STEP_SECONDS = 1800
SLOW_SECONDS = 25
"""A client waits about 30 for an MCP server."""
KEPT_ENVIRONMENTS = 3
"""Claude Code, Codex and the stable launcher may each be on a release of their own."""

# Every run of this interpreter keeps its bytecode here, and so never under the plugin's root.
_BYTECODE_RULE = "import os, sys; sys.pycache_prefix = os.path.join(sys.prefix, 'bytecode')\n"
# Importing proves the packages, and compiles just the part of them and of the standard library that we use.
_WARM_UP = (
    "import filelock, httpx, jinja2, mcp.server, msgspec, pyzstd, rich.progress, sqlite3, typer, yaml;"
    "import compileall, sys; [compileall.compile_dir(folder, quiet=1) for folder in sys.argv[1:]]"
)
_PACKAGES = ("bin", "forget", "lib", "recall", "recording", "serve", "session", "wiki")

# What installers print, and what it means. The first match counts: a bad certificate also reads as a failed connection.
_CAUSES = {
    r"No space left on device|Disk quota exceeded": "the disk is full; free some space, or set XDG_CACHE_HOME",
    r"Permission denied|Read-only file system": "a folder cannot be written; mend its rights, or set XDG_CACHE_HOME",
    r"CERTIFICATE_VERIFY_FAILED|invalid peer certificate": (
        "the package server's certificate is not trusted; name your network's own in SSL_CERT_FILE and PIP_CERT"
    ),
    r"\b40[137] (?:Unauthorized|Forbidden|Proxy|Client Error)|User for \S+:": (
        "the package server or proxy refused access; check its login in pip.conf or uv.toml"
    ),
    r"Failed to build|Failed building wheel|subprocess-exited-with-error|no (?:usable )?wheels": (
        "a package has no ready-made build for this system and Python; install Python 3.13"
    ),
    r"error sending request|ConnectionError|ProxyError|connection broken by|timed out": (
        "the package server cannot be reached; check the network and any proxy"
    ),
    r"No matching distribution|No solution found": "the package server lacks a release that we need; check your mirror",
}


class BuildFailed(Exception):
    """A step of the build failed. The log says why."""


def is_ready(environment: Path) -> bool:
    return (environment / "ready").exists() and (environment / "bin/python").exists()


@contextmanager
def locked(file: Path) -> Iterator[IO[str]]:
    """Opens the log and locks it.

    Installers inherit the file, so one that outlives a killed build still keeps the next build waiting.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        yield log


def _step(log: IO[str], *command: str | Path) -> None:
    print("$", *command, file=log, flush=True)
    try:
        subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", timeout=STEP_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        print(error, file=log, flush=True)
        raise BuildFailed from None


def install(environment: Path, requirements: str, uv: str, log: IO[str]) -> None:
    """Installs the pinned packages with uv. If that fails it tries pip, which alone reads pip.conf."""
    python, pins = environment / "bin/python", ROOT / requirements
    if uv:
        with suppress(BuildFailed):
            _step(log, uv, "pip", "install", "--python", python, "-r", pins)
            return
    _step(log, python, "-Im", "ensurepip")
    _step(log, python, "-Im", "pip", "install", "--no-input", "--no-compile", "--no-deps", "--no-user", "-r", pins)


def _create(environment: Path, uv: str, log: IO[str]) -> None:
    # By its real name, so that a system upgrade leaves a dead link, which we notice, and not another Python.
    base = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    (environment / "ready").unlink(missing_ok=True)
    _step(log, base, "-Im", "venv", "--clear", "--without-pip", environment)
    for packages in environment.glob("lib/python*/site-packages"):
        (packages / "episodic-bytecode.pth").write_text(_BYTECODE_RULE)
    install(environment, "requirements.txt", uv, log)
    _step(log, environment / "bin/python", "-Ic", _WARM_UP, *(ROOT / package for package in _PACKAGES))


def _wants_semantic(config: Path) -> bool:
    try:
        return tomllib.loads(config.read_text("utf-8-sig")).get("semantic") is True
    except (OSError, ValueError):
        return False


def _prune(folder: Path) -> None:
    ready_files = sorted(folder.glob("*/ready"), key=lambda ready: ready.stat().st_mtime)
    for ready in ready_files[:-KEPT_ENVIRONMENTS]:
        ready.unlink()
        shutil.rmtree(ready.parent, ignore_errors=True)


def _build(environment: Path, uv: str, config: Path, since: float, release: Callable[[], None]) -> None:
    """Builds the environment, unless it is ready or a build has failed after `since`.

    Calls `release` before it installs the large optional packages.
    """
    failed = environment.with_suffix(".failed")
    with locked(environment.with_suffix(".log")) as log:
        if is_ready(environment) or (failed.exists() and since <= failed.stat().st_mtime <= time.time()):
            return
        log.truncate(0)
        try:
            _create(environment, uv, log)
        except BuildFailed:
            failed.touch()
            return
        (environment / "ready").touch()
        failed.unlink(missing_ok=True)
        _prune(environment.parent)
        release()
        if _wants_semantic(config):
            install(environment, "requirements-semantic.txt", uv, log)


def _run_detached(work: Callable[[Callable[[], None]], None], when_slow: Callable[[], None]) -> None:
    """Runs `work` outside our process tree, session and pipes, since a client ends all three.

    Waits until it releases us.
    """
    waiting, holding = os.pipe()
    if child := os.fork():
        os.close(holding)
        os.waitpid(child, 0)
        if not select.select([waiting], [], [], SLOW_SECONDS)[0]:
            when_slow()
        os.read(waiting, 1)
        return
    try:
        os.setsid()
        if not os.fork():
            null = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(null, descriptor)
            os.dup2(holding, 3, inheritable=False)
            os.closerange(4, 1024)
            work(lambda: os.close(3))
    finally:
        os._exit(0)


def failure_cause(log: Path) -> str:
    """Returns why the log's last step failed, with the cure where one is known."""
    steps = re.split(r"(?m)^\$ ", log.read_text("utf-8", "replace"))
    if "-Im ensurepip" in steps[-1].partition("\n")[0]:
        if len(steps) < 2 or " pip install " not in steps[-2].partition("\n")[0]:
            return "this Python has no pip; install uv or the package python3-venv"
        steps.pop()  # pip was only the fallback, so uv's failure is the cause
    lines = [line.strip() for line in steps[-1].splitlines()[1:] if line.strip() and "non-zero exit" not in line]
    for sign, cause in _CAUSES.items():
        if re.search(sign, "\n".join(lines)):
            return cause
    errors = [line for line in lines if re.match(r"(?i)\w*error\b", line)] or lines or ["the installer gave no reason"]
    return re.sub(r"//[^/\s]*@", "//", errors[-1])[:200].rstrip(".")  # without a mirror's password


def _explain(environment: Path) -> str:
    log = environment.with_suffix(".log")
    if not log.exists():
        return f"{environment.parent} cannot be written; mend its rights, or set XDG_CACHE_HOME."
    return f"The Python environment could not be built: {failure_cause(log)}. Then run `episodic doctor`. Log: {log}"


def _raise_alert(alert: Path, reason: str) -> None:
    """Writes a line for SessionStart to print, since nobody reads the standard error of a worker or an MCP server."""
    with suppress(OSError):
        alert.parent.mkdir(parents=True, exist_ok=True)
        draft = alert.with_name(f".{alert.name}.{os.getpid()}")  # the hook that started us may be reading
        draft.write_text(json.dumps({"systemMessage": f"episodic: Recording is on hold. {reason}"}) + "\n")
        draft.replace(alert)


def main(environment: Path, uv: str, alert: Path, config: Path, arguments: list[str]) -> None:
    os.umask(0o077)
    print("episodic: Building the Python environment; this happens once.", file=sys.stderr, flush=True)
    since = time.time() - (REST_AFTER_FAILURE_SECONDS if arguments[:1] == ["worker"] else 0)
    slow = "Its Python environment is still being built; if the memory tools are missing afterwards, reconnect in /mcp."
    _run_detached(lambda release: _build(environment, uv, config, since, release), lambda: _raise_alert(alert, slow))
    if is_ready(environment):
        alert.unlink(missing_ok=True)
        python = str(environment / "bin/python")
        os.execv(python, [python, "-IX", "utf8", str(ROOT / "bin/main.py"), *arguments])
    _raise_alert(alert, reason := _explain(environment))
    sys.exit(f"episodic: {reason}")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).absolute(), sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]), sys.argv[5:])
    except KeyboardInterrupt:
        sys.exit("episodic: The build goes on in the background; run the command again in a minute.")
