"""Mounts the store's share again when its canary is missing. Passwords stay with the system's keychain or fstab."""

import errno
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from lib import config
from lib.errors import Problem, StoreAway
from lib.memory import Memory
from lib.store.share import HUNG

DEADLINE_SECONDS = 30.0
_SMB_PORT = 445
_BONJOUR = ("224.0.0.251", 5353)
_DENIED = (errno.EHOSTUNREACH, errno.EPERM)
_VERSION_3_SCRIPTS = ("mount-memory-share.sh", "mount_memory_share.py")
_MOUNT_VOLUME = "on run argv\nmount volume (item 1 of argv)\nend run"


def remount(memory: Memory) -> bool:
    """Mounts the store if it is away, and returns whether it is back. A hung share is left alone."""
    settings = memory.config
    if not settings.auto_remount or not (settings.remount_script or settings.smb_share) or _is_there(memory):
        return False
    if (memory.places.state / HUNG).exists() or not (command := _command(memory)):
        return False
    outcome = _run(command, os.environ | {"MEMORIES_DIR": str(memory.root)})
    if _is_there(memory):
        return True
    name = Path(command[0]).name
    raise Problem(f"The store at {memory.root} is still away after {name} {outcome}; mount it by hand to see why.")


def _is_there(memory: Memory) -> bool:
    try:
        memory.share().check()
    except StoreAway:
        return False
    return True


def _command(memory: Memory) -> list[str] | None:
    settings = memory.config
    script = config.expand(settings.remount_script)
    if settings.remount_script and script.is_file():
        return [str(script)]
    if settings.remount_script and script.name not in _VERSION_3_SCRIPTS:  # those only mounted `smb_share`
        raise Problem(f"`remount_script` names {script}, which does not exist; correct it or unset it.")
    if not settings.smb_share:
        return None
    share = parse_share(settings.smb_share)
    host = settings.smb_ping_host or str(share.hostname)
    try:  # away from home there is nothing to report, and macOS would open a dialog
        socket.create_connection((host, share.port or _SMB_PORT), 3).close()
    except OSError as error:
        if _is_lan_denied(host, error):
            raise StoreAway(
                f"The share is not mounted again, since macOS seems to deny access to {host}; allow your terminal or "
                "agent's app in System Settings > Privacy & Security > Local Network."
            ) from None
        return None
    return mount_command(share, memory.root, sys.platform)


def _is_lan_denied(host: str, error: OSError) -> bool:
    """Whether macOS keeps us off the local network. It then says "no route to host"; an absent server times out."""
    if sys.platform != "darwin":
        return False
    if isinstance(error, socket.gaierror) and host.rstrip(".").endswith(".local"):
        # The name fails alike when denied and when away. Connecting a UDP socket tells which, and sends nothing.
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            return probe.connect_ex(_BONJOUR) in _DENIED
    return error.errno in _DENIED


def parse_share(text: str) -> SplitResult:
    with suppress(ValueError):
        share = urlsplit(text.strip().replace("\\", "/"), scheme="smb")
        if share.hostname and share.path.strip("/") and share.port != 0:
            return share
    raise Problem("`smb_share` is not a share's address; write it as //host/share or //user@host/share.")


def mount_command(share: SplitResult, root: Path, platform: str) -> list[str]:
    """Chooses the command from the path's spelling alone, since looking at a mount point can hang."""
    if platform != "darwin":
        in_gvfs = "gvfs" in root.parts or ".gvfs" in root.parts
        return ["gio", "mount", share.geturl()] if in_gvfs else ["mount", f"//{share.hostname}{share.path}"]
    if root.is_relative_to("/Volumes"):  # only the Finder's way may make a folder there
        return ["osascript", "-e", _MOUNT_VOLUME, share.geturl()]
    return ["/sbin/mount_smbfs", "-N", f"//{share.netloc}{share.path}", str(root)]


def _run(command: list[str], environment: dict[str, str]) -> str:
    """How it ended. Its output is not kept, since a script may print a password."""
    null = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command, stdin=null, stdout=null, stderr=null, env=environment, cwd="/", start_new_session=True
        )
        return f"exited with {process.wait(DEADLINE_SECONDS)}"
    except subprocess.TimeoutExpired:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        return f"ran for {DEADLINE_SECONDS:g} s"
    except OSError as error:
        return f"could not start ({error.strerror})"
