"""Cursor's transcripts and database, invented after other readers' descriptions of them."""

import json
import os
import re
import sqlite3
import time
from contextlib import closing

import pytest

from session import readers
from session.capture import importing, recorder
from session.capture.source import IDLE_SECONDS, Source
from session.drilldown.sources import open_source
from session.events import Prompt, Reply, ToolCall, ToolResult
from session.readers import databases
from tests.support.control import forget, pause, stored

SESSION = "5d0c1e52-7a31-4c09-9d55-0f4be1a7c3e8"


class Chat:
    def __init__(self, machine, folder="my-shop"):
        self.machine, self.folder, self.start = machine, machine.home / folder, int(time.time()) - 9000
        self.folder.mkdir(parents=True)
        slug = "-".join(re.findall("[A-Za-z0-9]+", str(self.folder)))
        self.path = machine.home / f".cursor/projects/{slug}/agent-transcripts/{SESSION}/{SESSION}.jsonl"
        self.path.parent.mkdir(parents=True)

    def turn(self, text, second, before="", calls=(("StrReplace", {"path": "tax.py"}),), subagent=""):
        path = self.path.parent / f"subagents/{subagent}.jsonl" if subagent else self.path
        path.parent.mkdir(exist_ok=True)
        answer = [{"type": "tool_use", "name": name, "input": given} for name, given in calls]
        answer.append({"type": "text", "text": "Done.\n\n[REDACTED]"})
        with path.open("a") as file:
            for role, content in (("user", f"{before}<user_query>\n{text}\n</user_query>"), ("assistant", answer)):
                print(json.dumps({"role": role, "message": {"content": content}}), file=file)
            print('{"type": "turn_ended"}', file=file)
        os.utime(path, (self.start + second,) * 2)
        return self

    def delegate(self, text, second, instruction, file, subagent="a"):
        self.turn(instruction, second, calls=[("Write", {"path": file})], subagent=subagent)
        return self.turn(text, second, calls=[("Subagent", {"prompt": instruction})])

    def pause(self, since, until):
        pause(self.machine, self.start + since, self.start + until)

    def in_editor(self, *texts):
        user = self.machine.home / ".config/Cursor/User"
        tool = {"name": "search_replace", "rawArgs": '{"file_path": "tax.py"}', "status": "error", "error": "No match"}
        turns = [[{"type": 1, "text": text}, {"toolFormerData": tool}, {"text": "Done."}] for text in texts]
        bubbles = [bubble for turn in turns for bubble in turn]
        rows = {
            f"bubbleId:{SESSION}:{n}": one | {"createdAt": (self.start + n) * 1000} for n, one in enumerate(bubbles)
        }
        headers = [{"bubbleId": str(number)} for number in range(len(bubbles))]
        rows[f"composerData:{SESSION}"] = {"createdAt": self.start * 1000, "fullConversationHeadersOnly": headers}
        rows |= {f"bubbleId:{SESSION}:old": {"type": 1, "text": "Edited away"}, "composerData:unused": None}
        listed = {"composer.composerData": {"allComposers": [{"composerId": SESSION}]}}
        for folder, items, values in (("globalStorage", {"login": "x"}, rows), ("workspaceStorage/a", listed, {})):
            (user / folder).mkdir(parents=True)
            with closing(sqlite3.connect(user / folder / "state.vscdb")) as db, db:
                for name, content in (("ItemTable", items), ("cursorDiskKV", values)):
                    db.execute(f"CREATE TABLE {name} (key TEXT UNIQUE, value BLOB)")
                    pairs = [(key, value and json.dumps(value).encode()) for key, value in content.items()]
                    db.executemany(f"INSERT INTO {name} VALUES (?, ?)", pairs)
        (user / "workspaceStorage/a/workspace.json").write_text(json.dumps({"folder": self.folder.as_uri()}))
        return user / "globalStorage/state.vscdb"

    def record(self, path=None):
        with self.machine.memory() as memory:
            return importing.import_transcripts(memory, [path or self.path]).counts

    def prompts(self):
        return [(one.text, one.at - self.start) for one in open_source(SESSION).events() if isinstance(one, Prompt)]


def test_turns_keep_their_times_as_the_file_grows(machine):
    chat = Chat(machine).turn("Round the tax", 0)
    chat.record()
    chat.turn("Round the tax", 900).record()
    assert chat.prompts() == [("Round the tax", 0), ("Round the tax", 900)]
    [(meta, body)] = machine.episodes().values()
    assert (meta["agent"], meta["project"]) == ("cursor", "my-shop")
    assert "tax.py" in body
    assert "REDACTED" not in body


def test_a_stated_time_is_used(machine):
    chat = Chat(machine).turn("Round the tax", 0, "<timestamp>Thursday, Jan 1, 1970, 6:00 AM (UTC+5:30)</timestamp>\n")
    assert list(readers.open_transcript(chat.path).events())[1].at == 1800


def test_a_turn_that_may_have_been_paused_never_returns_and_later_ones_are_kept(machine):
    chat = Chat(machine).turn("Round the tax", 0)
    chat.record()
    chat.pause(100, 200)
    chat.turn("Something private", 300).record()
    chat.turn("Add a test", 900).record()
    assert chat.prompts() == [("Round the tax", 0), ("Add a test", 900)]


def test_a_pause_before_the_first_reading_counts_from_when_the_file_was_made(machine):
    chat = Chat(machine)
    chat.start = int(time.time())
    chat.turn("Something private", 300).pause(100, 200)
    os.utime(chat.path.parent, (chat.start + 300,) * 2)  # as when a subagent's folder is added
    chat.record()
    assert not machine.episodes()


