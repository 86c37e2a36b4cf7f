"""`extract meta` and `list-bash` on a large transcript, against a plain `json.loads` loop over the same file.

The transcript repeats the recorded Claude Code sessions, bookkeeping lines and all, with new ids. Their vendor prompts
were cut, so every other tool result is grown to between 0.5 and 20 KB of source code, stored twice as the client does.
Both sides are whole processes, start-up included.

With REAL_SESSIONS, real transcripts are measured too, in CPU time: the largest as it is, and Claude Code's joined in
the order of their names until they make 100 MB. A line that `json.loads` refuses is left out.
"""

import json
import random
import re
import statistics
import sys

from lib.places import ROOT
from session.readers import claude, lines
from tests.benchmarks import real_sessions
from tests.benchmarks.harness import Figure, NotMeasured, cost, machine_in, median_seconds, peak_mib
from tests.support.machine import DATA

LOOP = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"


def write_transcript(path, megabytes):
    chance, code = random.Random(0), (ROOT / "lib/memory.py").read_text() * 3
    files = sorted(DATA.glob("recorded/claude/projects/*/[134]*.jsonl"))
    records = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    for record in [record for record in records if "toolUseResult" in record][::2]:
        text = code[: chance.randint(500, 20000)]
        record["message"]["content"][0]["content"], record["toolUseResult"] = text, {"stdout": text}
    block = "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records).encode()
    with path.open("wb") as file:
        for number in range(megabytes * 10**6 // len(block) + 1):
            file.write(re.sub(rb'"uuid":"\w{8}', b'"uuid":"%08x' % number, block))


def cpu_ratio(machine, path, name):
    commands = [ROOT / "bin/episodic", "extract", path, name], [sys.executable, "-c", LOOP, path]
    rounds = [[cost(command, machine.env).cpu_seconds for command in commands] for _ in range(7)]
    return statistics.median(ours / loop for ours, loop in rounds)


def join(files, path, megabytes):
    with path.open("wb") as joined:
        for file in files:
            if joined.tell() < megabytes * 10**6 and claude.recognises(next(lines.head(file), {})):
                joined.writelines(line.rstrip() + b"\n" for line in lines.read(file) if lines.decode(lines.ANY, line))


def measure_real(machine, scratch):
    if not (folder := real_sessions.folder()):
        yield NotMeasured("extract, real transcripts", real_sessions.MISSING)
        return
    files = sorted(folder.glob("sessions/*.jsonl"))
    largest = max(files, key=lambda file: file.stat().st_size)
    join(files, joined := scratch / "real.jsonl", 100)
    for name in ("meta", "list-bash"):
        label = f"extract {name}, real, {largest.stat().st_size / 1e6:.0f} MB, against json.loads"
        yield Figure(label, cpu_ratio(machine, largest, name), "x")
        label = f"extract {name}, real, joined to 100 MB, against json.loads"
        yield Figure(label, cpu_ratio(machine, joined, name), "x", at_most=0.6)


def measure(scratch):
    with machine_in(scratch) as machine:
        yield from measure_real(machine, scratch)
        path = scratch / "large.jsonl"
        write_transcript(path, 100)
        peaks = {}
        for name in ("meta", "list-bash"):
            command = [ROOT / "bin/episodic", "extract", path, name]
            ours, loop = median_seconds(
                lambda command=command: machine.call(*command),
                lambda: machine.call(sys.executable, "-c", LOOP, path),
                rounds=5,
            )
            peaks[name] = peak_mib(command, machine.env)
            yield Figure(f"extract {name}, 100 MB, against json.loads", ours / loop, "x", at_most=0.6)
            yield Figure(f"extract {name}, 100 MB, memory", peaks[name], "MiB", at_most=80)
        write_transcript(path, 1000)
        for name, small in peaks.items():
            peak = peak_mib([ROOT / "bin/episodic", "extract", path, name], machine.env)
            yield Figure(f"extract {name}, 1 GB, memory", peak, "MiB", at_most=small * 1.25)
