"""Search quality, through the product's own search.

Each group of a set in ../shared/data/retrieval (see its SOURCES.md for credits and licences) becomes its own store,
one episode for each document, and every question goes to `recall.search.engine.search` as typed. Recall@k is the share
of a question's relevant episodes among the first k hits, averaged over questions. Hit@1 is the share of questions whose
first hit is a relevant episode. The cross-language figure counts only the questions of xquad-mixed that are in the
other language than their answer.

`coding` is tests/data/coding-questions.toml: invented episodes and model-labelled questions, which show only that
identifiers, paths and errors are found.

The hybrid figures need the default embedding model, and about ten minutes of one core. With EPISODIC_BENCH_KEEP=DIR
the stores and their vectors are kept there for the next run.
"""

import json
import os
import statistics
import tomllib
from collections import defaultdict
from pathlib import Path

from lib.formats import front_matter
from lib.text import fingerprint
from recall.search.engine import Filters, search
from tests.benchmarks.harness import Figure, machine_in
from tests.support.machine import DATA, SHARED

SETS = SHARED / "data/retrieval"
REPORTED = {  # set: (its label, the category's beginning, the values of k)
    "locomo": [("LoCoMo", "", (5, 10)), ("LoCoMo, several episodes", "multi-hop", (10,))],
    "jsquad": [("JSQuAD", "", (5,))],
    "cmrc2018": [("CMRC", "", (5,))],
    "xquad-mixed": [("XQuAD, same language", "same:", (5,)), ("XQuAD, cross-language", "cross:", (5,))],
    "coding": [("Coding (invented)", "", (1, 5))],
}
FLOORS = {
    "Keywords: LoCoMo Recall@10": 93.5,
    "Keywords: JSQuAD Recall@5": 96.5,
    "Keywords: CMRC Recall@5": 99,
    "Hybrid: LoCoMo Recall@10": 95,
    "Hybrid: XQuAD, cross-language Recall@5": 90,
}


def load(name):
    """The documents and the questions."""
    if name == "coding":
        data = tomllib.loads((DATA / "coding-questions.toml").read_text("utf-8"))
        return [[{"group": "", "category": "", **row} for row in data[key]] for key in ("episode", "question")]
    files = [SETS / name / "docs.jsonl", SETS / name / "queries.jsonl"]
    return [[json.loads(line) for line in file.read_bytes().splitlines()] for file in files]


def fill(store, documents):
    for document in documents:
        date, name = document["date"] or "2026-01-01T00:00:00", fingerprint(document["id"])
        file = store / f"raw/minutes/{date[:10]}/{name}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        meta = {"kind": "minutes", "id": name, "title": document["title"], "date": date}
        file.write_bytes(front_matter.dump(meta, document["text"]))


def ask(folder, documents, questions, semantic):
    """For each question, its category and the ranks of its relevant episodes."""
    with machine_in(folder) as machine:
        fill(machine.store, documents)
        machine.configure(semantic=semantic)
        assert not machine.flush()
        with machine.memory() as memory:
            for question in questions:
                ranks = {
                    hit.id: rank for rank, hit in enumerate(search(memory, question["query"], Filters(["minutes"])), 1)
                }
                yield question["category"], [ranks.get(fingerprint(name), 99) for name in question["relevant"]]


def figures(scratch, name, semantic):
    groups = defaultdict(lambda: ([], []))
    for column, rows in enumerate(load(name)):
        for row in rows:
            groups[row["group"]][column].append(row)
    answers = [answer for group, rows in groups.items() for answer in ask(scratch / name / group, *rows, semantic)]
    mode = "Hybrid" if semantic else "Keywords"
    for label, category, depths in REPORTED[name]:
        for depth in depths:
            chosen = [ranks for kind, ranks in answers if kind.startswith(category)]
            recall = statistics.mean(sum(rank <= depth for rank in ranks) / len(ranks) for ranks in chosen)
            title = f"{mode}: {label} Recall@{depth}"
            yield Figure(title, 100 * recall, "%", at_least=FLOORS.get(title))
    if name == "locomo":
        yield Figure(f"{mode}: LoCoMo hit@1", 100 * statistics.mean(1 in ranks for _, ranks in answers), "%")


def measure(scratch):
    scratch = Path(os.environ.get("EPISODIC_BENCH_KEEP") or scratch)
    for semantic in (False, True):
        for name in REPORTED if SETS.exists() else ["coding"]:
            yield from figures(scratch, name, semantic)
