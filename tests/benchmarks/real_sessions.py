"""Imports real coding sessions for the benchmarks that need them.

The sessions are other people's and are not part of the project. The variable REAL_SESSIONS names a folder that holds
`sessions/`, with one Claude Code transcript to a file, and `commits.jsonl`. See tests/data/real-questions/README.md.
"""

import os
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.harness import machine_in

MISSING = "set REAL_SESSIONS to a folder that holds sessions/ and commits.jsonl"


def folder():
    """The folder that REAL_SESSIONS names, or None if the variable is not set."""
    name = os.environ.get("REAL_SESSIONS")
    return Path(name).resolve() if name else None


@contextmanager
def imported(scratch):
    """A machine in `scratch` with every real session imported and indexed, with no model.

    A finished import in the same folder is reused. Its index is still brought up to date.
    """
    scratch = Path(scratch).resolve()
    finished = scratch / "import-finished"
    with machine_in(scratch) as machine:
        if not finished.exists():
            machine.run("import", folder() / "sessions")
        machine.run("flush")
        finished.touch()
        yield machine
