"""Locks between this user's processes, on local disk. A process that dies gives its locks up.

`work` is held by whoever runs jobs, and `staging` for a moment around each change to a staged file.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.02


class Busy(Exception):
    """Another process still had the lock when the timeout ran out."""


@contextmanager
def hold(folder: Path, name: str, timeout: float = math.inf) -> Iterator[None]:
    """Holds the lock `name` for the length of a `with` block."""
    from filelock import FileLock, Timeout  # slow to import, and most reading commands take no lock

    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = FileLock(folder / f"{name}.lock", thread_local=False)
    try:
        held = lock.acquire(-1 if timeout == math.inf else timeout, _POLL_SECONDS)
    except Timeout:
        raise Busy from None
    with held:
        yield
