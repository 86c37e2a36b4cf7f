"""Whether anything grows faster than its job: 100,000 episodes beside 10,000, through the command line.

Both stores span the three years up to today, as another machine would leave them, with its model's answers: 55%
summarized sessions of 40 projects (the largest has 13% of them), 25% log entries, 10% minutes among 400 people, 6%
articles and 4% diary. So each day, project and person of the larger is ten times as full. A body has 150 made-up words;
there are no snapshots and no vectors. Times are CPU seconds of the command and its children: one run of the first flush
and of forgetting, the median of three for the rest.

The first flush has ten times the work, and a later one must look at ten times the files, so those may take 12 times as
long; so may a project's knowledge and a standup, which have ten times as much to weigh. EPISODIC_BENCH_EPISODES sets
the larger size.
"""

import itertools
import os
import random
import statistics
from datetime import UTC, datetime, timedelta

import msgspec

from lib.formats import episode_file, front_matter, layout
from lib.formats.facts import Fact, type_name
from lib.formats.segments import Decision, Lesson, Segment, Summary, Term
from lib.places import ROOT
from lib.text import fingerprint
from tests.benchmarks.bench_search import FREQUENCIES, QUESTION, WORDS
from tests.benchmarks.harness import Figure, cost, machine_in
from wiki.extraction import answers

KINDS = {"session": 55, "entry": 25, "minutes": 10, "web": 6, "diary": 4}
PROJECTS = [f"project-{number}" for number in range(40)]
PEOPLE = [f"{WORDS[n].title()} {WORDS[-n].title()}" for n in range(10_000, 10_400)]
SPAN, HOST = timedelta(days=3 * 365), "00000000"


class Writer(random.Random):
    def words(self, count):
        return " ".join(self.choices(WORDS, cum_weights=FREQUENCIES, k=count))

    def favourite(self, names):
        return self.choices(names, [1 / (rank + 2.5) for rank in range(len(names))])[0]

    def segment(self, start):
        summary = Summary(
            title=self.words(5),
            overview=self.words(30),
            done=(self.words(12), self.words(12)),
            decisions=(Decision(self.words(10), self.words(8)),) * (self.random() < 0.4),
            open_threads=(self.words(10),) * (self.random() < 0.3),
            knowledge=tuple(Lesson(kind, self.words(14)) for kind in ("fact", "gotcha") if self.random() < 0.5),
            glossary=(Term(self.words(1), self.words(8)),) * (self.random() < 0.2),
        )
        return Segment(start=start, end=start + 1200, turns=(self.words(2),), events=2, summary=summary)

    def account(self, names):
        people = tuple(answers.Person(name, context=self.words(8)) for name in names)
        orgs = (answers.Org(f"{self.favourite(WORDS[20_000:20_050]).title()} Labs", context=self.words(8)),)
        return answers.Extraction(people, orgs, summary=self.words(20), decisions=(self.words(10),))


def _put(store, path, data, when):
    (file := store / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    os.utime(file, (when.timestamp(),) * 2)


def _invent(store, number, when):
    writer, name = Writer(number), fingerprint(str(number))
    [kind], title, answer = writer.choices(list(KINDS), KINDS.values()), writer.words(5), None
    path, meta = layout.record_path(kind, when, title, name), {"kind": kind, "id": name, "title": title, "host": HOST}
    if kind == "session":
        path, answer = f"raw/session/{when:%Y-%m-%d/%H%M%S}_{HOST}_{name[:8]}.md", writer.segment(when.timestamp())
        meta |= {"session_id": name, "agent": "claude", "project": writer.favourite(PROJECTS), "summary": "model"}
        meta |= {"started_at": when, "ended_at": when + timedelta(minutes=20), "segments": [name]}
    elif kind == "entry":
        meta |= {"type": "worklog", "project": writer.favourite(PROJECTS), "occurred_at": when}
    elif kind == "web":
        answer = answers.Article(writer.words(20), writer.favourite(WORDS[:20]))
        meta |= {"source_url": f"https://example.com/{name}", "created_at": when}
    else:
        names = sorted({writer.favourite(PEOPLE) for _ in range(3 if kind == "minutes" else 1)})
        answer = writer.account(names)
        meta |= {"created_at": when} | ({"participants": names} if kind == "minutes" else {})
    data = front_matter.dump(meta, "## Overview\n\n" + ".\n\n".join(writer.words(50) for _ in range(3)))
    _put(store, path, data, when)
    if answer:
        episode = episode_file.parse(path, data, UTC)
        reading, inputs = (
            name if kind == "session" else answers.extraction_name(episode, 0),
            {name: episode.fingerprint},
        )
        names = {"type": type_name(type(answer)), "subject": name, "fingerprint": reading}
        fact = Fact(**names, inputs=inputs, host=HOST, at=when.timestamp(), answer=answer)
        _put(store, fact.path, msgspec.json.encode(fact), when)


def fill(store, count):
    end = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
    for number in range(count):
        _invent(store, number, end - timedelta(seconds=number * SPAN.total_seconds() // count))


def _costs(machine, count):
    """Yields a job's name, how many times as long it may take at ten times the size, and its cost."""

    def run(*arguments):
        return cost([ROOT / "bin/episodic", *arguments], machine.env)

    def typical(action):
        return statistics.median_low(action() for _ in range(3))

    def add(numbers=itertools.count(count)):  # noqa: B008
        _invent(machine.store, next(numbers), datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=30))
        return run("flush")

    fill(machine.store, count)
    yield "First flush (scan, index, wiki)", 12, run("flush")
    assert len(machine.json("recent")) > 1 and not machine.flush()
    yield "Idle flush", 12, typical(lambda: run("flush"))
    yield "Flush with one new episode", 12, typical(add)
    yield "Search, a question", 2, typical(lambda: run("search", QUESTION))
    yield "Recent", 2, typical(lambda: run("recent"))
    yield "Status", 2, typical(lambda: run("status"))
    yield "Standup", 12, typical(lambda: run("standup"))
    yield "Knowledge of the largest project", 12, typical(lambda: run("knowledge", "--project", PROJECTS[0]))
    session = next(machine.store.glob("raw/session/*/*.md"))
    yield "Forgetting a session", 12, run("forget", session, "--apply")
    assert not session.exists()


def measure(scratch):
    many = int(os.environ.get("EPISODIC_BENCH_EPISODES", 100_000))
    few = many // 10
    with machine_in(scratch / "small") as small, machine_in(scratch / "large") as large:
        for (name, most, low), (*_, high) in zip(_costs(small, few), _costs(large, many), strict=True):
            yield Figure(f"{name}, {few:,} episodes", low.cpu_seconds, "s")
            yield Figure(f"{name}, {many:,} episodes", high.cpu_seconds, "s")
            yield Figure(f"{name}, growth", high.cpu_seconds / low.cpu_seconds, "×", at_most=most)
            yield Figure(f"{name}, memory at {many:,}", high.peak_mib, "MiB")
        for machine, count in ((small, few), (large, many)):
            yield Figure(f"Catalog, {count:,} episodes", machine.catalog.stat().st_size / 2**20, "MiB")
