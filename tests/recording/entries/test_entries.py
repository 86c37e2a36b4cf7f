import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.errors import BadInput
from lib.formats import entry_types
from lib.privacy.gate import Gate
from lib.privacy.redaction import redact
from recording.entries import payloads, schemas, series
from recording.entries.appending import append
from tests.support.control import command

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.fixture
def memory(machine):
    with machine.memory() as memory:
        yield memory


def test_a_type_lives_its_whole_life_on_the_command_line(machine):
    (machine.home / "s.json").write_bytes(b'\xef\xbb\xbf{"required":\r\n["text"]}')
    machine.run("types", "create", "Proj/決定", "--schema", "s.json", "--summary-levels", "week、day")
    done = machine.run("append", "proj/決定", '{"text": "差分同期"}', "--tag", "who=a, b", "--at", "2026-04-01 09:00")
    ((path, (meta, _)),) = machine.episodes("entry").items()
    assert done.stdout == f"{machine.store / path}\n" and path.startswith("raw/entry/2026-04-01/090000_proj-決定-")
    assert (meta["type"], meta["title"], meta["tags"]) == ("proj/決定", "差分同期", ["who=a, b"])
    assert "'text' is a required property" in machine.run("append", "proj/決定", input="{}", code=2).stderr
    assert "Would remove 1 entry" in command("types", "truncate", "proj/決定")
    told = machine.json("types", "info", "proj/決定")
    assert (told["count"], told["first"], told["summary_levels"]) == (1, "2026-04-01T09:00:00+00:00", ["day", "week"])
    command("types", "truncate", "proj/決定", "--apply")
    command("types", "delete", "proj/決定", "--apply")
    assert (machine.json("types")[-1]["name"], machine.episodes()) == ("worklog", {})


def test_any_payload_comes_back_the_same(memory):
    @given(JSON)
    def check(value):
        entry = memory.episodes.get(append(memory, "worklog", payloads.dump(value)).id)
        assert (payloads.text_of(entry), payloads.value_of(entry)) == (payloads.dump(value), value)

    check()


def test_a_payload_keeps_its_spelling_and_its_words_are_readable_and_inert(memory):
    text = '{"n": 1.10, "big": 123456789012345678901234567890,\n "a": ["\\u68da\\nshelf", "```json\\n<b>"]}'
    entry = memory.episodes.get(append(memory, "worklog", "\ufeff" + text.replace("\n", "\r\n")).id)
    assert payloads.text_of(entry) == text
    assert "- a:\n  - 1: 棚 shelf\n  - 2: \\`\\`\\`json \\<b>\n" in entry.body


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ("", "empty"),
        ("fixed it", "not valid JSON"),
        ("[NaN]", "finite"),
        ("1e999", "finite"),
        ('{"a": 1, "a": 2}', "repeated"),
        ('"\\ud83d"', "broken character"),
        ("[" * 70 + "]" * 70, "nested"),
        ("[" * 100_000, "nested"),
        (f'"{"x" * 2**20}"', "larger"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_payload_is_refused_with_its_cause(memory, payload, cause):
    with pytest.raises(BadInput, match=cause):
        append(memory, "worklog", payload)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "../up"}, "cannot name"),
        ({"name": "two words"}, "cannot name"),
        ({"name": "Diary"}, "already"),
        ({"name": "all"}, "reserved"),
        ({"levels": ["year"]}, "not a level"),
        ({"levels": ["day"], "summary_levels": ["week"]}, "not among"),
        ({"retention_days": -1}, "Retention"),
        ({"schema": {"type": "thing"}}, "schema is wrong"),
        ({"schema": {"$ref": "#/$defs/missing"}}, "not in it"),
    ],
)
def test_a_bad_type_is_refused_with_its_cause(memory, options, cause):
    with pytest.raises(BadInput, match=cause):
        series.create(memory, **{"name": "mine"} | options)


def test_a_schema_follows_its_own_references_and_no_others(tmp_path):
    own = {"$defs": {"n": {"type": "number"}}, "items": {"$ref": "#/$defs/n"}}
    schemas.check(own)
    with pytest.raises(BadInput, match=r"at \$\[1\]"):
        schemas.validate(own, [1, "two"], "mine")
    (tmp_path / "other.json").write_text("{}")
    outside = {"$ref": (tmp_path / "other.json").as_uri()}
    for use in (schemas.check, lambda schema: schemas.validate(schema, 1, "mine")):
        with pytest.raises(BadInput, match="never fetched"):
            use(outside)


