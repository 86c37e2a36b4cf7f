from tests.support.two_machines import explore


def test_two_machines_converge_and_a_forgotten_word_is_nowhere(model):
    explore(model, runs=3, steps=12)
