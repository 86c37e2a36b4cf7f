"""Hooks against `python -c pass` in a clean venv, taking turns; and how a long session's prompt grows.

Hooks are timed both beside a running worker and when each must start one. In the second case the benchmark waits,
untimed, for that worker to leave. The session gets twenty revisions of one turn each, and every answer adds two
items of knowledge and an open thread.
"""

import json
import statistics
import subprocess
import time
import venv

from lib.places import ROOT
from tests.benchmarks.harness import Figure, machine_in
from tests.support.model import Model, wait_until
from tests.support.sessions import HOOKS, Session


def _seconds(command, payload, env):
    started = time.perf_counter()
    subprocess.run(command, input=payload, env=env, capture_output=True, check=True)
    return time.perf_counter() - started


def _hooks(scratch):
    venv.create(scratch / "clean", symlinks=True)
    with machine_in(scratch / "hooks") as machine:
        for case, rounds in (("beside a worker", 60), ("starting a worker", 15)):
            for event, script in HOOKS.items():
                payload, ours, python = json.dumps({"hook_event_name": event}).encode(), [], []
                for _ in range(rounds):
                    python.append(_seconds([scratch / "clean/bin/python", "-c", "pass"], b"", machine.env))
                    ours.append(_seconds([ROOT / "bin" / script], payload, machine.env))
                    wait_until(lambda: not machine.processes())
                ratio = statistics.median(ours) / statistics.median(python)
                yield Figure(f"{event} hook, {case}, over `python -c pass`", ratio, "×", at_most=0.6)
            machine.allow_worker()


def _revisions(scratch):
    model = Model()
    with machine_in(scratch / "revisions") as machine:
        machine.use_model(model)
        session = Session(machine)
        for step in range(20):
            lesson = f"Step {step} of the importer needs its own index, since the planner otherwise scans the table"
            model.answer = {
                "overview": "The nightly importer is being made faster, one step at a time. " * 3,
                "done": [f"Step {step} now takes {4711 + step} ms"],
                "open_threads": [f"Add an alert for step {step} of the importer"],
                "knowledge": [{"kind": "fact", "text": lesson}, {"kind": "gotcha", "text": f"{lesson} twice"}],
            }
            session.turn(f"Make step {step} of the importer faster.", "It now has an index. " * 20).record()
        sizes = [len(str(call.body["messages"])) for call in model.calls if call.wants("verdicts")]
        ((_, body),) = machine.episodes().values()
    model.close()
    yield Figure("Prompt of a session's 20th revision over its 2nd", sizes[19] / sizes[1], "×", at_most=1.5)
    yield Figure("Numbers from the first segment still in the report", int("4711 ms" in body), at_least=1)


def measure(scratch):
    yield from _hooks(scratch)
    yield from _revisions(scratch)
