"""What a new user sees after importing a real history with no model, and how long the import takes.

The sessions come from REAL_SESSIONS (see real_sessions.py), and all belong to one repository.

A title is junk if it has fewer than two words of letters and fewer than four Japanese or Chinese characters, if it
begins as a client's wrapper, markup, a shell prompt or a link, or if it is only an assent such as "yes please". A slash
command with its arguments counts by its words. The busiest day is the one on which most sessions were worked on.

Import is timed until searchable: `import`, and then whatever the search index still has to do. Both releases get the
same interpreter and the same two cores, one after the other. 4.0.0 is taken from git's history.
"""

import io
import os
import re
import subprocess
import tarfile
import time
from collections import Counter
from contextlib import contextmanager
from datetime import datetime

from lib.places import ROOT
from tests.benchmarks import real_sessions
from tests.benchmarks.harness import Figure, NotMeasured, machine_in

RELEASED = "be9d7fb"
_WRAPPER = re.compile(
    r"implement the following plan|the user wants to|this session is being continued|files mentioned by|caveat:"
    r"|base directory for|you are working inside|[<#\[$%❯➜]|\S+@\S+[: ].*[$%]|https?://\S+$",
    re.IGNORECASE,
)
_ASSENT = re.compile(r"(?:\W*\b(?:yes|no|ok|okay|please|continue|go|on|ahead|do|it|thanks|hi|hello|there)\b)+\W*", re.I)
_INDEXING = {
    "4.0.0": "from recall.search import index\nindex.catch_up(memory)",
    "now": "from recall.search import index\nindex.INDEX.update(memory)",
}


def is_junk(title):
    has_words = len(re.findall(r"[^\W\d_]{2,}", title)) >= 2 or len(re.findall(r"[\u3040-\u9fff]", title)) >= 4
    return not has_words or bool(_WRAPPER.match(title) or _ASSENT.fullmatch(title))


@contextmanager
def two_cores():
    """Where the system lets a process choose."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(every)[:2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, every)


def seconds_to_import(machine, root, release):
    indexing = f"from lib.memory import Memory\nmemory = Memory(agent=False)\n{_INDEXING[release]}\nmemory.close()"
    machine.call(root / "bin/episodic", "import", "--help")  # so that both have their bytecode
    with two_cores():
        started = time.perf_counter()
        machine.call(root / "bin/episodic", "import", real_sessions.folder() / "sessions")
        machine.call(machine.env["EPISODIC_PYTHON"], "-c", indexing, cwd=root)
        return time.perf_counter() - started


def first_look(machine):
    with machine.memory() as memory:
        sessions, zone = memory.episodes.find(kinds=["session"], automated=False), memory.zone
    yield Figure("Sessions", len(sessions))
    yield Figure("Projects for the one repository", len({one.project for one in sessions}), at_most=3)
    yield Figure("Junk titles", 100 * sum(is_junk(one.title) for one in sessions) / len(sessions), "%", at_most=4)
    days = Counter(day for one in sessions for day in {datetime.fromtimestamp(at, zone).date() for at, _ in one.spans})
    day = max(sorted(days), key=days.get)
    standup = machine.run("standup", "--date", day).stdout
    yield Figure(f"Stand-up on the busiest day ({days[day]} sessions)", len(standup.splitlines()), "lines", at_most=45)


def measure(scratch):
    if not real_sessions.folder():
        yield NotMeasured("All", real_sessions.MISSING)
        return
    with machine_in(scratch / "now") as machine:
        now = seconds_to_import(machine, ROOT, "now")
        yield from first_look(machine)
    yield Figure("Import until searchable", now, "s")
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        yield NotMeasured("The same with 4.0.0", "this checkout lacks its commit")
        return
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tree:
        tree.extractall(scratch / "4.0.0", filter="data")
    with machine_in(scratch / "released") as machine:
        before = seconds_to_import(machine, scratch / "4.0.0", "4.0.0")
    yield Figure("The same with 4.0.0", before, "s")
    yield Figure("Import's time against 4.0.0's", now / before, "×", at_most=0.5)
