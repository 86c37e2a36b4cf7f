"""Finds the background worker, and stops it before its store or its code is taken from under it."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from lib.places import Places

_STOP_SECONDS = 10


def _is_worker(pid: int) -> bool:
    """Whether a process is our worker. A lease can outlive its worker, and the pid may be anyone's by now."""
    if Path("/proc/self").exists():
        return Path(f"/proc/{pid}/cmdline").read_bytes().endswith((b"/main.py\0worker\0", b"/episodic\0worker\0"))
    listed = subprocess.run(["/bin/ps", "-ww", "-o", "command=", "-p", str(pid)], capture_output=True).stdout
    return listed.rstrip().endswith((b"/main.py worker", b"/episodic worker"))


def worker_pid(places: Places) -> int | None:
    with suppress(OSError, ValueError):
        if _is_worker(pid := int((places.state / "worker.lease").read_text())):
            return pid
    return None


def stop_worker(places: Places) -> None:
    """Stops the worker, if there is one. Its jobs stay queued."""
    if pid := worker_pid(places):
        give_up = time.monotonic() + _STOP_SECONDS
        with suppress(OSError):  # it is gone
            os.kill(pid, signal.SIGTERM)
            while _is_worker(pid):
                if time.monotonic() > give_up:
                    os.kill(pid, signal.SIGKILL)
                    return
                time.sleep(0.05)
