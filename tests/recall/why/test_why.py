"""Invented sessions edit real repositories, and `why` traces the code back."""

import json
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.errors import BadInput
from lib.formats import layout, segments
from lib.store import saving
from recall import knowledge_text
from recall.search import engine
from recall.why import answers, lines, reasons, staleness
from serve.mcp import episode_tools, knowledge_tools, why_tool
from session import messages
from session.capture import snapshot
from tests.support.sessions import Session, git, import_past, make_repository
from wiki import knowledge

RETRY = "def charge(order):\n    for attempt in range(MAX_ATTEMPTS):\n        gateway.send(order, attempt)\n"
REFUND = "def refund(order):\n    ledger.reverse(order.total)\n"
REQUEST = "Payments fail now and then under load, please make them reliable"
REASON = "The gateway drops one call in fifty, so charge tries MAX_ATTEMPTS times because a retry is safe there."


class Shop:
    def __init__(self, machine, folder):
        self.machine, self.folder = machine, make_repository(folder, "git@example.com:acme/shop.git")

    def put(self, text, path="src/pay.py"):
        (self.folder / path).parent.mkdir(exist_ok=True)
        (self.folder / path).write_text(text, "utf-8")

    def commit(self, subject="by hand"):
        git(self.folder, "add", "-A")
        git(self.folder, "commit", "-m", subject)
        return subprocess.check_output(["git", "-C", self.folder, "rev-parse", "HEAD"], text=True).strip()

    def session(self, *tools, cwd=None, ago=7200):
        session = Session(self.machine, cwd or self.folder, time.time() - ago).turn(REQUEST, REASON, tools)
        import_past(self.machine, session.file)
        return session.id

    def write(self, text, path="src/pay.py", cwd=None, **options):
        return self.session(
            ("Write", {"file_path": f"{cwd or self.folder}/{path}", "content": text}), cwd=cwd, **options
        )

    def edit(self, old, new, *result, **options):
        change = {"file_path": f"{self.folder}/src/pay.py", "old_string": old, "new_string": new}
        return self.session(("Edit", change, *result), **options)

    def why(self, target):
        with self.machine.memory() as memory:
            return [answers.as_json(memory, one) for one in answers.why(memory, target, str(self.folder), 10)]

    def sessions(self, target):
        return [one["session_id"] for one in self.why(target)]

    def item(self, session, text):
        with self.machine.memory() as memory:
            episode = memory.resolve(session)
        return knowledge.Item(id="a", project=episode.project, kind="fix", text=text, sources=[episode.id], updated=0)

    def is_stale(self, item):
        with self.machine.memory() as memory:
            return staleness.NOTE in knowledge_text.item_line(memory, item)


@pytest.fixture
def shop(machine, tmp_path):
    return Shop(machine, tmp_path / "shop")


def test_a_line_committed_by_hand_has_its_request_reason_and_place(shop, machine):
    session = shop.write(RETRY)
    shop.put(RETRY)
    commit = shop.commit()
    for transcript in machine.home.glob(".claude/projects/*/*.jsonl"):
        transcript.unlink()
    before = {file: file.stat().st_mtime_ns for file in shop.folder.rglob("*")}
    (found,) = machine.json("why", "pay.py:2", cwd=shop.folder / "src")
    assert list(found) == ["id", "session_id", "title", "date", "offset", "request", "reason", "commits"]
    assert found["session_id"] == session
    assert found["request"] == REQUEST
    assert found["reason"] == REASON
    assert found["commits"] == [commit]
    assert {file: file.stat().st_mtime_ns for file in shop.folder.rglob("*")} == before
    with machine.memory() as memory:
        events = snapshot.load(memory.episodes.snapshot(memory.resolve(session))).events()
        assert dict(messages.numbered(events))[found["offset"]].name == "Write"
        assert REASON in why_tool.why(memory, commit[:8], str(shop.folder))


