"""Runs a parser of untrusted files in a child process, with a cap on its memory and its time."""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

from lib.errors import BadInput
from lib.places import ROOT

T = TypeVar("T")
MEMORY_MIB = 512
SECONDS = 30
_POLL_SECONDS = 0.03
_CHILD = "import sys; sys.path.insert(0, sys.argv[1]); from lib import capped; capped._serve(*map(int, sys.argv[2:]))"


def parse(parser: Callable[[bytes], T], data: bytes, *, memory_mib: int = MEMORY_MIB, seconds: int = SECONDS) -> T:
    """Returns `parser(data)`. The parser must be a module's top-level function, and its result must pickle.

    Raises BadInput with a clause that says why the file cannot be read, such as "it is damaged". A BadInput from
    the parser keeps its own clause.
    """
    command = [sys.executable, "-P", "-c", _CHILD, str(ROOT), str(memory_mib), str(seconds)]
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as returned:
        pickle.dump((parser, data), given)
        given.seek(0)
        with subprocess.Popen(command, stdin=given, stdout=returned, stderr=subprocess.DEVNULL) as child:
            try:
                _watch(child, memory_mib, seconds)
            finally:
                child.kill()
        if child.returncode:
            raise BadInput("it is damaged or too large, and stopped the program that reads it")
        returned.seek(0)
        refusal, result = pickle.load(returned)
    if refusal:
        raise BadInput(refusal)
    return cast(T, result)


def _too_large(memory_mib: int) -> str:
    return f"reading it takes more than {memory_mib} MiB of memory"


def _watch(child: subprocess.Popen[bytes], memory_mib: int, seconds: int) -> None:
    """Waits for the child to end. Its memory is measured from here, since macOS does not enforce RLIMIT_AS."""
    give_up_at = time.monotonic() + seconds
    while child.poll() is None:
        if _resident_bytes(child.pid) > memory_mib * 2**20:
            raise BadInput(_too_large(memory_mib))
        if time.monotonic() > give_up_at:
            raise BadInput(f"reading it takes more than {seconds} seconds")
        time.sleep(_POLL_SECONDS)


def _resident_bytes(pid: int) -> int:
    if sys.platform == "linux":
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    listed = subprocess.run(["/bin/ps", "-o", "rss=", "-p", str(pid)], capture_output=True).stdout
    return int(listed.strip() or 0) * 1024


def _serve(memory_mib: int, seconds: int) -> None:
    """Runs in the child. The kernel's limits also hold between two polls, and after the parent is killed."""
    for limit, most in ((resource.RLIMIT_AS, 2 * memory_mib * 2**20), (resource.RLIMIT_CPU, seconds + 1)):
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the result
    parser, data = pickle.load(sys.stdin.buffer)
    try:
        outcome = "", parser(data)
    except BadInput as error:
        outcome = str(error), None
    except MemoryError:
        outcome = _too_large(memory_mib), None
    except Exception:  # parsers raise all sorts on a damaged file
        outcome = "it is damaged", None
    with results:
        pickle.dump(outcome, results)
