from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from lib.model import tokens
from session.summary import condense

turns = st.lists(st.tuples(st.integers(1, 9000), st.sampled_from("a語"), st.integers(0, 30)), min_size=1, max_size=300)


@given(turns, st.integers(200, 5000))
def test_every_turn_is_in_exactly_one_of_a_bounded_number_of_calls_that_fit(shapes, budget):
    pieces = [
        condense.Piece(str(n), 1, day * 86400, day * 86400, letter * size, letter * (size // 2 + 1))
        for n, (size, letter, day) in enumerate(shapes)
    ]
    groups = condense.plan(pieces, budget, UTC)
    assert len(groups) <= condense.MAX_CALLS
    assert all(sum(tokens(piece.text) for piece in group if piece.text) <= budget for group in groups)
    planned = [piece for group in groups for piece in group]
    assert [piece.turn for piece in planned] == [piece.turn for piece in pieces]
    assert all(new.shortened or new.text == old.text for new, old in zip(planned, pieces, strict=True))