def test_lines_keep_their_sessions_through_a_squash_and_a_rename(shop):
    first, second = shop.write(RETRY), shop.edit("", REFUND, ago=3600)
    shop.put(RETRY)
    shop.commit()
    shop.put(RETRY + REFUND)
    assert shop.sessions("src/pay.py:5") == [second]
    shop.commit()
    git(shop.folder, "reset", "--soft", "HEAD~2")
    assert shop.sessions(shop.commit("squashed")) == [first, second]
    git(shop.folder, "mv", "src/pay.py", "src/支払 い.py")
    shop.commit()
    assert shop.sessions("src/支払 い.py：４-５") == [second]
    assert shop.sessions("src/支払 い.py") == [first, second]


def test_a_line_typed_by_hand_has_no_session(shop):
    shop.write(RETRY)
    shop.put(RETRY)
    shop.commit()
    shop.put(RETRY + REFUND)
    assert shop.why(shop.commit()) == []
    assert shop.why("src/pay.py:4-5") == []


def test_a_touch_up_names_the_session_as_revised_but_its_line_has_none(shop, machine):
    shop.write(RETRY, ago=600)
    shop.put(RETRY)
    shop.commit()
    shop.put(RETRY.replace("order, attempt", "order"))
    commit = shop.commit()
    assert shop.why("src/pay.py:3") == []
    with machine.memory() as memory:
        assert "the commit revises these lines" in why_tool.why(memory, commit, str(shop.folder))


def test_a_session_that_rewrites_a_whole_file_gets_only_its_own_lines(shop):
    first, second = shop.write(RETRY), shop.write(RETRY + REFUND, ago=3600)
    shop.put(RETRY + REFUND)
    assert shop.sessions("src/pay.py:2") == [first]
    assert shop.sessions("src/pay.py:5") == [second]


def test_the_middle_of_a_large_file_is_traced(shop):
    text = "".join(f"PRICE_OF_ITEM_{n} = {n * 7}\n" for n in range(800))
    session = shop.write(text)
    shop.put(text)
    assert shop.sessions("src/pay.py:400") == [session]


def test_a_failed_edit_does_not_count(shop):
    shop.edit("pass", RETRY, "String to replace not found", True)
    shop.put(RETRY)
    assert shop.why("src/pay.py") == []


def test_a_rewound_edit_does_not_count(shop, machine):
    session = Session(machine, shop.folder).turn("Look at the payments")
    session.turn(REQUEST, REASON, [("Write", {"file_path": f"{shop.folder}/src/pay.py", "content": RETRY})])
    session.turn("Leave the payments alone")
    records = [json.loads(line) for line in session.file.read_text().splitlines()]
    for number, record in enumerate(records):
        record["parentUuid"] = records[1 if number == 6 else number - 1]["uuid"] if number else None
    session.file.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    import_past(machine, session.file)
    shop.put(RETRY)
    assert shop.why("src/pay.py") == []


def test_another_machines_folder_counts_and_another_project_does_not(shop, tmp_path):
    shop.write(RETRY, cwd=make_repository(tmp_path / "blog", "git@example.com:acme/blog.git"))
    shop.write(RETRY, "docs/src/pay.py")
    shop.write(REFUND, cwd="/Users/someone/other")
    shop.put(RETRY)
    shop.put(RETRY, "docs/readme.txt")
    (shop.folder / "docs/src").mkdir()
    shop.put(RETRY, "docs/src/pay.py")
    assert shop.why("src/pay.py") == []
    session = shop.write(RETRY, cwd="/Users/someone/work/checkout")
    assert shop.sessions("src/pay.py") == [session]


def test_a_codex_patch_with_a_relative_path_is_traced(shop, machine, tmp_path):
    patch = (
        "*** Begin Patch\n*** Add File: src/pay.py\n" + "".join(f"+{x}\n" for x in RETRY.splitlines()) + "*** End Patch"
    )
    session = "019a0000-0000-7000-8000-000000000001"
    records = [
        ("session_meta", {"id": session, "cwd": str(shop.folder)}),
        ("event_msg", {"type": "user_message", "message": REQUEST}),
        ("response_item", {"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": patch}),
        ("response_item", {"type": "custom_tool_call_output", "call_id": "c", "output": "Success."}),
    ]
    file = tmp_path / f"rollout-2020-01-01T00-00-00-{session}.jsonl"
    stamped = ({"timestamp": "2020-01-01T00:00:00Z", "type": kind, "payload": payload} for kind, payload in records)
    file.write_text("".join(json.dumps(record) + "\n" for record in stamped))
    import_past(machine, file)
    shop.put(RETRY)
    assert [one["id"] for one in shop.why(shop.commit())] == [layout.session_id("codex", session)]


