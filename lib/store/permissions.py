"""Keeps local files closed to other users."""

import os
import stat
from contextlib import suppress

from lib.memory import Memory

_SHARED = stat.S_IRWXG | stat.S_IRWXO


def keep_private(memory: Memory) -> bool:
    """Takes other users' access away from local state and staging.

    We create nothing that others can read, but version 3 did, and so may a restored backup.
    """
    for top in (memory.places.state, memory.staging):
        for path in (top, *top.rglob("*")):
            with suppress(OSError):
                if (mode := path.lstat().st_mode) & _SHARED and not stat.S_ISLNK(mode):
                    os.chmod(path, stat.S_IMODE(mode) & ~_SHARED)
    return False
