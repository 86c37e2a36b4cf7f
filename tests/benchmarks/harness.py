"""What benchmarks share. Each `bench_*.py` beside this file has a `measure(scratch)` that yields Figures."""

import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple

from tests.support.machine import Machine, make_store


class Figure(NamedTuple):
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self):
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)


class NotMeasured(NamedTuple):
    """Yielded in a Figure's place, so that the table shows the gap."""

    name: str
    reason: str


@contextmanager
def machine_in(folder, store=None):
    machine = Machine(folder / "home", store or make_store(folder / "store"))
    try:
        yield machine
    finally:
        machine.shut_down()


def median_seconds(*actions, rounds=9):
    """The median wall time of each action. They take turns, so that a change in load falls on all alike."""
    times = [[] for _ in actions]
    for _ in range(rounds):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) for taken in times]


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mib: float


_METER = """import resource, subprocess, sys
subprocess.run(sys.argv[2:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
open(sys.argv[1], "w").write(f"{used.ru_utime + used.ru_stime} {used.ru_maxrss / 1024}")"""


def cost(command, env):
    """Of a command and the children that it waits for. A small parent starts it, since a child inherits its peak."""
    with tempfile.NamedTemporaryFile("r") as result:
        meter = [env["EPISODIC_PYTHON"], "-ISc", _METER, result.name]
        subprocess.run([*meter, *map(str, command)], env=env, cwd=env["HOME"], check=True)
        return Cost(*map(float, result.read().split()))


def peak_mib(command, env):
    return cost(command, env).peak_mib
