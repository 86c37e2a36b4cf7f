"""Which of an entry's lines a short day shows. The entry is invented."""

from types import SimpleNamespace

import pytest

from recall.timeline import brevity


@pytest.mark.parametrize("resumed", [False, True])
def test_a_digests_only_line_is_the_outcome_and_not_the_request(resumed):
    entry = SimpleNamespace(overview="Carts expire.", done=["What do you suggest? → Carts expire."], resumed=resumed)
    assert brevity.steps(entry, 1) == ["Carts expire."]
    assert brevity.steps(entry, 3) == entry.done
