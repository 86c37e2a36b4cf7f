"""Locks between this user's processes, on local disk. A process that dies gives its locks up.

`work` is held by whoever runs jobs, and `staging` for a moment around each change to a staged file.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.02


class Busy(Exception):
    """Another process still had the lock when our patience ran out."""


@contextmanager
def hold(state: Path, name: str, patience: float = math.inf) -> Iterator[None]:
    """Publishing takes several for each file, so this locks a descriptor: a FileLock costs some fifty times as much."""
    from filelock import lock_descriptor

    give_up = time.monotonic() + patience
    state.mkdir(parents=True, exist_ok=True, mode=0o700)
    with open(state / f"{name}.lock", "ab", buffering=0) as file:
        while not lock_descriptor(file.fileno(), blocking=patience == math.inf, poll_interval=_POLL_SECONDS):
            if time.monotonic() >= give_up:
                raise Busy
            time.sleep(_POLL_SECONDS)
        yield
