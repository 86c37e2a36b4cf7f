import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from lib.errors import BadInput
from lib.model.call import OWN_CALL_MARK
from session import readers
from session.capture import importing, snapshot, turns
from session.events import Prompt, ToolCall, ToolResult
from session.readers.lines import objects
from tests.support.machine import DATA, SHARED
from tests.support.transcripts import OPEN, call, events_of, recorded, turns_of, write_session

PUBLIC = SHARED / "data/public-transcripts"


def prompts(path, session=""):
    return [event.text for event in events_of(path, Prompt, session)]


def tools(path, session=""):
    calls = events_of(path, ToolCall, session)
    return [(event.name, event.input.get("command") or event.input.get("file_path")) for event in calls]


def test_the_persons_words_are_told_from_the_clients():
    assert prompts(recorded("1111"))[1:] == ["なぜ四捨五入にしたのですか？", "What is left to do?"]
    assert prompts(recorded("4444"))[2:5] == ["Also mention rounding.", "Write a long essay.", "!git log --oneline"]
    assert [len(turns_of(recorded(part))) for part in ("4444", "0b73c", "17-09-23")] == [6, 0, 0]


@pytest.mark.parametrize("fork", ["2222", "17-04-25"])
def test_a_fork_leaves_out_its_parents_turns(fork):
    assert prompts(recorded(fork)) == ["Try a Decimal version."]


@pytest.mark.parametrize("rollout", ["17-04-22", "17-06-51", "17-08-56"])
def test_codex_work_is_read_once_however_it_was_called(rollout):
    assert [name for name, _ in tools(recorded(rollout))][:4] == ["Bash", "Bash", "Edit", "Write"]
    assert [result.failed for result in events_of(recorded(rollout), ToolResult)][:4] == [False, True, False, False]


def test_answers_and_rejections_are_the_persons_words(tmp_path):
    answer = 'User has answered your questions: "Which?"="SQLite". You can now continue.'
    path = write_session(tmp_path / "s.jsonl", "Choose.", call("AskUserQuestion", answer), call("Bash", "REFUSED"))
    refusal = '"The user doesn\'t want to proceed. The user said:\\nUse make.", "is_error": true'
    path.write_text(path.read_text().replace('"REFUSED"', refusal))
    assert prompts(path) == ["Choose.", "SQLite", "Use make."]
    assert len(turns_of(path)) == 1


def test_our_own_calls_yield_nothing(tmp_path):
    assert turns_of(write_session(tmp_path / "s.jsonl", f"{OWN_CALL_MARK}\nSummarize.", "> {}")) == []


def test_discovery_follows_the_clients_variables_and_skips_subagents(monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(DATA / "recorded/claude"))
    monkeypatch.setenv("CODEX_HOME", str(DATA / "recorded/codex"))
    found = list(readers.discover(readers.AGENTS))
    assert [one.agent for one in found] == ["claude"] * 6 + ["codex"] * 5
    assert found == list(readers.under(DATA / "recorded"))


def test_a_subagent_beside_its_session_belongs_to_the_one_that_it_names(tmp_path):
    parent = write_session(tmp_path / "s.jsonl", "Look around", call("Task", "found it"), "> Done")
    for name, session in (("a1", "invented"), ("b2", "another")):
        file = write_session(tmp_path / f"agent-{name}.jsonl", "Search", call("Bash", command=f"ls {name}"))
        file.write_text(
            file.read_text().replace('"invented"', f'"{session}"').replace('"uuid": "r', f'"uuid": "{name}')
        )
    assert [found.path for found in readers.under(tmp_path)] == [parent]
    assert prompts(parent) == ["Look around"] and [one for one in tools(parent) if "Bash" in one] == [("Bash", "ls a1")]


def test_a_codex_subagent_belongs_to_its_parent(tmp_path):
    parent = tmp_path / recorded("17-04-25").name
    parent.write_bytes(recorded("17-04-25").read_bytes())
    before, session = readers.find(parent).stamp, readers.open_transcript(parent).session
    source = json.dumps({"subagent": {"thread_spawn": {"parent_thread_id": session}}})
    child = recorded("17-08-56").read_text().replace('"source":"exec"', f'"source":{source}', 1)
    (tmp_path / f"{recorded('17-08-56').name}.zst").write_bytes(zstandard.compress(child.encode()))
    assert [one.path for one in readers.under(tmp_path)] == [parent]
    assert readers.find(parent).stamp != before
    assert prompts(parent) == ["Try a Decimal version."]
    assert ("Bash", "cat cart.py") in tools(parent)


@pytest.mark.parametrize("part", ["2222", "4444", "17-04-22", "17-06-51"])
@given(st.data())
def test_a_growing_file_only_adds_events(tmp_path, part, data):
    whole, path = recorded(part).read_bytes(), tmp_path / recorded(part).name
    start = whole.index(b"\n", whole.rindex(b"requestSessionId") if part == "2222" else 0)
    path.write_bytes(whole[: data.draw(st.integers(start, len(whole)))])
    early = events_of(path)
    assert early == events_of(recorded(part))[: len(early)]


