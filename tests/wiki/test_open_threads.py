import json

import pytest

from lib.errors import BadInput
from lib.placeholders import is_placeholder, is_unnamed_speaker
from recall.search import engine, still_open
from serve.mcp.knowledge_tools import search_knowledge
from tests.support.control import command, forget
from tests.support.lessons import lesson, save_session, teach
from tests.support.traces import holders
from wiki import knowledge
from wiki.knowledge import editing, item_id

REFUND, PORT, RIGHT_PORT = "Refund the 14 customers.", "The shop listens on 8080.", "The shop listens on quokka:9090."
SAID = {"open_threads": [REFUND], "knowledge": [lesson(PORT, topic="run")]}


def statuses(machine):
    with machine.memory() as memory:
        return {item.text: "stale" if item.stale else item.status for item in knowledge.items(memory, "shop")}


def test_a_thread_goes_stale_after_thirty_days_of_work_on_its_own_project(machine):
    with machine.memory() as memory:
        save_session(memory, "first", 0, SAID)
        for day in range(1, 30):
            save_session(memory, f"day {day}", 3 * day, {})
        save_session(memory, "the same day again", 3, {})
        save_session(memory, "elsewhere", 100, {}, project="blog")
    assert statuses(machine)[REFUND] == "active"
    teach(machine, "thirtieth", 101, {})
    assert statuses(machine) == {REFUND: "stale", PORT: "active"}
    assert f"## Stale threads\n- {REFUND}" in command("knowledge", "shop")
    assert REFUND not in command("standup")
    command("knowledge", "--restore", item_id("thread", REFUND))
    assert statuses(machine)[REFUND] == "active"


def test_what_is_still_open_is_answered_with_the_open_threads(machine):
    teach(machine, "a", 0, SAID)
    teach(machine, "b", 1, {"open_threads": ["Fix the feed.", "None", "特になし"]}, project="blog")
    with machine.memory() as memory:

        def listed(question):
            return [hit.snippet for hit in still_open.hits(memory, question, engine.Filters(), 10)]

        for question in (
            "What is still open?",
            "open threads",
            "what's left to do",
            "未解決の課題は？",
            "还有什么没完成？",
        ):
            assert listed(question) == ["Fix the feed.", REFUND], question
        for question in ("What’s still open in shop?", "shopで残っているタスクは何ですか", "shop 还有哪些待办事项"):
            assert listed(question) == [REFUND]
        for question in ("too many open files", "what port is open", "unresolved import", "open", "未解決の参照"):
            assert listed(question) == []
        assert [hit.snippet for hit in engine.search(memory, "还有什么没完成？")] == ["Fix the feed.", REFUND]
        assert f"[shop, thread] {REFUND}" in search_knowledge(memory, "What is still open?", "shop")


def test_the_user_resolves_a_thread_and_nothing_else(machine):
    teach(machine, "a", 0, SAID)
    command("knowledge", "--resolve", item_id("thread", REFUND))
    assert command("knowledge", "--open") == "Nothing is open.\n"
    command("knowledge", "--restore", item_id("thread", REFUND))
    assert REFUND in command("knowledge", "--open")
    with machine.memory() as memory, pytest.raises(BadInput, match="only a thread"):
        editing.override(memory, knowledge.find(memory, item_id("fact", PORT)), "resolve")


def test_a_correction_outlasts_repeats_reaches_other_machines_and_can_be_forgotten(machine, new_machine):
    teach(machine, "a", 0, SAID)
    corrected = command("knowledge", "--correct", item_id("fact", PORT), "--text", RIGHT_PORT, "--format", "json")
    teach(machine, "repeats the mistake", 5000, SAID)
    machine.flush()
    assert RIGHT_PORT in (machine.store / "wiki/knowledge/projects/shop.md").read_text()
    laptop = new_machine("laptop")
    laptop.flush()
    assert statuses(laptop) == {PORT: "retired", RIGHT_PORT: "active", REFUND: "active"}
    forget(machine, json.loads(corrected)[0]["sources"][0])
    machine.flush()
    assert statuses(machine) == {PORT: "active", REFUND: "active"}
    assert not holders("quokka", machine)


def test_a_correction_can_be_corrected_back_and_keeps_the_pin(machine):
    teach(machine, "a", 0, SAID)
    with machine.memory() as memory:
        pinned = editing.override(memory, knowledge.find(memory, item_id("fact", PORT)), "pin")
        assert editing.correct(memory, editing.correct(memory, pinned, RIGHT_PORT), PORT).pinned
    assert statuses(machine) == {PORT: "active", RIGHT_PORT: "retired", REFUND: "active"}


def test_an_added_item_is_found_redacted_and_private_with_sessions(machine):
    teach(machine, "a", 0, SAID)
    command("knowledge", "shop", "--add", "Ask the wombat team. <private>Dana is leaving</private>", "--kind", "thread")
    command("knowledge", "global", "--add", "Name branches after wombats.", "--kind", "preference")
    machine.flush()
    assert "wombat team" in (machine.store / "wiki/knowledge/projects/shop.md").read_text()
    with machine.memory(agent=True) as memory:
        found = search_knowledge(memory, "wombat")
    assert "[shop, thread] Ask the wombat team." in found
    assert "[global, preference] Name branches" in found
    assert not holders("Dana is leaving", machine)
    (machine.store / "store.toml").write_text('private_kinds = ["session"]\n')
    machine.flush()
    assert statuses(machine) == {}


@pytest.mark.parametrize(
    "text", ["None.", "N/A", "（なし）", "特にありません。", "无", "暂无", "-", "No open threads remain."]
)
def test_a_placeholder_is_known(text):
    assert is_placeholder(text)


@pytest.mark.parametrize("name", ["Speaker 1", "SPEAKER_00", "話者１", "说话人 2", "Unknown Speaker", "発言者A"])
def test_an_unnamed_speaker_is_known(name):
    assert is_unnamed_speaker(name)


@pytest.mark.parametrize("text", ["None of the tests run on Windows.", "No tests yet", "無料枠を調べる", "Ann Speaker"])
def test_real_words_are_kept(text):
    assert not is_placeholder(text)
    assert not is_unnamed_speaker(text)