def test_a_file_written_by_the_shell_and_renamed_before_its_commit_is_traced(shop):
    text = RETRY + REFUND
    session = shop.session(("Bash", {"command": f"cat > draft.py <<'EOF'\n{text}EOF"}))
    shop.put(text)
    assert shop.sessions("src/pay.py:2") == [session]


def test_a_commit_without_edits_is_found_by_its_subject(shop):
    session = shop.session(("Bash", {"command": "make prices && git commit -qam 'Regenerate prices'"}), ago=20)
    shop.put(RETRY)
    assert shop.sessions(shop.commit("Regenerate prices")) == [session]


def test_a_forgotten_session_is_not_named(shop, machine):
    session = shop.write(RETRY)
    shop.put(RETRY)
    assert shop.sessions("src/pay.py") == [session]
    machine.run("forget", session, "--apply")
    assert shop.why("src/pay.py") == []


@pytest.mark.parametrize("target", ["", "src", "src/pay.py:0", "src/pay.py:9", "src/pay.py:3-2", "nope", "--all"])
def test_a_bad_target_is_refused(shop, target):
    shop.put(RETRY)
    with pytest.raises(BadInput):
        shop.why(target)


def test_an_item_says_when_its_code_is_gone_but_not_when_it_has_moved(shop):
    item = shop.item(shop.write(RETRY), "Payments are tried MAX_ATTEMPTS times.")
    shop.put(RETRY)
    shop.commit()
    assert not shop.is_stale(item)
    git(shop.folder, "mv", "src/pay.py", "src/billing.py")
    assert not shop.is_stale(item)
    shop.put(REFUND, "src/billing.py")
    assert shop.is_stale(item)


def test_a_decision_is_named_and_every_view_says_when_its_code_is_gone(shop, machine):
    session = shop.write(RETRY)
    with machine.memory() as memory:
        episode = memory.resolve(session)
        decisions = (segments.Decision("Try a payment MAX_ATTEMPTS times.", "The gateway drops calls."),)
        summary = segments.Summary(title="Retry", overview="", decisions=decisions)
        part = segments.Segment(start=episode.start, end=episode.end, turns=("a",), events=1, summary=summary)
        saving.save_fact(memory, episode.id, "one", {episode.id: ""}, part)
        saving.save_episode(memory, episode.path, episode.meta | {"segments": ["one"]}, episode.body)
        shop.put(RETRY)
        assert "Decision: Try a payment MAX_ATTEMPTS" in why_tool.why(memory, "src/pay.py:2", str(shop.folder))
        assert staleness.NOTE not in knowledge_tools.project_knowledge(memory, "shop")
        shop.put(REFUND)
        (hit,) = engine.search(memory, "payment", engine.Filters(scope=["knowledge"]), 5)
        assert staleness.NOTE in hit.status
        assert staleness.NOTE in knowledge_tools.project_knowledge(memory, "shop")
        assert staleness.NOTE in episode_tools.get_episode(memory, hit.id)
        assert staleness.NOTE in episode_tools.search_memory(memory, "payment", scope="knowledge")


def test_code_on_an_unmerged_branch_is_not_gone(shop):
    git(shop.folder, "branch", "release")
    item = shop.item(shop.write(RETRY), "pay.py retries.")
    shop.put(RETRY)
    shop.commit()
    git(shop.folder, "checkout", "release")
    assert not shop.is_stale(item)


@given(st.lists(st.sampled_from("ab_ (){}'=,支")).map("".join))
def test_a_formatter_does_not_change_a_lines_hash(line):
    assert lines.keys(f"\t {line.replace(chr(39), chr(34))};\r\n") == [key for key in [lines.key(line)] if key]


@pytest.mark.parametrize("heading", ["## Why", "## **Why:**", "### 2. Why："])
def test_a_heading_leads_into_its_list_in_a_reason(heading):
    assert list(reasons._passages(f"{heading}\n- It is slow\n- It leaks")) == ["Why: It is slow; It leaks"]
