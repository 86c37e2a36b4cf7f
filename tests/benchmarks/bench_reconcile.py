"""What reconciling adds to a day's model calls and tokens, on real Claude Code sessions.

Set EPISODIC_BENCH_SESSIONS to a folder of transcripts. For each of the three folders with the most sessions, the
busiest day is played in order, after up to five earlier sessions that are not counted. The worker is flushed after
every session, so no two sessions share a call. A mock model answers each summary call with sentences of up to 180
characters from the transcript: six things done, two decisions, two threads and four lessons. It gives four links for
each reconcile call. Tokens are `model.tokens` of the instructions, schema, prompt and answer.
"""

import json
import os
import random
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from lib.model import tokens
from tests.benchmarks.harness import Figure, machine_in
from tests.support.model import Model
from tests.support.sessions import Session

_PROJECTS, _EARLIER_SESSIONS = 3, 5


def _answer(call):
    if call.wants("links"):
        return {"links": [{"new": 99, "relation": "confirms", "old": 98}] * 4}
    if not call.wants("verdicts"):
        return {}
    said = " ".join(re.findall(r"(?s)\[agent\] (.*?)(?=\n\[|$)", call.text)) or call.text
    sentences = [text[:180] for text in re.split(r"(?<=[.。!?])\s+", " ".join(said.split())) if len(text) > 70]
    chosen = random.Random(0).sample(sentences, min(14, len(sentences)))
    return {
        "overview": " ".join(chosen[:3]) or "Nothing was done.",
        "done": chosen[0::2][:6],
        "decisions": [{"what": text, "reason": text[:80]} for text in chosen[1:4:2]],
        "open_threads": chosen[5:8:2],
        "knowledge": [{"kind": "fact", "text": text} for text in chosen[9:12:2] + chosen[12:]],
    }


def _by_folder(folder):
    """Returns each working folder's sessions as (start, file), oldest first. The folder with the most comes first."""
    found = defaultdict(list)
    for file in folder.glob("*.jsonl"):
        text = file.read_text("utf-8", "replace")
        cwd, start = (re.search(f'"{key}": ?"([^"]+)"', text) for key in ("cwd", "timestamp"))
        if cwd and start:
            found[cwd[1]].append((start[1], file))
    return sorted(((cwd, sorted(files)) for cwd, files in found.items()), key=lambda pair: (-len(pair[1]), pair[0]))


def _play(machine, cwd, files):
    for file in files:
        session = Session(machine, cwd)
        session.id, session.file = file.stem, session.file.with_name(file.name)
        shutil.copyfile(file, session.file)
        session.record("SessionEnd")


def _tokens(calls):
    return sum(tokens(json.dumps([call.body, _answer(call)], ensure_ascii=False)) for call in calls)


def measure(scratch):
    if not (folder := os.environ.get("EPISODIC_BENCH_SESSIONS")):
        return
    for number, (cwd, sessions) in enumerate(_by_folder(Path(folder))[:_PROJECTS], 1):
        [(day, count)] = Counter(start[:10] for start, _ in sessions).most_common(1)
        model = Model()
        model.answer = _answer
        with machine_in(scratch / str(number)) as machine:
            machine.use_model(model)
            _play(machine, cwd, [file for start, file in sessions if start < day][-_EARLIER_SESSIONS:])
            model.calls.clear()
            _play(machine, cwd, [file for start, file in sessions if start.startswith(day)])
        model.close()
        added = [call for call in model.calls if call.wants("links")]
        others = [call for call in model.calls if not call.wants("links")]
        name = f"Day {number}, of {count} sessions"
        yield Figure(f"{name}: other calls", len(others))
        yield Figure(f"{name}: their tokens", _tokens(others))
        yield Figure(f"{name}: reconcile calls", len(added))
        yield Figure(f"{name}: tokens that these add", 100 * _tokens(added) / _tokens(others), "%", at_most=15)
