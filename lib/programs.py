"""Finds the agents' own programs, even from a desktop app's bare PATH, and runs them so that none is left behind."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from lib.config import expand
from lib.text import version_order

_HOME_FOLDERS = (
    ".local/bin",
    ".claude/local",
    ".npm-global/bin",
    ".volta/bin",
    ".bun/bin",
    ".cargo/bin",
    ".nix-profile/bin",
    ".local/share/pnpm",
    "Library/pnpm",
    ".nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    "Library/Application Support/fnm/node-versions/*/installation/bin",
    ".local/share/mise/installs/node/*/bin",
    ".asdf/installs/nodejs/*/bin",
    ".nodenv/versions/*/bin",
    ".nodebrew/current/bin",
)
_SYSTEM_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/bin", "/bin")
_APP_FOLDERS = ("Applications/Codex.app/Contents/Resources", "Applications/ChatGPT.app/Contents/Resources")
"""Under `/` or the home folder. The desktop apps bring their own `codex`, and put it on no PATH."""
_PARENT_SESSION = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CODEX_THREAD_ID")
_WATCHDOG = 'read -r group || exit; read -r _; kill -s KILL -- "-$group"'
_REAP_SECONDS = 0.5


def _search_path() -> str:
    """Returns PATH followed by the usual install folders, newest Node first.

    Relative entries are dropped, since a hook may start in an untrusted repository.
    """
    folders = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    for pattern in _HOME_FOLDERS:
        folders += sorted(map(str, Path.home().glob(pattern)), key=version_order, reverse=True)
    apps = [str(root / folder) for root in (Path("/"), Path.home()) for folder in _APP_FOLDERS]
    return os.pathsep.join(dict.fromkeys([*folders, *_SYSTEM_FOLDERS, *filter(os.path.isdir, apps)]))


def find(name: str, configured: str = "") -> Path | None:
    """Returns the path of a program, or None.

    `configured` is a path or another name. If nothing is there any more, `name` is searched for.
    """
    wanted = str(expand(configured)) if os.sep in configured else configured
    path = _search_path()
    found = (wanted and shutil.which(wanted, path=path)) or shutil.which(name, path=path)
    return Path(found) if found else None


def environment(program: Path | None = None) -> dict[str, str]:
    """Returns the environment for a child process, without the variables of the session that started us.

    The folder of `program` is added to PATH, since a version manager keeps `node` there.
    """
    path = f"{_search_path()}{os.pathsep}{program.parent}" if program and program.is_absolute() else _search_path()
    return {name: value for name, value in os.environ.items() if name not in _PARENT_SESSION} | {"PATH": path}


def run(
    command: Sequence[str | Path],
    text: str = "",
    *,
    timeout: float | None,
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a command with `text` as its input, and then kills its whole process group.

    Raises OSError or subprocess.TimeoutExpired.
    """
    env = environment(Path(command[0])) | dict(variables or {})
    # Nameless files, since a pipe stays open for as long as any grandchild holds it.
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        stdin.write(text.encode("utf-8", "replace"))
        stdin.seek(0)
        with _watchdog() as watch:
            child = subprocess.Popen(
                command, stdin=stdin, stdout=out, stderr=err, cwd=cwd, env=env, start_new_session=True
            )
            try:
                os.write(watch, b"%d\n" % child.pid)
                child.wait(timeout)
            finally:
                _end_group(child)
        out.seek(0)
        err.seek(0)
        printed = out.read().decode("utf-8", "replace"), err.read().decode("utf-8", "replace")
    return subprocess.CompletedProcess(command, child.returncode, *printed)


@contextmanager
def _watchdog() -> Iterator[int]:
    """Starts a shell that kills a process group if we are killed. Yields the descriptor to write the group's id to."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        assert shell.stdin
        try:
            yield shell.stdin.fileno()
        finally:
            shell.kill()


def _end_group(child: subprocess.Popen[bytes]) -> None:
    give_up = time.monotonic() + _REAP_SECONDS
    with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a group of zombies
        while time.monotonic() < give_up:
            os.killpg(child.pid, signal.SIGKILL)
            child.poll()
            time.sleep(0.01)
    child.wait()