def test_a_pattern_is_enforced_and_cannot_run_for_long(monkeypatch):
    monkeypatch.setattr(schemas, "MAX_SECONDS", 0.3)
    words = {"pattern": r"^(\w+\s?)+$"}
    schemas.validate(words, "差分 sync", "mine")
    with pytest.raises(BadInput, match="does not match"):
        schemas.validate(words, "No!", "mine")
    with pytest.raises(BadInput, match="simpler `pattern`"):
        schemas.validate({"patternProperties": {words["pattern"]: {}}}, {"a" * 60 + "!": 1}, "mine")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"log": "started\nPASS=hunter2zz"}),
        json.dumps({"log": 'mysql -p"hunter2zz" shop'}),
        json.dumps({"log": "password: |\n  hunter2zz\n"}),
        json.dumps("パスワードはhunter2zzです"),
        json.dumps({"パスワード": "hunter2zz"}),
        json.dumps(["</private>", "\nPASS=hunter2zz"]),
        r'["postgres:\/\/app:hunter2zz@db\/shop"]',
        r'["\u003cprivate\u003ehunter2zz\u003c/private\u003e"]',
    ],
)
def test_no_escape_hides_a_secret_from_redaction_and_the_payload_is_kept(memory, text):
    entry = memory.episodes.get(append(memory, "worklog", text).id)
    assert "hunter2zz" not in entry.title + redact(entry.body) + str(payloads.redacted(payloads.value_of(entry)))
    assert "]\\]" not in redact(entry.body)
    assert payloads.text_of(entry) == text


def test_built_in_kinds_and_types_with_entries_are_protected(memory):
    append(memory, "worklog", "1")
    for change in (series.truncate, series.delete):
        with pytest.raises(BadInput, match="built-in"):
            change(memory, "diary", apply=True)
    with pytest.raises(BadInput, match="built-in"):
        append(memory, "diary", "1")
    with pytest.raises(BadInput, match="not empty"):
        series.delete(memory, "worklog", apply=True)


def test_entries_of_one_second_keep_their_order_and_are_found_by_tag(memory):
    for number in range(6):
        append(memory, "worklog", str(number), tags=[f"odd＝{number % 2}"])
    found = memory.episodes.find(labels={"type": "worklog", "tag": "odd=1"}, newest_first=False)
    assert [payloads.value_of(entry) for entry in found] == [1, 3, 5]
    with pytest.raises(BadInput, match="key=value"):
        append(memory, "worklog", "1", tags=["bare"])


def test_truncating_offline_empties_staging_and_the_catalog_and_leaves_a_tombstone(machine, memory):
    series.create(memory, "other")
    kept, published = append(memory, "other", "0"), append(memory, "worklog", "1")
    machine.unplug()
    staged = append(memory, "worklog", "2")
    assert staged.staged and series.truncate(memory, "worklog", apply=True) == 2
    assert [entry.id for entry in memory.episodes.find()] == [kept.id] and not staged.file.exists()
    assert Gate.load(memory).episodes == {published.id, staged.id}


def test_machines_agree_on_types_and_a_deletion_strands_no_entry(machine, memory, new_machine):
    made = series.create(memory, "runs", description="CI runs")
    other = new_machine("other")
    with other.memory() as theirs:
        assert series.create(theirs, "runs", description="CI runs") == made
        assert series.delete(memory, "runs", apply=False) == entry_types.get(memory, "runs")
        series.delete(memory, "runs", apply=True)
        assert "runs" not in entry_types.every(memory)
        append(theirs, "runs", "1")
    machine.flush()
    assert series.info(memory, "runs").count == 1


def test_retention_removes_only_what_has_outlived_it(machine, memory, monkeypatch):
    series.create(memory, "runs", retention_days=7)
    with pytest.raises(BadInput, match="7 days"):
        append(memory, "runs", "0", at="2001-01-01")
    append(memory, "runs", "1", at="yesterday")
    kept = {append(memory, "runs", "2").path, append(memory, "worklog", "3", at="2001-01-01").path}
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 6.5 * 86400)
    machine.flush()
    assert set(machine.episodes("entry")) == kept


def test_an_agent_neither_counts_nor_erases_private_entries(machine):
    (machine.store / "store.toml").write_text('private_kinds = ["entry"]\n')
    with machine.memory(agent=True) as memory:
        append(memory, "worklog", "1")
        assert series.info(memory, "worklog").count == 0
        with pytest.raises(BadInput, match="private"):
            series.truncate(memory, "worklog", apply=True)


def test_a_project_tag_files_the_entry_under_that_project(machine):
    with machine.memory() as memory:
        saved = append(memory, "worklog", '"Moved the sync"', tags=["project=stock", "by=dana"])
        [entry] = memory.episodes.find(project="stock")
    assert (entry.id, entry.items("tags")) == (saved.id, ["project=stock", "by=dana"])
