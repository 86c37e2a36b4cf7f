"""episodic beside Interlatch and MemPalace, wherever they do the same job.

Each comes with its own environment, an empty HOME, no language model and no telemetry, and gets the same Claude Code
transcripts. Ours is measured as installed by default, with keyword search, and with `semantic`, which adds vectors.

MemPalace downloads its default model, all-MiniLM-L6-v2, from Chroma's own server. Here its `openai-compat` setting gets
that model's int8 form from a server on loopback, so its search time and memory leave out loading a model, which favours
it, and its import includes embedding on one core, as does ours with `semantic`. For the sets that are not in English it
gets our multilingual model. The one that it recommends for those, EmbeddingGemma, is not measured.

Speed: 1,000 one-turn sessions of 105 made-up words. Import is one run, until searchable. Searches and hooks are medians
of seven new processes; whatever a hook leaves running is waited for, untimed. Only hooks that a tool's users wait for
are timed: Interlatch has none at Stop, and MemPalace's plugin puts SessionEnd in the background. All are wall times.
Installed size is the environment without bytecode or models, with our own tree added to ours.

Recall: each document is a session, and each question goes as typed to the tool's MCP search. From each set come 150
questions, with seed 0; where a group has over 300 documents, it keeps those that answer them and a sample of the rest.
So these figures are not comparable with bench_recall's. Interlatch wants every word of a query to match: it is made for
keywords, and whole questions show it at its worst.
"""

import json
import random
import statistics
import subprocess
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain

from lib.places import ROOT
from tests.benchmarks import bench_recall, embedding_server
from tests.benchmarks.bench_search import WORDS, episode, seconds
from tests.benchmarks.harness import Figure, NotMeasured, machine_in, median_seconds, peak_mib
from tests.benchmarks.peers import Episodic, EpisodicSemantic, Interlatch, MemPalace, environment
from tests.support.model import wait_until
from tests.support.tools import schemas, talk

SESSIONS, ROUNDS, QUESTIONS, DOCUMENTS, WORD = 1000, 7, 150, 300, WORDS[1000]
TOOLS = (Episodic, EpisodicSemantic, Interlatch, MemPalace)
SETS = {"locomo": "LoCoMo", "jsquad": "JSQuAD", "cmrc2018": "CMRC", "xquad-mixed": "XQuAD, cross-language"}


def session_id(name):
    return str(uuid.UUID(int=random.Random(name).getrandbits(128), version=4))


def write_session(home, name, when, project, prompt, text):
    """Returns what a hook is told of it."""
    session, folder = session_id(name), home / f".claude/projects/-src-{project}"
    common = {"sessionId": session, "cwd": f"/src/{project}", "timestamp": f"{when[:19]}.000Z"}
    reply = {"id": f"msg_{session}", "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": text}]}
    records = [
        {**common, "type": role, "uuid": f"{session}-{role}", "message": {"role": role, **message}}
        for role, message in (("user", {"content": prompt}), ("assistant", reply))
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (file := folder / f"{session}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return {"session_id": session, "transcript_path": str(file), "cwd": common["cwd"]}


def _mib(files):
    return sum(file.lstat().st_size for file in files if file.suffix != ".pyc" and not file.is_dir()) / 2**20


def size(kind):
    files = list(environment(*kind.requirements).rglob("*"))
    if issubclass(kind, Episodic):
        files += map(ROOT.joinpath, subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0"))
    yield Figure("Installed size", _mib(files), "MiB")


def _hook_seconds(machine, command, payload):
    taken = seconds(lambda: machine.call(*command, input=json.dumps(payload)))
    wait_until(lambda: not machine.processes())
    return taken


def speed(set_up):
    with set_up("speed") as tool:
        machine = tool.machine
        for number in range(SESSIONS):
            when, project, title, text = episode(number)
            text = "\n".join(text.splitlines()[:2])
            payload = write_session(machine.home, number, when.isoformat(), project, title, text)
        yield Figure(f"Importing {SESSIONS:,} sessions", seconds(tool.take_in), "s")
        assert len(tool.run("search", WORD).stdout.splitlines()) > 5
        yield Figure("Cold search", 1000 * median_seconds(partial(tool.run, "search", WORD), rounds=ROUNDS)[0], "ms")
        yield Figure("Cold search's memory", peak_mib([tool.program, "search", WORD], machine.env), "MiB")
        tools = schemas(tool.server())
        yield Figure("MCP schemas", len(json.dumps(tools).encode()), f"bytes in {len(tools)} tools")
        machine.allow_worker()
        for event, command in tool.hooks.items():
            times = [_hook_seconds(machine, command, payload | {"hook_event_name": event}) for _ in range(ROUNDS)]
            yield Figure(f"{event} hook", 1000 * statistics.median(times), "ms")


def sample(name):
    """For each group, its documents and its questions."""
    documents, questions = bench_recall.load(name)
    chance = random.Random(0)
    questions = chance.sample([one for one in questions if not one["category"].startswith("same:")], QUESTIONS)
    needed = {document for question in questions for document in question["relevant"]}
    documents.sort(key=lambda document: (document["id"] not in needed, chance.random()))
    for group in sorted({question["group"] for question in questions}):
        own = [document for document in documents if document["group"] == group]
        yield own[:DOCUMENTS], [question for question in questions if question["group"] == group]


async def _shares(tool, questions, client):
    """For each question, the share of its relevant sessions among the first five."""
    shares = []
    for question in questions:
        found = list(dict.fromkeys(await tool.find(client, question["query"])))[:5]
        shares.append(statistics.mean(session_id(name)[:8] in found for name in question["relevant"]))
    return shares


def recall(set_up, name):
    if not bench_recall.SETS.exists():
        yield NotMeasured(f"{SETS[name]} Recall@5", "../shared/data/retrieval is absent")
        return
    shares = []
    for number, (documents, questions) in enumerate(sample(name)):
        with set_up(f"{name}-{number}", is_english=name == "locomo") as tool:
            for document in documents:
                when, prompt = document["date"] or "2026-01-01T00:00:00", document["title"] or "Read this."
                write_session(tool.machine.home, document["id"], when, "notes", prompt, document["text"])
            tool.take_in()
            shares += talk(tool.server(), partial(_shares, tool, questions))
    yield Figure(f"{SETS[name]} Recall@5", 100 * statistics.mean(shares), "%")


@contextmanager
def _set_up(kind, scratch, url, folder, **options):
    with machine_in(scratch / kind.name / folder) as machine:
        yield kind(machine, url=url, **options)


def _rows(job, kind, figures):
    rows = []
    try:
        rows.extend(figures)
    except Exception as error:  # one tool's failure must not cost the others' figures
        traceback.print_exc()
        rows.append(NotMeasured(job, f"**failed** with {type(error).__name__}"))
    return [row._replace(name=f"{row.name}: {kind.name}") for row in rows]


def _side_by_side(rows):
    return sorted(chain.from_iterable(rows), key=lambda row: row.name.partition(":")[0])


def measure(scratch):
    with embedding_server.serving() as url:
        tools = {kind: partial(_set_up, kind, scratch, url) for kind in TOOLS}
        yield from _side_by_side(_rows("Size", kind, size(kind)) for kind in tools)
        with ThreadPoolExecutor(2) as pool:  # recall is not timed
            runs = [
                pool.submit(_rows, label, kind, recall(set_up, name))
                for name, label in SETS.items()
                for kind, set_up in tools.items()
            ]
            yield from _side_by_side(run.result() for run in runs)
        # Last, so that every tool has its bytecode by then.
        yield from _side_by_side(_rows("Speed", kind, speed(set_up)) for kind, set_up in tools.items())
