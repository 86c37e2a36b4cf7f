from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from lib.model import tokens
from session import condense
from session.events import ToolCall, ToolResult, Turn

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


def read_by_the_model(command, output):
    call = ToolCall(id="1", at=1, call="c", name="Bash", input={"command": command})
    return condense.piece(Turn("t", [call, ToolResult(id="2", at=2, call="c", text=output)]), 0, UTC).text


def test_the_model_reads_a_commands_result_but_not_its_whole_output_or_a_file_that_it_shows():
    text = read_by_the_model("make bench | tail -500", "warming up\n" * 499 + "p95 61 ms, 3 queries\n")
    assert "p95 61 ms, 3 queries" in text and text.count("warming up") == 1
    assert "Lindenweg" not in read_by_the_model("cd notes && cat address.txt", "Lindenweg 4\n")
