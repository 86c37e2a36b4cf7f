"""Whether one `search_sessions` call answers a question about real sessions, by default with keywords alone.

The sessions in REAL_SESSIONS are imported with no model. One MCP server is asked each model-labelled question in
tests/data/real-questions for five hits, and only the tool's text is judged. It holds the answer if all the answer's
patterns match it, with runs of white space read as one space. Sessions rank in the order in which their ids appear.
The shares are of a half's 35 answerable questions, or of its 5 unanswerable ones; the mean length is of all 40.

ANSWERS_HALF=tune asks that half only, and prints each question's outcome. ANSWERS_HOME names a folder in which the
imported store is kept and reused. Delete that folder after a change to what an import records. ANSWERS_SEMANTIC=1
searches by meaning too, with the default embedding model.
"""

import os
import re
import statistics
import sys
import tomllib
from typing import NamedTuple

from mcp import StdioServerParameters

from lib.places import ROOT
from tests.benchmarks import real_sessions
from tests.benchmarks.harness import Figure, NotMeasured
from tests.support.machine import DATA
from tests.support.tools import talk

HALVES = ("tune", "report")
HITS = 5


class Outcome(NamedTuple):
    category: str
    question: str
    answered: bool
    rank: int | None
    """Of the first right session, from 1. None if there is none among the hits."""
    characters: int
    weak: bool


def questions_of(half):
    return tomllib.loads((DATA / f"real-questions/{half}.toml").read_text("utf-8"))["questions"]


def ask(machine, questions):
    """The tool's text for each question."""

    async def conversation(client):
        return [await client.call_tool("search_sessions", {"query": q["question"], "limit": HITS}) for q in questions]

    results = talk(
        StdioServerParameters(command=str(ROOT / "bin/episodic"), args=["mcp"], env=machine.env), conversation
    )
    for result in results:
        if result.is_error:
            raise RuntimeError(result.content[0].text)
    return ["\n".join(block.text for block in result.content) for result in results]


def use_semantic(machine, is_on):
    machine.configure(semantic=is_on)
    if is_on:
        machine.env["XDG_CACHE_HOME"] = os.environ["XDG_CACHE_HOME"]
        assert not machine.flush()


def judge(question, text, session_of):
    """Scores one result. `session_of` maps an episode's id to its session's id."""
    named = [session_of[word] for word in re.findall(r"\w+", text) if word in session_of]
    hits = list(dict.fromkeys(named))[:HITS]
    rank = next((n for n, session in enumerate(hits, 1) if session in question["sessions"]), None)
    words = " ".join(text.split())
    answered = bool(question["answer"]) and all(re.search(part, words, re.IGNORECASE) for part in question["answer"])
    return Outcome(question["category"], question["question"], answered, rank, len(text), text.startswith("Weak match"))


def percent(flags):
    return 100 * statistics.fmean(flags)


def figures(half, outcomes):
    answerable = [outcome for outcome in outcomes if outcome.category != "none"]
    unanswerable = [outcome for outcome in outcomes if outcome.category == "none"]
    yield Figure(f"{half}: answer in the result", percent(o.answered for o in answerable), "%", at_least=60)
    yield Figure(f"{half}: right session first", percent(o.rank == 1 for o in answerable), "%", at_least=60)
    yield Figure(f"{half}: right session in the top five", percent(o.rank is not None for o in answerable), "%")
    yield Figure(f"{half}: mean length", statistics.fmean(o.characters for o in outcomes), "characters", at_most=5000)
    yield Figure(f'{half}: "Weak match", unanswerable', percent(o.weak for o in unanswerable), "%", at_least=60)
    yield Figure(f'{half}: "Weak match", answerable', percent(o.weak for o in answerable), "%", at_most=10)


def print_outcomes(outcomes):
    print("category  answer  rank  length  weak  question", file=sys.stderr)
    for o in outcomes:
        answer, weak = "yes" if o.answered else "-", "yes" if o.weak else "-"
        print(f"{o.category:9} {answer:7} {o.rank or '-':<5} {o.characters:<7} {weak:5} {o.question}", file=sys.stderr)


def measure(scratch):
    only = os.environ.get("ANSWERS_HALF")
    if only and only not in HALVES:
        raise ValueError(f"ANSWERS_HALF is {only!r}; choose {' or '.join(HALVES)}.")
    if not real_sessions.folder():
        yield NotMeasured("Answers from real sessions", real_sessions.MISSING)
        return
    asked = [(half, question) for half in ([only] if only else HALVES) for question in questions_of(half)]
    with real_sessions.imported(os.environ.get("ANSWERS_HOME") or scratch) as machine:
        session_of = {front["id"]: front["session_id"] for front, _ in machine.episodes("session").values()}
        if absent := {session for _, question in asked for session in question["sessions"]} - set(session_of.values()):
            raise ValueError(f"{len(absent)} labelled sessions were not imported, such as {min(absent)}.")
        use_semantic(machine, bool(os.environ.get("ANSWERS_SEMANTIC")))
        texts = ask(machine, [question for _, question in asked])
    by_half = {}
    for (half, question), text in zip(asked, texts, strict=True):
        by_half.setdefault(half, []).append(judge(question, text, session_of))
    for half, outcomes in by_half.items():
        if only:
            print_outcomes(outcomes)
        yield from figures(half, outcomes)
