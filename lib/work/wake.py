"""Starting the worker, and the lease by which hooks know that there is no need to."""

import os
import subprocess
import sys
import time
from pathlib import Path

from lib import database
from lib.files import write_atomic
from lib.places import ROOT, Places
from lib.text import fingerprint

LEASE_SECONDS = 15


def renew_lease(places: Places) -> None:
    """Tells hooks that a worker is running. The file counts only while its pid lives and its time is in the future."""
    lease = places.state / "worker.lease"
    if not lease.exists():
        lease.write_text(f"{os.getpid()}\n")
    os.utime(lease, (time.time() + LEASE_SECONDS,) * 2)


def end_lease(places: Places) -> None:
    (places.state / "worker.lease").unlink(missing_ok=True)


def is_awake(places: Places) -> bool:
    lease = places.state / "worker.lease"
    try:
        os.kill(pid := int(lease.read_text()), 0)
        is_zombie = os.path.exists("/proc/self") and not os.path.exists(f"/proc/{pid}/cwd")  # as in a container
        return not is_zombie and lease.stat().st_mtime > time.time()
    except (OSError, ValueError):
        return False


def is_wanted(places: Places) -> bool:
    return (places.state / "wake").exists() or any(places.inbox.glob("[!.]*"))


def acknowledge(places: Places) -> None:
    (places.state / "wake").unlink(missing_ok=True)


def ask_for(places: Places, store: str) -> None:
    """Has the worker also work on this store. It always works on the main one, and on the one it was started for."""
    write_atomic(places.state / "wanted-stores" / fingerprint(store), os.fsencode(store))
    (places.state / "wake").touch()


def asked_for(places: Places) -> dict[Path, str]:
    """Those stores, each by the file that asks for it."""
    return {file: os.fsdecode(file.read_bytes()) for file in sorted(places.state.glob("wanted-stores/[!.]*"))}


def wake(places: Places) -> None:
    """Has the worker look for work soon. Returns at once."""
    if database.reads_copies.get():  # the disk is too full for it to work
        return
    places.state.mkdir(parents=True, exist_ok=True, mode=0o700)
    if store := os.environ.get("MEMORIES_DIR"):
        ask_for(places, store)
    (places.state / "wake").touch()
    if not is_awake(places):
        null = subprocess.DEVNULL
        command = [sys.executable, "-IX", "utf8", str(ROOT / "bin/main.py"), "worker"]
        subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True)
