import pytest
import zstandard

from session import readers
from session.capture import snapshot, turns
from session.events import Prompt, ToolResult
from tests.support.transcripts import OPEN, START, call, events_of, recorded, turns_of, write_session

DIARY = "I quarrelled with my sister today"
SKILL = "<command-name>/episodic:episodic-recording</command-name><command-args>{}</command-args>"
HEREDOC = call("Bash", "raw/diary/quarrelled.md", command=f"\"/my plugins/bin/episodic\" diary <<'END'\n{DIARY}\nEND")
KEY = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    "steps",
    [
        [SKILL.format(f"diary {DIARY}"), HEREDOC, "> Saved how you quarrelled."],
        [SKILL.format("diary"), "> Go on.", DIARY, "> And your mood?", "quarrelled out", HEREDOC, "> Saved."],
        [f"Dear diary: {DIARY}", "> You quarrelled? Shall I save it?", "Yes", HEREDOC],
        [
            f"$episodic-recording {DIARY}",
            call("Write", file_path="/tmp/d", content=DIARY),
            "> Save?",
            call("Bash", command="cat /tmp/d | episodic diary"),
        ],
        ["What happened?", call("mcp__plugin_episodic_memory__search", DIARY), "> You quarrelled."],
        ["Look it up", call("Bash", DIARY, command="cd x && episodic search quarrelled"), "> You quarrelled."],
    ],
)
def test_what_we_were_given_or_returned_is_in_no_turn(tmp_path, steps):
    work = ["Fix the cart.", call("Bash", "3 passed", command="pytest"), "> Fixed."]
    read = turns_of(write_session(tmp_path / "s.jsonl", *work, *steps, "Why round?", "> Tax law."))
    assert "quarrelled" not in repr(read)
    assert all(text in repr(read) for text in ("Fix the cart.", "pytest", "3 passed", "Why round?", "Tax law."))


def test_a_diary_that_is_not_yet_saved_is_already_left_out(tmp_path):
    path = write_session(tmp_path / "s.jsonl", SKILL.format("diary"), "> Go on.", DIARY, "> And your mood?")
    assert "quarrelled" not in repr(turns_of(path))


def test_mentioning_us_is_ordinary_work(tmp_path):
    command = 'git commit -m "Use episodic diary less"'
    assert command in repr(turns_of(write_session(tmp_path / "s.jsonl", "Commit.", call("Bash", command=command))))


def test_secrets_go_before_clipping_and_private_words_wherever_repeated(tmp_path):
    output = "x " * 1328 + KEY + " y" * 9000
    steps = "Ask <private>Dr Tanaka</private>", call("mcp__a__b", output, to="Dr Tanaka", password="hunter2-Xy9")
    path = write_session(tmp_path / "s.jsonl", *steps)
    assert not [text for text in ("ghp_", "Tanaka", "hunter2") if text in repr(turns_of(path))]
    assert len(events_of(path, ToolResult)[0].text) < turns.TOOL_TEXT + 50


def test_colours_go_from_a_tools_output_and_hide_no_secret(tmp_path):
    output = f"\x1b[32mok\x1b[0m{KEY} \x1b[1m{KEY[:6]}\x1b[0m{KEY[6:]}"
    path = write_session(tmp_path / "s.jsonl", "Run it", call("Bash", output, command="make"))
    assert events_of(path, ToolResult)[0].text == "ok[REDACTED] [REDACTED]"


def test_a_pause_drops_a_whole_turn_and_the_next_keeps_its_place(tmp_path):
    path = write_session(tmp_path / "s.jsonl", "one", "> 1", "two", "> 2")
    [turn] = turns_of(path, OPEN._replace(closed=((START + 59, START + 61),)))
    assert (turn.id, turn.events[0].at, turn.events[0].cwd) == ("r2", START + 120, "/src/shop")


def test_background_work_goes_with_the_turn_that_began_it(tmp_path):
    notice = "<task-notification><tool-use-id>call1</tool-use-id><result>hush</result></task-notification>"
    steps = "Audit.", call("Agent"), "> Running.", "Next.", "> Done.", notice, "> It found hush.", "Last."
    read = turns_of(write_session(tmp_path / "s.jsonl", *steps), OPEN._replace(turns=frozenset({"r0"})))
    assert [event.text for turn in read for event in turn.events[1:]] == ["Next.", "Done.", "Last."]


@pytest.mark.parametrize("part", ["1111", "3333", "4444", "17-04-22"])
def test_a_snapshot_gives_back_the_same_turns_and_bytes(part):
    transcript, read = readers.open_transcript(recorded(part)), turns_of(recorded(part))
    data = snapshot.dump(transcript, read)
    loaded = snapshot.load(data)
    assert (loaded.agent, loaded.session) == (transcript.agent, transcript.session)
    assert list(loaded.events()) == [event for turn in read for event in turn.events]
    assert snapshot.dump(loaded, turns.read(loaded, OPEN)) == data


def test_a_compressed_file_is_read_across_frames_and_up_to_any_damage(tmp_path):
    lines = write_session(tmp_path / "s.jsonl", "one", "> 1", "two").read_bytes().splitlines(keepends=True)
    one, reply, two = map(zstandard.compress, lines)
    for end, expected in ((two, ["one", "two"]), (two[:-9], ["one"]), (two[:4] + b"\xff" * 50, ["one"])):
        assert [e.text for e in snapshot.load(one + reply + end).events() if isinstance(e, Prompt)] == expected


def test_a_predecessors_snapshot_is_redacted_on_reading(tmp_path):
    data = zstandard.compress(write_session(tmp_path / "s.jsonl", f"Use {KEY}").read_bytes())
    [prompt] = [event for event in snapshot.load(data).events() if isinstance(event, Prompt)]
    assert prompt.text.startswith("Use ") and KEY not in prompt.text
