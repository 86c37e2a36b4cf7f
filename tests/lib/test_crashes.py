import random

import pytest

from tests.support.crashes import fault_rounds, kill_rounds


def test_killing_the_worker_at_random_moments_loses_and_doubles_nothing(machine):
    assert kill_rounds(machine, 15, random.Random(1)) == {}


@pytest.mark.parametrize(("side", "manner"), [("store", "silent"), ("local", "before")])
def test_an_io_error_at_each_step_of_publishing_loses_and_doubles_nothing(machine, side, manner):
    rounds, faults = fault_rounds(machine, side, manner, random.Random(1))
    assert faults == {} and rounds > 8
