"""A launchd or systemd user timer that runs the worker, for work that no hook announces."""

import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

from lib import programs
from lib.errors import Problem
from lib.files import write_atomic
from lib.model.call import TIMER_VARIABLE
from lib.places import home

MINUTES = 15
_LABEL = "episodic.worker"
_TIMER = "episodic.timer"
_PLACE_VARIABLES = ("EPISODIC_HOME", "MEMORIES_DIR", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")


def _agent() -> Path:
    return Path.home() / f"Library/LaunchAgents/{_LABEL}.plist"


def _units() -> Path:
    return home("XDG_CONFIG_HOME", "~/.config") / "systemd/user"


def installed() -> list[Path]:
    units = (_units() / name for name in (_TIMER, "episodic.service", f"timers.target.wants/{_TIMER}"))
    return [file for file in (_agent(), *units) if os.path.lexists(file)]


def _control(name: str, *arguments: str) -> bool:
    try:
        return programs.run([programs.find(name) or name, *arguments], timeout=30).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'


def _start_systemd(program: Path, variables: dict[str, str]) -> bool:
    service = [
        "[Unit]\nDescription=episodic's worker\n\n[Service]\nType=oneshot\nNice=10",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        f"ExecStart=/bin/sh {_quoted(str(program).replace('$', '$$'))} worker\n",
    ]
    timer = [
        f"[Unit]\nDescription=Run episodic's worker every {MINUTES} minutes\n",
        f"[Timer]\nOnCalendar=*:0/{MINUTES}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n",
    ]
    write_atomic(_units() / "episodic.service", os.fsencode("\n".join(service)))
    write_atomic(_units() / _TIMER, "\n".join(timer).encode())
    return _control("systemctl", "--user", "daemon-reload") and _control(
        "systemctl", "--user", "enable", "--now", _TIMER
    )


def _start_launchd(program: Path, variables: dict[str, str]) -> bool:
    agent = {
        "Label": _LABEL,
        "ProgramArguments": [str(program), "worker"],
        "EnvironmentVariables": variables,
        "StartInterval": MINUTES * 60,
        "RunAtLoad": True,
        "ProcessType": "Background",
    }
    write_atomic(_agent(), plistlib.dumps(agent))
    _control("launchctl", "bootout", f"gui/{os.getuid()}/{_LABEL}")  # an earlier setup's
    return _control("launchctl", "bootstrap", f"gui/{os.getuid()}", str(_agent()))


def start(program: Path, platform: str = sys.platform) -> None:
    """Installs and starts the timer.

    A timer gets no shell's variables, so those that say where things are go with it. Keys never do.
    """
    variables = {name: os.environ[name] for name in _PLACE_VARIABLES if os.environ.get(name)}
    variables[TIMER_VARIABLE] = "1"
    if not (_start_launchd if platform == "darwin" else _start_systemd)(program, variables):
        command = shlex.join([*(f"{name}={value}" for name, value in variables.items()), str(program), "worker"])
        raise Problem(
            f"The timer is written ({installed()[0]}) but the system would not start it; run this setup again in a "
            f"login session, or have cron run `env {command}`."
        )


def remove() -> None:
    if _agent().exists():
        _control("launchctl", "bootout", f"gui/{os.getuid()}/{_LABEL}")
    if (_units() / _TIMER).exists():
        _control("systemctl", "--user", "disable", "--now", _TIMER)
    for file in installed():
        file.unlink()
