"""A real Samba share, mounted as often as wanted through rclone's SMB client.

    with samba(tmp_path, mounts=2) as share:
        share.mounts[0].path, share.mounts[0].pid, share.folder

The server and its clients have a network of their own, with nothing on it but loopback, so nobody else can reach the
share; the mounts are visible to every process. It needs root, samba, rclone, fuse3 and iproute2: see `missing()`.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

_ENV = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
_PORT = 4450
_STATE = ("state directory", "cache directory", "lock directory", "private dir", "pid directory", "ncalrpc dir")


class Mount(NamedTuple):
    path: Path
    pid: int
    """Of its client."""

    def freeze(self):
        """Every call on the mount now hangs."""
        os.kill(self.pid, signal.SIGSTOP)

    def thaw(self):
        os.kill(self.pid, signal.SIGCONT)


class Samba(NamedTuple):
    folder: Path
    """What the server shares. A mount shows a change made here, or through another mount, within a second."""
    mounts: list[Mount]


def missing():
    """Why there can be no share here; empty if there can."""
    tools = ("smbd", "rclone", "fusermount3", "ip", "unshare", "nsenter")
    if absent := [tool for tool in tools if not shutil.which(tool, path=_ENV["PATH"])]:
        return f"{', '.join(absent)} not installed"
    if os.geteuid() or not os.path.exists("/dev/fuse"):
        return "a Samba share needs root and /dev/fuse"
    if subprocess.run(["unshare", "--net", "true"], env=_ENV, capture_output=True).returncode:
        return "network namespaces are not allowed"
    return ""


def _start(stack, log, is_up, *command):
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=_ENV, start_new_session=True
        )
    stack.callback(_stop, process)
    give_up = time.monotonic() + 60
    while not is_up(process):
        assert process.poll() is None and time.monotonic() < give_up, f"{command} did not start:\n{log.read_text()}"
        time.sleep(0.05)
    return process


def _stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _is_listening(server):
    sockets = Path(f"/proc/{server.pid}/net/tcp").read_text()
    return psutil.Process(server.pid).name() == "smbd" and f":{_PORT:04X} 00000000:0000 0A" in sockets


def _serve(stack, shared, state):
    settings = {
        "interfaces": "127.0.0.1",
        "bind interfaces only": "yes",
        "smb ports": _PORT,
        "map to guest": "Bad User",
        "guest account": "root",
        "disable spoolss": "yes",
        "load printers": "no",
        "log file": state / "log",
        **dict.fromkeys(_STATE, state),
        "ncalrpc dir": state / "rpc",
    }
    lines = ["[global]", *(f"{key} = {value}" for key, value in settings.items())]
    lines += ["[memory]", f"path = {shared}", "guest ok = yes", "read only = no"]
    (state / "smb.conf").write_text("\n".join(lines) + "\n")
    script = 'ip link set lo up && exec smbd --foreground --no-process-group -s "$0"'
    return _start(stack, state / "output", _is_listening, "unshare", "--net", "sh", "-c", script, state / "smb.conf")


def _mount(stack, server, path, state):
    path.mkdir()
    stack.callback(subprocess.run, ["fusermount3", "-uzq", path], env=_ENV)
    remote = f":smb,host=127.0.0.1,port={_PORT},user=guest:memory"
    options = ["--config", os.devnull, "--cache-dir", state, "--dir-cache-time", "1s", "--vfs-cache-mode", "off"]
    options += ["--exclude", "．/**"]  # a folder that Debian's rclone imagines at the root
    command = ["nsenter", f"--net=/proc/{server.pid}/ns/net", "rclone", "mount", remote, path, *options]
    return Mount(path, _start(stack, state / "output", lambda _: os.path.ismount(path), *command).pid)


@contextmanager
def samba(scratch, mounts=1):
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="smb-")))  # sockets need a short path
        shared = scratch / "shared-folder"
        shared.mkdir(parents=True)
        server = _serve(stack, shared, state)
        yield Samba(shared, [_mount(stack, server, scratch / f"mount-{n}", state) for n in range(mounts)])
