"""Three machines that save at once, through the command line, to a real Samba share. Every name is invented."""

import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import unquote

from tests.support.machine import ROOT
from tests.support.model import wait_until

PEOPLE = ("Mika Ito", "森川千夏", "ガルシア", "Dana Whitlock")
ZONES = ("Asia/Tokyo", "America/Los_Angeles", "Asia/Shanghai")
MOST_HUNG_SAVES = 30
_SAVE_MANY = """
import sys
from pathlib import Path
from bin import cli
for line in sys.stdin.read().splitlines():
    number, people = line.split(" ", 1)
    body = Path.home() / "agenda.txt"
    body.write_text(f"Agenda {number}.")
    try:
        code = cli.run(["minutes", "--title", "定例ミーティング", "--participants", people, "--from-file", str(body)])
    except SystemExit as stop:
        code = stop.code
    assert not code
"""


class Outcome(NamedTuple):
    episodes: int
    misplaced: int
    """Pairs of an episode and one of its pages, where the page does not list it exactly once."""
    paid_twice: int
    pages_rewritten: int
    """By further flushes, once each machine has flushed."""
    slowest_hung_save: float
    left_behind: int
    """Staged and temporary files."""


def _present(number):
    return PEOPLE[number % 4], PEOPLE[(number + 1) % 4]


def _answer(call):
    if not call.wants("people"):
        return {"overview": "They meet often."}
    number = int(re.search(r"Agenda (\d+)", call.text)[1])
    return {"people": [{"name": name, "context": "Spoke.", "company": "", "role": ""} for name in _present(number)]}


def _save(machine, number):
    started = time.monotonic()
    people = ",".join(_present(number))
    machine.run("minutes", "--title", "定例ミーティング", "--participants", people, input=f"Agenda {number}.")
    return time.monotonic() - started


def _save_many(machine, numbers):
    """Runs the same command for each in one process, since starting Python would take most of the time."""
    lines = "\n".join(f"{number} {','.join(_present(number))}" for number in numbers)
    machine.call(machine.env["EPISODIC_PYTHON"], "-Xutf8", "-c", _SAVE_MANY, input=lines, cwd=ROOT)


def _save_through_a_hang(machine, mount, numbers, least_seconds):
    first = len(numbers) // 3
    last = first + min(first, MOST_HUNG_SAVES)
    _save_many(machine, numbers[:first])
    mount.freeze()
    try:
        thaw_at = time.monotonic() + least_seconds
        slowest = max(_save(machine, number) for number in numbers[first:last])
        time.sleep(max(0, thaw_at - time.monotonic()))
    finally:
        mount.thaw()
    _save_many(machine, numbers[last:])
    return slowest


def _wiki(folder):
    return {file: (file.read_text("utf-8"), file.stat().st_mtime_ns) for file in folder.glob("wiki/**/*.md")}


def _misplaced(folder, files, when="At the end"):
    texts = {file.relative_to(folder).as_posix(): unquote(text) for file, (text, _) in _wiki(folder).items()}
    wrong = 0
    for file in files:
        number = int(re.search(r"Agenda (\d+)", file.read_text("utf-8"))[1])
        for shelf in ("minutes/", *(f"people/{name.replace(' ', '-')}" for name in _present(number))):
            if (times := sum(text.count(file.name) for path, text in texts.items() if shelf in path)) != 1:
                print(f"{when}, {file.name} is on {shelf} {times} times.", file=sys.stderr)
                wrong += 1
    return wrong


def _flush_each(machines):
    for machine in machines:
        time.sleep(1.1)  # for so long, a mount may show a folder as it was
        machine.run("flush")


def crowd(machines, share, model, count, least_hang_seconds):
    """The machines are on the share's mounts, in order. The first one's mount hangs for some of its saves."""
    model.answer = _answer
    (share.folder / "store.toml").write_text('format = 1\ntimezone = "Asia/Tokyo"\n')
    for machine, zone in zip(machines, ZONES, strict=True):
        machine.env["TZ"] = zone
        machine.use_model(model)
        machine.configure(daily_call_limit=0)
        machine.allow_worker()
    with ThreadPoolExecutor(3) as pool:
        hung = pool.submit(_save_through_a_hang, machines[0], share.mounts[0], range(0, count, 3), least_hang_seconds)
        list(pool.map(lambda n: _save_many(machines[n], range(n, count, 3)), (1, 2)))
    _flush_each(machines)
    misplaced = _misplaced(share.folder, files := list(share.folder.glob("raw/*/*/*.md")), "After one flush each")
    _flush_each(machines)  # only now does each know of the others' answers, and so of an overview that it owes
    settled = _wiki(share.folder)
    _flush_each(machines)
    rewritten = len(settled.items() ^ _wiki(share.folder).items())
    wait_until(lambda: not any(machine.processes() for machine in machines), 200)
    reads = Counter(re.search(r"Agenda (\d+)", call.text)[1] for call in model.calls if call.wants("people"))
    overviews = Counter(call.text for call in model.calls if not call.wants("people"))
    assert len(reads) == count
    left = [*share.folder.rglob(".episodic-tmp-*"), *(f for m in machines for f in m.staging.rglob("*__staged*"))]
    for file in left:
        print(f"{file} was left, with {file.stat().st_size} bytes.", file=sys.stderr)
    twice = sum(calls - 1 for calls in (*reads.values(), *overviews.values()))
    return Outcome(len(files), misplaced + _misplaced(share.folder, files), twice, rewritten, hung.result(), len(left))
