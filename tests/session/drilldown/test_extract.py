import json

import pytest
from typer.testing import CliRunner

from bin import cli
from lib.places import ROOT
from session.drilldown import listings, running
from session.drilldown.commands import app
from tests.support.machine import DATA
from tests.support.sessions import import_past
from tests.support.transcripts import START, call, recorded, write_session


def extract(source, *arguments, code=0):
    result = CliRunner().invoke(app, [str(source), *arguments])
    assert result.exit_code == code, result.output or result.exception
    return result.stdout


def uuids(*arguments):
    return [record["uuid"] for record in json.loads(extract(*arguments, "--format", "json"))]


@pytest.fixture
def night(tmp_path):
    """From 23:58 to 00:03."""
    steps = "=1+1", call("Bash", "committed", command="git commit -m a\nls"), "> Done.", "Thanks", "> Bye."
    return write_session(tmp_path / "night.jsonl", *steps)


def test_lists_include_subagents_work():
    rows = json.loads(extract(recorded("1111"), "list-edits", "--format", "json"))
    assert [row["file_path"].rpartition("/")[2] for row in rows] == ["cart.py", "NOTES.md", "cart.py", "CALLERS.md"]
    assert list(rows[0]) == ["time", "tool", "file_path", "summary", "id"]
    assert extract(recorded("1111"), "list-reads", "--no-header").count(",Read,") == 3
    assert extract(recorded("17-04-22"), "list-tools", "--name", "Bash").count("command=") == 3


def test_decisions_keep_their_order_across_midnight_and_cells_stay_text(night):
    rows = [line.split(",", 1)[1] for line in extract(night, "list-decisions").splitlines()]
    assert rows == ["kind,detail", "user_prompt,'=1+1", "git_commit,git commit -m a ⏎ ls", "user_prompt,Thanks"]


def test_a_bare_time_means_the_sessions_own_day(machine, night):
    for start, end in [("23:59", "00:01"), ("2026-03-01 23:59:00", "2026-03-02T00:01:00")]:
        records = machine.json("extract", night, "range", "--from", start, "--to", end)
        assert [record["uuid"] for record in records] == ["r1", "r2", "r3"]


def test_messages_are_found_by_text_tool_and_id(night):
    assert uuids(night, "grep", "Done", "--context", "1") == ["r2", "r3", "r4"]
    assert uuids(night, "around", "m4", "--window", "1") == ["r3", "r4", "r5"]
    assert "committed" in extract(night, "tool", "Bash", "--with-result")
    assert "committed" not in extract(night, "tool", "Bash")


def test_the_script_exits_1_for_no_match_and_2_for_no_file(machine, night):
    machine.call(ROOT / "session/session-extract.py", night, "grep", "done", code=1)
    assert "check the path" in machine.call(ROOT / "session/session-extract.py", "no.jsonl", "meta", code=2).stderr


def test_an_episode_serves_without_transcript_or_store_and_omits_paused_turns(machine, night):
    import_past(machine, night)
    [(path, (about, _))] = machine.episodes("session").items()
    night.unlink()
    machine.unplug()
    assert json.loads(extract(about["id"], "meta", "--format", "json"))["user_messages"] == 2
    (machine.places.state / "pauses.json").write_text(json.dumps([[START, START + 1]]))
    assert extract(machine.store / path, "list-decisions", "--no-header").split(",")[1:] == ["user_prompt", "Thanks\n"]


def test_markdown_goes_beside_the_input_or_to_stdout(machine, night):
    machine.call(ROOT / "session/jsonl-to-markdown.py", night)
    piped = machine.call(ROOT / "session/jsonl-to-markdown.py", input=night.read_bytes()).stdout
    for text in (night.with_suffix(".md").read_text(), piped):
        assert text.startswith("# 会話履歴") and "## user — 2026-03-01 23:58:00" in text and "committed" not in text


@pytest.mark.parametrize("name", ["meta", *(f"list-{table}" for table in listings.COLUMNS)])
def test_the_plain_forms_print_the_same_without_typer(capsys, name):
    file = str(next(DATA.glob("recorded/claude/projects/*/1*.jsonl")))
    running.usual_extract([file, name])()
    printed = capsys.readouterr().out
    cli.build(["extract"])(["extract", file, name], standalone_mode=False)
    assert printed
    assert capsys.readouterr().out == printed