def test_a_forgotten_turn_does_not_return_with_a_later_time(machine):
    chat = Chat(machine).turn("Round the tax", 0)
    chat.record()
    chat.turn("Something private", 8000).record()
    machine.run("forget", "--last", "1h", "--apply")
    chat.turn("Add a test", time.time() - chat.start + 5).record()
    assert "Something private" not in dict(chat.prompts())
    assert "Round the tax" in dict(chat.prompts())


@pytest.mark.parametrize("folder", ["my/shop", "my_shop", "仕事/my-shop"])
def test_any_excluded_folder_that_fits_the_name_excludes_it(machine, folder):
    (machine.home / "my-shop").mkdir()
    chat = Chat(machine, folder).turn("Something private", 0)
    (chat.folder / ".episodic-ignore").touch()
    chat.record()
    assert machine.episodes() == {}


def test_an_excluded_folder_that_is_gone_still_excludes_it(machine):
    chat = Chat(machine, "my/shop").turn("Something private", 0)
    machine.configure(exclude_projects=[str(chat.folder)])
    os.removedirs(chat.folder)
    chat.record()
    assert machine.episodes() == {}


def test_the_database_is_read_without_its_login(machine, monkeypatch):
    chat, asked, rows = Chat(machine), [], databases.rows
    path = chat.in_editor("Round the tax")
    monkeypatch.setattr(databases, "rows", lambda *given: asked.append(given) or rows(*given))
    assert chat.record(path) == {"recorded": 1}
    assert chat.prompts() == [("Round the tax", 0)]
    assert [meta["project"] for meta, _ in machine.episodes().values()] == ["my-shop"]
    assert [one.failed for one in open_source(SESSION).events() if isinstance(one, ToolResult)] == [True]
    assert not [query for file, query, *_ in asked if file == path and "ItemTable" in query]


def test_a_conversation_in_both_is_recorded_once(machine):
    chat = Chat(machine).turn("Round the tax", 0)
    chat.record()
    chat.record(chat.in_editor("Round the tax", "Add a test"))
    assert len(list(readers.discover(["cursor"]))) == 1
    assert len(machine.episodes()) == 1
    said = [one.text for one in open_source(SESSION).events() if isinstance(one, Prompt | Reply)]
    assert said == ["Round the tax", "Done.", "Add a test", "Done."]


def test_a_quiet_conversation_is_recorded_while_the_editor_writes_to_others(machine):
    path = Chat(machine).in_editor("Round the tax")
    with machine.memory() as memory:
        Source.found(readers.find(path), quiet=IDLE_SECONDS).queue(memory)
        recorder.run(memory, *memory.queue.all())
        assert memory.episodes.count_by("project") == {"my-shop": 1}


def written_by_subagents():
    """Returns the name of each file, with the prompt of the turn that it was written in."""
    found, prompt = {}, ""
    for event in open_source(SESSION).events():
        prompt = event.text if isinstance(event, Prompt) else prompt
        if isinstance(event, ToolCall) and event.subagent:
            found[os.path.basename(event.input["file_path"])] = prompt
    return found


def test_a_subagents_work_is_in_the_turn_that_gave_its_instruction(machine):
    chat = Chat(machine).delegate("Round the tax", 0, "Find\nthe rate", "rate.py")
    chat.delegate("Add a test", 0, "Test the rate", "test_rate.py").delegate("Explain", 0, "Write", "doc.md", "b")
    chat.turn("No call asked for this", 0, subagent="c")
    assert chat.record(chat.path.parent) == {"recorded": 1}
    assert written_by_subagents() == {"rate.py": "Round the tax", "test_rate.py": "Add a test", "doc.md": "Explain"}
    assert [text for text, _ in chat.prompts()] == ["Round the tax", "Add a test", "Explain"]


@pytest.mark.parametrize(
    ("how", "instruction", "subagent"),
    [("pause", "Look again", "a"), ("pause", "Look", "b"), ("forget", "Look again", "a")],
)
def test_a_subagents_work_goes_with_its_turn_even_if_resumed_or_told_the_same(machine, how, instruction, subagent):
    chat = Chat(machine).delegate("Round the tax", 0, "Look", "rate.py")
    chat.record()
    if how == "pause":
        chat.pause(100, 200)
    chat.delegate("Something private", 300, instruction, "private.py", subagent).record()
    if how == "forget":
        forget(machine, since=chat.start + 250, until=chat.start + 350)
    chat.turn("Add a test", 900).record()
    assert written_by_subagents() == {"rate.py": "Round the tax"}
    assert "private.py" not in stored(machine)


def test_a_patch_changes_its_files(machine):
    patch = "*** Begin Patch\n*** Update File: a.py\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"
    chat = Chat(machine).turn("Round the tax", 0, calls=[("ApplyPatch", patch)])
    calls = [event for event in readers.open_transcript(chat.path).events() if isinstance(event, ToolCall)]
    assert [call.input["file_path"] for call in calls] == [f"{chat.folder}/a.py", f"{chat.folder}/b.py"]


def test_a_reply_that_only_tells_a_recalled_memory_is_not_stored(machine):
    described = {"path": f"{machine.home}/.cursor/projects/shop/mcps/user-episodic/tools/search_memory.json"}
    search = {"server": "user-episodic", "toolName": "search_memory", "arguments": {"query": "tax"}}
    Chat(machine).turn("How is the tax rounded?", 0, calls=[("Read", described), ("CallMcpTool", search)]).record()
    assert [one.text for one in open_source(SESSION).events() if isinstance(one, Reply)] == ["[kept by episodic]"]
