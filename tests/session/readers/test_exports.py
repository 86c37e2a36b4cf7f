"""ChatGPT's and claude.ai's data exports. The conversations are invented."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.errors import BadInput
from session import readers
from session.capture import importing
from session.drilldown.sources import open_source
from session.events import Place, Prompt, ToolCall, ToolResult
from session.readers import exports, lines
from tests.support.control import forget, pause, stored
from tests.support.sessions import Session

START = 1.7e9
ASKED = [("q", "", "user", "Round the tax"), ("a", "q", "assistant", "It rounds half up.")]
DOWN = [("q2", "a", "user", "Always round down"), ("a2", "q2", "assistant", "Down it is.")]
EVEN = [("q3", "a", "user", "Round to even"), ("a3", "q3", "assistant", "Even it is.")]


def chatgpt(name, messages, leaf=None):
    mapping = {"": {"message": None, "parent": None}}
    for number, (own, parent, role, text) in enumerate(messages):
        said = {"author": {"role": role}, "create_time": START + number, "content": {"parts": [text]}}
        mapping[own] = {"parent": parent, "message": said}
    return {"id": name, "title": None, "mapping": mapping, "current_node": leaf or messages[-1][0]}


def claude_ai(name, messages, leaf=None):
    listed = [
        {"uuid": own, "parent_message_uuid": parent or "root", "sender": role.replace("user", "human"), "text": text}
        | {"created_at": f"2025-01-01T10:00:{number:02}Z"}
        for number, (own, parent, role, text) in enumerate(messages)
    ]
    return {"uuid": name, "chat_messages": listed, "current_leaf_message_uuid": leaf}


def pack(path, *files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("user.json", json.dumps([chatgpt("account", ASKED)]))
        for number, file in enumerate(files):
            archive.writestr(f"conversations-{number:03}.json", file if isinstance(file, str) else json.dumps(file))
    return path


def load(machine, *files):
    path = pack(machine.home / f"export{len(list(machine.home.glob('*.zip')))}.zip", *files)
    with machine.memory() as memory:
        return dict(importing.import_transcripts(memory, [path]).counts)


def said(session):
    return {event.text: event.taken_back for event in open_source(session).events() if not isinstance(event, Place)}


@pytest.mark.parametrize(("chat", "project"), [(chatgpt, "chatgpt"), (claude_ai, "claude.ai")])
def test_a_split_export_gives_each_current_branch_in_the_services_project(machine, chat, project):
    assert load(machine, [chat("chat-one", ASKED + DOWN + EVEN)], [chat("chat-two", ASKED)]) == {"recorded": 2}
    assert [(meta["project"], meta.get("automated")) for meta, _ in machine.episodes().values()] == [
        (project, None)
    ] * 2
    assert list(said("chat-one")) == [text for *_, text in ASKED + EVEN]


@pytest.mark.parametrize("chat", [chatgpt, claude_ai])
def test_a_later_export_adds_what_is_new_and_takes_back_the_branch_that_was_left(machine, chat):
    load(machine, [chat("chat-one", ASKED + DOWN), chat("chat-two", ASKED)])
    later = [chat("chat-one", ASKED + DOWN + EVEN), chat("chat-two", ASKED)]
    assert load(machine, later) == {"recorded": 1, "unchanged": 1}
    assert [text for text, is_gone in said("chat-one").items() if is_gone] == ["Always round down", "Down it is."]
    assert load(machine, [chat("chat-one", ASKED + DOWN)]) == {"unchanged": 1}
    load(machine, [chat("chat-one", ASKED + DOWN + EVEN, "a2")])
    assert [text for text, is_gone in said("chat-one").items() if is_gone] == ["Round to even", "Even it is."]


def test_a_forgotten_chat_stays_forgotten(machine):
    load(machine, [chatgpt("chat-one", ASKED)])
    machine.run("forget", "chat-one", "--apply")
    assert load(machine, [chatgpt("chat-one", ASKED + DOWN)]) == {"excluded": 1}


def test_the_folder_that_import_runs_in_does_not_exclude_an_export(machine, monkeypatch):
    (machine.home / ".episodic-ignore").touch()
    monkeypatch.chdir(machine.home)
    assert load(machine, [chatgpt("chat-one", ASKED)]) == {"recorded": 1}


def test_chatgpts_tools_are_paired_and_its_hidden_context_is_left_out(tmp_path):
    more = [("c", "a", "assistant", "1+1"), ("r", "c", "tool", "2"), ("h", "r", "user", "My profile")]
    chat = chatgpt("one", ASKED + more)
    chat["mapping"]["c"]["message"]["recipient"] = "python"
    chat["mapping"]["h"]["message"]["metadata"] = {"is_visually_hidden_from_conversation": True}
    *_, call, result = readers.open_transcript(pack(tmp_path / "e.zip", [chat])).events()
    assert (type(call), call.name) == (ToolCall, "python")
    assert (type(result), result.call, result.text) == (ToolResult, call.call, "2")


def test_an_unpacked_export_is_read_without_its_account_file(tmp_path):
    with zipfile.ZipFile(pack(tmp_path / "e.zip", [claude_ai("one", ASKED)])) as archive:
        archive.extractall(tmp_path / "unpacked")
    assert [found.session for found in readers.under(tmp_path / "unpacked")] == ["one"]


def test_half_an_emoji_costs_one_character(tmp_path):
    path = pack(tmp_path / "e.zip", [chatgpt("one", [("q", "", "user", "税 \ude00 tax")])])
    assert list(readers.open_transcript(path).events())[-1].text[::4] == "税t"


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.text('税"\\]}, ', max_size=90), min_size=1, max_size=4), st.integers(8, 200))
def test_any_text_is_read_whole_wherever_a_chunk_ends(tmp_path_factory, texts, chunk):
    chats = [chatgpt(str(number), [("q", "", "user", f"<{text}>")]) for number, text in enumerate(texts)]
    path = pack(tmp_path_factory.mktemp("chunks") / "e.zip", "\ufeff" + json.dumps(chats, ensure_ascii=False, indent=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exports, "_CHUNK", chunk)
        events = [event for found in readers.under(path) for event in readers.read(found).events()]
    assert [event.text[1:-1] for event in events if isinstance(event, Prompt)] == texts


@pytest.mark.parametrize(
    ("files", "kept", "cause"),
    [
        ([[chatgpt("one", ASKED)]], -30, "damaged or incomplete"),
        ([json.dumps([chatgpt("one", ASKED)] * 2)[:-9]], None, "cut short"),
        ([], None, "holds no conversations.json"),
        (["[" + " " * (17 << 20) + "]"], None, "times its size"),
        ([[chatgpt("one", [("q", "", "user", "x" * (3 << 20))])]], None, "over 64 MiB"),
    ],
    ids=["archive", "json", "other", "bomb", "huge"],
)
def test_a_bad_archive_is_refused_with_the_cause(tmp_path, monkeypatch, files, kept, cause):
    monkeypatch.setattr(lines, "LONGEST_LINE", 2 << 20)
    path = pack(tmp_path / "e.zip", *files)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(BadInput, match=cause):
        list(readers.under(path))


@pytest.mark.parametrize("chat", [chatgpt, claude_ai])
@pytest.mark.parametrize(("count", "indent"), [(1, 2), (2, None)])
def test_conversations_saved_alone_or_one_to_a_line_are_read(tmp_path, chat, count, indent):
    path = tmp_path / "chat.json"
    path.write_text("".join(json.dumps(chat(str(number), ASKED), indent=indent) + "\n" for number in range(count)))
    answers = [list(readers.read(found).events())[-1].text for found in readers.under(path)]
    assert answers == ["It rounds half up."] * count


@pytest.mark.parametrize("name", ["EXPORT.ZIP", "CONVERSATIONS.JSON", "conversations.jsonl"])
def test_an_export_is_recognised_by_its_content(tmp_path, name):
    chats = [chatgpt("one", ASKED)]
    pack(tmp_path / name, chats) if name.endswith("ZIP") else (tmp_path / name).write_text(json.dumps(chats, indent=1))
    assert [found.session for found in readers.under(tmp_path)] == ["one"]


def test_a_memory_that_claude_desktop_recalled_is_not_stored_again(machine):
    chat = claude_ai("chat-one", ASKED)
    chat["chat_messages"][1]["content"] = [
        {"type": "tool_use", "name": "search_memory", "integration_name": "episodic", "input": {"query": "tax"}},
        {"type": "tool_result", "name": "search_memory", "content": [{"type": "text", "text": "Rounded half up"}]},
        {"type": "text", "text": "It rounds half up."},
    ]
    load(machine, [chat])
    assert "half up" not in stored(machine)


def named(chat, title):
    return chat | {"title" if "mapping" in chat else "name": title}


def title_of(machine):
    [(meta, _)] = machine.episodes("session").values()
    return meta["title"]


@pytest.mark.parametrize(
    ("chat", "title", "messages", "shown"),
    [
        (claude_ai, "消費税の\n端数処理", ASKED, "消費税の 端数処理"),
        (chatgpt, "Log in with password=Tr0ub4dor3xyz", ASKED, "Log in with password=[REDACTED]"),
        (chatgpt, "New chat", ASKED, "Round the tax"),
        (chatgpt, "Divorce", [("q", "", "user", "Round the tax. <private>We are parting</private>")], "Round the tax"),
        (chatgpt, "Divorce", [("edited", "", "user", "We are parting"), *ASKED], "Round the tax"),
        (claude_ai, "Divorce", [("edited", "", "user", "We are parting"), *ASKED], "Round the tax"),
    ],
)
def test_a_digest_has_the_services_title_unless_it_may_tell_what_is_not_kept(machine, chat, title, messages, shown):
    load(machine, [named(chat("chat-one", messages), title)])
    assert title_of(machine) == shown


@pytest.mark.parametrize("how", ["pause", "forget"])
@pytest.mark.parametrize(("start", "shown"), [(START, "Always round down"), (START + 2, "Tax rounding")])
def test_the_title_goes_only_with_the_first_turn(machine, how, start, shown):
    if how == "pause":
        pause(machine, start, start + 1.5)
    load(machine, [named(chatgpt("chat-one", ASKED + DOWN), "Tax rounding")])
    if how == "forget":
        forget(machine, since=start, until=start + 1.5)
    assert title_of(machine) == shown
    assert ("Tax rounding" in stored(machine)) == (shown == "Tax rounding")


def test_a_prompt_of_only_a_picture_or_pasted_text_keeps_its_answer(tmp_path):
    pictured, pasted = chatgpt("a", [*ASKED, *DOWN]), claude_ai("b", [*ASKED, *DOWN])
    pictured["mapping"]["q2"]["message"]["content"]["parts"] = [{"content_type": "image_asset_pointer"}]
    pasted["chat_messages"][2] |= {"text": "", "attachments": [{"file_name": "", "extracted_content": "A log"}]}
    for chat in (pictured, pasted):
        events = readers.open_transcript(pack(tmp_path / f"{len(chat)}.zip", [chat])).events()
        assert [event.text for event in events if isinstance(event, Prompt)] == ["Round the tax", "[file]"]


def test_a_cut_export_in_a_folder_is_named_with_the_cause(machine):
    (folder := machine.home / "Downloads").mkdir()
    export = pack(folder / "export.zip", [chatgpt("a", ASKED)])
    export.write_bytes(export.read_bytes()[:-30])
    assert "export.zip is damaged or incomplete" in machine.run("import", folder, code=2).stderr


def test_an_empty_export_is_called_so(machine):
    assert "no conversations in it" in machine.run("import", pack(machine.home / "export.zip", []), code=2).stderr


def test_an_empty_list_of_conversations_does_not_stop_a_folders_import(machine):
    folder = Session(machine).turn("Round the tax").file.parent
    (folder / "conversations.json").write_text("[]")
    machine.run("import", folder)
    machine.flush()
    assert len(machine.episodes()) == 1


def test_another_archive_in_a_folder_is_passed_over(tmp_path):
    pack(tmp_path / "conversations-screenshots.zip")
    pack(tmp_path / "export.zip", [chatgpt("a", ASKED)])
    assert [found.session for found in readers.under(tmp_path)] == ["a"]
