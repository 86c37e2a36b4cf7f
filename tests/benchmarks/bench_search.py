"""Search speed. "Cold" is a new process, started as a user starts it, with the files in the system's cache.

Episodes are generated: ten passages each, of made-up words of Zipf's frequencies, over 20 projects and three years. The
one-word query is in about 2% of 1,000 episodes; the question has six words, from very common to rare. Interlatch comes
from PyPI into an environment of its own, and gets the same 1,000 texts as Claude Code transcripts. Commands take turns,
and each figure is a median of wall time.

For the hybrid figures the query goes through the real model, but the 100,000 stored vectors are random: embedding them
would take an hour or more, and a scan costs the same. On Samba, "one new episode" is a whole `episodic flush` after
another machine adds a file. A rebuild is a flush with no catalog, which reads every episode and page over the share and
indexes them; the wiki is already there, written beforehand on local disk.
"""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lib.formats import front_matter
from lib.places import ROOT
from recall.search.semantic import fetching, model
from tests.benchmarks.harness import Figure, NotMeasured, machine_in, median_seconds, peak_mib
from tests.support import samba

INTERLATCH = "interlatch==0.29.1"
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
WORDS = ["".join(parts) for parts in random.Random(0).sample(list(itertools.product(SYLLABLES, repeat=3)), 30_000)]
FREQUENCIES = list(itertools.accumulate(1 / (rank + 30) for rank in range(len(WORDS))))
WORD = WORDS[3000]
QUESTION = "why did the {} {} {} with {} {} {}?".format(*(WORDS[rank] for rank in (5, 60, 300, 1000, 3000, 9000)))


def episode(number):
    """Its time, project, title and text."""
    words = iter(random.Random(number).choices(WORDS, cum_weights=FREQUENCIES, k=505))
    title, *lines = (" ".join(itertools.islice(words, count)) for count in [5] + [50] * 10)
    when = datetime(2023, 1, 1, tzinfo=UTC) + timedelta(hours=2.6 * number)
    return when, f"project-{number % 20}", title, ".\n".join(lines)


def fill(store, numbers):
    for number in numbers:
        when, project, title, text = episode(number)
        file = store / f"raw/session/{when:%Y-%m-%d/%H%M%S}_00000000_{number:08x}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        meta = {"kind": "session", "id": f"{number:016x}", "title": title, "project": project, "started_at": when}
        file.write_bytes(front_matter.dump(meta, text))
        for changed in (file, file.parent):
            os.utime(changed, (when.timestamp(),) * 2)


def interlatch(machine):
    """The peer's search command, once it has indexed the same episodes."""
    env = Path(os.environ["XDG_CACHE_HOME"]) / "episodic-tests" / INTERLATCH.replace("==", "-")
    uv = Path(sys.executable).with_name("uv")
    if not (program := env / "bin/interlatch").exists():
        subprocess.run([uv, "venv", "-q", "--clear", "--python", sys.executable, env], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--compile-bytecode", "--python", env, INTERLATCH], check=True)
    for number in range(1000):
        when, project, title, text = episode(number)
        session = str(uuid.UUID(int=random.Random(number).getrandbits(128), version=4))
        common = {"sessionId": session, "cwd": f"/src/{project}", "timestamp": f"{when:%Y-%m-%dT%H:%M:%S}.000Z"}
        reply = {"id": f"msg_{number}", "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": text}]}
        records = [
            {**common, "type": role, "uuid": f"{session}-{role}", "message": {"role": role, **message}}
            for role, message in (("user", {"content": title}), ("assistant", reply))
        ]
        file = machine.home / f".claude/projects/-src-{project}/{session}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
    machine.call(program, "config", "set", "analysis.backend", "none")
    machine.call(program, "sync")
    return lambda: expect(WORD, machine.call(program, "search", WORD))


def expect(word, done):
    assert word in done.stdout, done.stdout + done.stderr


def searching(machine, query, **env):
    return lambda: expect("score", machine.run("search", query, env=env))


def seconds(action):
    return median_seconds(action, rounds=1)[0]


def invent_vectors(machine):
    with machine.memory() as memory:
        fetching.prepare(memory)
        memory.db.execute("INSERT INTO search_model VALUES (?)", (model.card(model.folder(memory)).identity,))
        memory.db.execute("UPDATE search_vectors SET vector = randomblob(384)")
        memory.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return memory.db.execute("SELECT count(*) FROM search_vectors").fetchone()[0]


def cold_searches(small, large, peer):
    hybrid = {"MEMORIES_SEMANTIC": "true", "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]}
    yield Figure("Passages with vectors at 10,000 episodes", invent_vectors(large))
    commands = [interlatch(peer), *(searching(m, query) for m in (small, large) for query in (WORD, QUESTION))]
    times = median_seconds(*commands, searching(large, QUESTION, **hybrid), rounds=15)
    theirs, word, question, large_word, large_question, both = (1000 * taken for taken in times)
    yield Figure("Interlatch, one word, 1,000 episodes", theirs, "ms")
    yield Figure("Cold keyword search, one word, 1,000 episodes", word, "ms", at_most=round(0.6 * theirs))
    yield Figure("Cold keyword search, a question, 1,000 episodes", question, "ms")
    yield Figure("One word: 10,000 episodes against 1,000", large_word / word, "×", at_most=2)
    yield Figure("A question: 10,000 episodes against 1,000", large_question / question, "×", at_most=2)
    yield Figure("Cold hybrid against keywords, 10,000 episodes", both / large_question, "×", at_most=5)
    command = [ROOT / "bin/episodic", "search", QUESTION]
    yield Figure("Cold keyword search's memory, 10,000 episodes", peak_mib(command, large.env), "MiB")
    yield Figure("Cold hybrid search's memory", peak_mib(command, large.env | hybrid), "MiB", at_most=250)


def on_samba(scratch, store):
    with samba.samba(scratch / "samba") as share:
        shutil.copytree(store, share.folder, dirs_exist_ok=True)
        with machine_in(scratch / "client", share.mounts[0].path) as machine:
            rebuild = seconds(lambda: machine.run("flush"))
            fill(share.folder, [10_000])
            time.sleep(1.5)  # the mount's own cache
            one = seconds(lambda: machine.run("flush"))
            assert machine.json("search", episode(10_000)[2])[0]["id"] == f"{10_000:016x}"
    yield Figure("Samba: rebuilding 10,000 episodes", rebuild, "s")
    yield Figure("Samba: finding one new episode, of a rebuild", 100 * one / rebuild, "%", at_most=5)


def measure(scratch):
    with machine_in(scratch / "1") as small, machine_in(scratch / "10") as large, machine_in(scratch / "peer") as peer:
        for machine, count in ((small, 1000), (large, 10_000)):
            fill(machine.store, range(count))
            yield Figure(f"First flush of {count:,} episodes", seconds(machine.flush), "s")
        yield from cold_searches(small, large, peer)
    if reason := samba.missing():
        yield NotMeasured("Samba", reason)
    else:
        yield from on_samba(scratch, large.store)
