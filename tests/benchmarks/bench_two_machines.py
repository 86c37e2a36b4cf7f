"""The long form of the seeded state machine in tests/support/two_machines.py.

Two machines record, revise, go offline, sync, merge, split, pause and forget in random order, with a mock model or
none. After each history both are flushed; they must hold the same episodes and pages, every word that was not
forgotten, and in no byte a word that was. The first history that fails is printed, and ends the run.
"""

from tests.benchmarks.harness import Figure
from tests.support.model import Model
from tests.support.two_machines import TwoMachines, explore

RUNS = 25


def measure(scratch):
    model = Model()
    try:
        explore(model, runs=RUNS, steps=25)
    finally:
        model.close()
    yield Figure(
        "two-machine histories that converged with no forgotten word left", TwoMachines.converged, at_least=RUNS
    )