JUNK = st.binary() | st.sampled_from([b"[" * 100_000, b"null", b'{"type":"user","message":7}', b'{"payload":[]}'])


@pytest.mark.parametrize("part", ["4444", "17-04-22"])
@given(junk=JUNK, at=st.integers(0, 40))
def test_junk_a_bom_and_crlf_change_nothing(tmp_path, part, junk, at):
    lines, path = recorded(part).read_bytes().splitlines(), tmp_path / recorded(part).name
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines[:at], junk, *lines[at:]]))
    assert events_of(path) == events_of(recorded(part))


@pytest.mark.parametrize("part", ["4444", "17-04-22"])
@given(lost=st.sets(st.integers(1, 60)))
def test_a_lost_line_break_loses_no_record(tmp_path, part, lost):
    lines, path = recorded(part).read_bytes().splitlines(), tmp_path / recorded(part).name
    path.write_bytes(b"".join(line + b"\n" * (number not in lost) for number, line in enumerate(lines)))
    assert events_of(path) == events_of(recorded(part))


def test_the_clients_second_copy_of_a_long_result_changes_nothing(tmp_path):
    records = [json.loads(line) for line in recorded("4444").read_bytes().splitlines()]
    results = [record for record in records if "toolUseResult" in record]
    for record in results:
        record["toolUseResult"] = {"stdout": 'a,"sourceToolAssistantUUID":' * 200}
    results[0]["toolUseResult"]["sourceToolAssistantUUID"] = "nested"
    path = tmp_path / recorded("4444").name
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    assert len(results) > 1
    assert events_of(path) == events_of(recorded("4444"))


@pytest.mark.parametrize("part", ["4444", "17-04-22"])
@given(at=st.integers(0, 60), cut=st.integers(1, 30))
def test_a_record_that_follows_half_a_line_is_read(tmp_path, part, at, cut):
    lines, path = recorded(part).read_bytes().splitlines(keepends=True), tmp_path / recorded(part).name
    lines.insert(at % len(lines), b'{"type":"note","text":"' + '途中で止まった {\\"a\\"} was here'.encode()[:cut])
    path.write_bytes(b"".join(lines))
    assert events_of(path) == events_of(recorded(part))


@pytest.mark.parametrize("part", ["4444", "17-04-22"])
def test_damaged_and_unknown_records_are_counted_once_and_bookkeeping_is_not(machine, part):
    path = machine.home / recorded(part).name
    bookkeeping = b'{"type":"file-history-delta","trackingPath":"a.py"}\n' * (part == "4444")
    odd = b'{"type":"hologram","payload":{}}\n\r\n{"torn'
    path.write_bytes(b"\xef\xbb\xbf" + recorded(part).read_bytes() + bookkeeping + odd)
    with machine.memory() as memory:
        assert importing.import_transcripts(memory, [path]).unknown == [2]


@pytest.mark.parametrize("space", [b"", b" ", b"  ", b"\t"])
@pytest.mark.parametrize("before", [b'{"a":', b'{"a":[', b'{"a":[1,'])
def test_an_object_inside_a_damaged_record_is_no_record(before, space):
    assert list(objects([before + space + b'{"type":"user"}'])) == [{}]


def test_a_bad_byte_or_half_an_emoji_costs_one_character(tmp_path):
    path = write_session(tmp_path / "s.jsonl", "half \ud83d BAD", call("Bash", "out \ud83d BAD"))
    path.write_bytes(path.read_bytes().replace(b"BAD", b"\xff"))
    assert [event.text for event in events_of(path, Prompt | ToolResult)] == ["half � �", "out � �"]


def test_an_overlong_line_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr("session.readers.lines.LONGEST_LINE", 1000)
    assert prompts(write_session(tmp_path / "s.jsonl", "one", "x" * 5000, "two")) == ["one", "two"]


def test_another_file_is_refused_by_name():
    with pytest.raises(BadInput, match="not a transcript"):
        readers.open_transcript(DATA / "recorded/README.md")


@pytest.mark.skipif(not PUBLIC.exists(), reason="the public transcripts are not here")
def test_public_transcripts_read_and_survive_a_snapshot():
    counts = {}
    for found in readers.under(PUBLIC):
        read = list(turns.read(transcript := readers.read(found), OPEN))
        assert list(turns.read(snapshot.load(snapshot.dump(transcript, read)), OPEN)) == read
        assert not [text for text in prompts(found.path) if text.startswith(("<", "# AGENTS", "[Request", "Caveat"))]
        assert len(transcript.unknown) <= 1  # one file opens with its publisher's comment
        counts[found.path.stem] = len(read)
    assert len(counts) == 25
    assert [name for name, count in counts.items() if not count] == ["medium-conversation"]
    assert [counts[n] for n in ("codex-0.135.0-fork", "copilot-1.0.78-subagent", "vscode-chat-export")] == [3, 1, 8]
