"""Whether `why COMMIT` names the session behind a real commit, and what `why FILE:LINE` costs.

The sessions in REAL_SESSIONS are imported with no model. REAL_REPOSITORY names a clone of their repository, whose
folders none of them ran in. The labels come from the commits' trailers, which `why` never reads. An answer is right if
its first session is a labelled one. Commits whose hash ends in an even digit were used for tuning, and the others not.
The times are of new processes, in turns, for lines spread over the files that the labelled commits changed.

WHY_HOME names a folder in which the imported store is kept and reused.
"""

import itertools
import json
import os
from pathlib import Path

from recall.why import answers, git
from tests.benchmarks import real_sessions
from tests.benchmarks.harness import Figure, NotMeasured, median_seconds

ROUNDS = 15


def first_sessions(machine, repository, labels):
    """The session that `why` names first for each commit, or None."""
    with machine.memory() as memory:
        found = [answers.authors(memory, label["commit"], repository) for label in labels]
        return [memory.episodes.get(authors[0].episode).text("session_id") if authors else None for authors in found]


def accuracy(name, outcomes):
    right = sum(session in label["sessions"] for label, session in outcomes)
    answered = sum(session is not None for _, session in outcomes)
    yield Figure(f"{name} ({len(outcomes)}): right session first", 100 * right / len(outcomes), "%", at_least=80)
    yield Figure(f"{name}: wrong, of {answered} answers", 100 * (answered - right) / answered, "%", at_most=8)


def answerable_lines(machine, repository, labels):
    """Yields FILE:LINE for the middle lines of changed files, where `why` has an answer and so does all its work."""
    commits = git.commits(repository, [label["commit"] for label in labels[::10]])
    with machine.memory() as memory:
        for path in dict.fromkeys(patch.path for commit in commits for patch in commit.patches[:1]):
            if (file := Path(repository, path)).is_file():
                target = f"{path}:{len(file.read_bytes().splitlines()) // 2 + 1}"
                if answers.authors(memory, target, repository):
                    yield target


def measure(scratch):
    if not real_sessions.folder() or not os.environ.get("REAL_REPOSITORY"):
        yield NotMeasured("Commits traced", f"{real_sessions.MISSING}, and REAL_REPOSITORY to a clone")
        return
    repository = os.path.realpath(os.environ["REAL_REPOSITORY"])
    labels = [json.loads(line) for line in (real_sessions.folder() / "commits.jsonl").read_text("utf-8").splitlines()]
    with real_sessions.imported(os.environ.get("WHY_HOME") or scratch) as machine:
        outcomes = list(zip(labels, first_sessions(machine, repository, labels), strict=True))
        yield from accuracy("All commits", outcomes)
        yield from accuracy("Not tuned on", [one for one in outcomes if int(one[0]["commit"][-1], 16) % 2])
        targets = itertools.cycle(list(itertools.islice(answerable_lines(machine, repository, labels), ROUNDS)))
        subjects = (label["subject"] for label in labels)
        why, search = median_seconds(
            lambda: machine.run("why", next(targets), cwd=repository),
            lambda: machine.run("search", "--", next(subjects)),
            rounds=ROUNDS,
        )
    yield Figure("why FILE:LINE", 1000 * why, "ms")
    yield Figure("why FILE:LINE, against a cold search", why / search, "×", at_most=2)
