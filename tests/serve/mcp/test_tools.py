import re
import shutil

import pytest
from mcp import StdioServerParameters

from lib.formats import layout
from lib.places import ROOT
from lib.store import saving
from serve.mcp.declaring import MAX_CHARACTERS, declare
from serve.mcp.server import build
from session.capture import snapshot
from session.events import Prompt, Reply, ToolCall, ToolResult, Transcript, Turn
from tests.support.lessons import FIRST_DAY, lesson, teach
from tests.support.machine import DATA
from tests.support.tools import call, schema_bytes, schemas, talk

KEY = "sk-ant-api03-" + "Zq8vT3mKx7Lw2Rb9" * 5
SAID = {
    "knowledge": [
        lesson("デプロイは make ship で行う。", "command", topic="deploy"),
        lesson("The webhook retries twice.", "gotcha"),
        lesson("Sign every webhook.", "preference", scope="global"),
    ],
    "decisions": [{"what": "Use Postgres.", "reason": "Idempotency needs unique keys."}],
    "glossary": [{"term": "SKU", "definition": "A variant.", "aliases": ["品番"]}],
}
NINE = {
    *("search_knowledge", "search_sessions", "get_session", "get_transcript", "project_knowledge"),
    *("glossary", "recent_sessions", "search_memory", "get_episode"),
}


@pytest.fixture
def server(machine):
    (machine.home / "shop").mkdir()
    teach(machine, "checkout", 0, SAID, body="Fixed the ECONNRESET in the checkout.")
    teach(machine, "theme", 1, {"knowledge": [lesson("The webhook is unused.")]}, project="blog", body="ECONNRESET")
    machine.flush()
    return build(folder=str(machine.home / "shop"))


def write_diary(machine, text):
    (file := machine.store / "raw/diary/2026-05-01/090000_day.md").parent.mkdir(parents=True)
    file.write_text(f"---\nkind: diary\nid: d1a2d1a2\ntitle: A day\n---\n{text}\n")
    machine.flush()
    return str(file)


def read_on(server, tool, **arguments):
    """Every answer, following each one's word on how to get the rest."""
    answers = [call(server, tool, **arguments)]
    while more := re.search(r"call again with offset=(\d+)\.\]$", answers[-1]):
        answers.append(call(server, tool, **arguments, offset=int(more[1])))
    assert max(map(len, answers)) < MAX_CHARACTERS
    return answers


def test_the_default_tools_only_read_and_their_schemas_are_small():
    tools = schemas(build())
    assert {tool["name"] for tool in tools} == NINE | {"timeline", "why"}
    assert all(tool["annotations"]["readOnlyHint"] and tool["description"] for tool in tools)
    assert schema_bytes(build()) < 6500


def test_a_session_is_found_and_opened_with_the_store_away(machine, server):
    machine.unplug()
    found = call(server, "search_sessions", query="have we seen ECONNRESET?", project=str(machine.home / "shop"))
    [episode] = re.findall(r"id (\w{16})", found)
    assert "Fixed the ECONNRESET" in call(server, "get_session", session_id=episode[:6])
    assert "Fixed the ECONNRESET" in call(server, "get_session", session_id="checko")
    assert re.findall("## (.*)", call(server, "recent_sessions")) == ["theme", "checkout"]
    assert "raise limit" in call(server, "recent_sessions", limit=1)


def test_knowledge_is_searched_by_reason_kind_and_project(server):
    assert "Use Postgres." in call(server, "search_knowledge", query="why idempotency?")
    [item] = re.findall(r"item (\w+)", call(server, "search_knowledge", query="Postgres"))
    assert "unique keys" in call(server, "get_episode", id=item)
    assert "make ship" in call(server, "search_knowledge", query="どうデプロイする？")

    def places(**filters):
        return set(re.findall(r"- \[(\w+)", call(server, "search_knowledge", query="webhook", **filters)))

    assert places() == {"shop", "blog", "global"}
    assert places(project="shop") == {"shop", "global"}
    assert (places(kind="gotcha"), places(project="global")) == ({"shop"}, {"global"})


def test_knowledge_defaults_to_where_the_client_started_or_says_that_it_cannot(machine, server):
    assert "make ship" in call(server, "project_knowledge")
    assert "Sign every webhook." in call(server, "project_knowledge", project="global")
    assert call(server, "glossary", term="品番").startswith("- SKU (also 品番): A variant.")
    lost = build(folder=str(machine.home))
    assert "name one of these projects: blog, shop." in call(lost, "project_knowledge")
    assert "SKU" in call(lost, "glossary")


def test_search_memory_names_a_path_that_get_episode_opens(machine, server):
    path = write_diary(machine, f"Baked a brioche. {KEY} <private>and wept</private>")
    found, opened = (
        call(server, "search_memory", query="brioche", scope="diary,web"),
        call(server, "get_episode", id=path),
    )
    assert f"path {path}" in found
    assert "Baked a brioche." in opened
    assert not re.search("Zq8vT3|wept", found + opened)


def test_a_private_kind_reaches_no_tool(machine, server):
    path = write_diary(machine, "Baked a brioche.")
    (machine.store / "store.toml").write_text('format = 1\nprivate_kinds = ["diary", "session"]\n')
    machine.flush()
    answers = [
        call(server, "search_memory", query="brioche ECONNRESET webhook"),
        call(server, "get_episode", id=path, fails=True),
        call(server, "get_transcript", session_id="checkout", fails=True),
        call(server, "search_knowledge", query="webhook"),
        call(server, "recent_sessions"),
        *(call(server, tool) for tool in ("project_knowledge", "glossary")),
    ]
    assert not re.search("brioche|ECONNRESET|webhook|SKU|blog", "".join(answers))


def test_long_answers_come_in_parts_that_lose_nothing(machine, server):
    many = [lesson(f"Fact <{n}> " + "語" * 150, topic="structure") for n in range(150)]
    teach(machine, "long", 2, {"knowledge": many, "open_threads": ["Finish it"]}, body="語" * 40_000 + " The end.")
    parts = read_on(server, "get_session", session_id="long")
    assert ("".join(parts).count("語"), parts[-1][-8:]) == (40_000, "The end.")
    parts = read_on(server, "project_knowledge")
    assert sorted(map(int, re.findall(r"<(\d+)>", "".join(parts)))) == list(range(150))
    assert "Finish it" in parts[0]


def test_a_transcript_is_paged_and_shows_tools_only_on_request(machine, server):
    at = {"at": FIRST_DAY}
    events = [
        Prompt(id="1", text="Why does it fail?", **at),
        ToolCall(id="2", call="c", name="Bash", input={"command": "make test"}, **at),
        ToolResult(id="3", call="c", text="3 failed", failed=True, **at),
        Reply(id="4", text="語" * 30_000, **at),
    ]
    with machine.memory() as memory:
        data = snapshot.dump(Transcript("claude", "checkout", ROOT, events.__iter__), [Turn("1", events)])
        saving.stage(memory, layout.snapshot_path(memory.resolve("checkout").path), data)
    whole = "".join(read_on(server, "get_transcript", session_id="checkout"))
    assert (whole.count("語"), "Why does it fail?" in whole, "make test" in whole) == (30_000, True, False)
    part = call(server, "get_transcript", session_id="checkout", offset=1, limit=2, include_tools=True)
    assert re.search(r"(?s)\[1\] tool Bash.*make test.*\[2\] tool failure.*3 failed.*offset=3", part)
    assert "No transcript is kept" in call(server, "get_transcript", session_id="theme", fails=True)


def test_a_predecessors_sessions_can_be_read(machine):
    shutil.copytree(DATA / "predecessor-store/memory/raw", machine.store / "raw")
    assert "[0] user" in call(build(), "get_transcript", session_id="3f9c2a71")


def test_bad_arguments_are_answered_with_the_cause(server):
    for tool, arguments, cause in [
        ("search_sessions", {"query": " "}, "query is empty"),
        ("search_sessions", {"query": "x", "project": "shpo"}, "projects: blog, shop"),
        ("search_memory", {"query": "x", "limit": 0}, "give 1 or more"),
        ("get_session", {"session_id": "nothing"}, "No episode is known"),
        ("get_session", {"session_id": "checkout", "offset": -1}, "out of range"),
        ("get_episode", {"id": "../store.toml"}, "No episode is known"),
    ]:
        assert cause in call(server, tool, fails=True, **arguments)


def test_null_is_taken_for_an_argument_left_out(server):
    assert "Use Postgres." in call(server, "search_knowledge", query="idempotency", project=None, kind=None, limit=None)


def test_no_snippet_comes_from_the_middle_of_a_private_stretch(machine, server):
    filler = "Filler words go here. " * 60
    write_diary(machine, f"<private>\n{filler}The zebrafish raise is 9000. {filler}\n</private>")
    assert "9000" not in call(server, "search_memory", query="zebrafish")


def test_a_damaged_catalog_is_rebuilt_within_the_call(machine, server):
    machine.catalog.write_bytes(b"rubbish" * 999)
    assert "make ship" in call(server, "project_knowledge")


def test_whatever_a_tool_returns_is_redacted_bounded_and_encodable(server):
    def careless(memory):
        return f"\ud800 {KEY} " + "x" * 10**5

    declare(server.tools, careless)
    answer = call(server, "careless")
    assert (answer[0], KEY in answer, len(answer) < MAX_CHARACTERS + 200) == ("\ufffd", False, True)


def test_the_command_serves_over_stdio_and_sees_what_is_saved_meanwhile(machine, server):
    async def conversation(client):
        before = await client.call_tool("project_knowledge")
        teach(machine, "later", 3, {"open_threads": ["Rotate the keys"]})
        return before.content[0].text, (await client.call_tool("project_knowledge")).content[0].text

    command = str(ROOT / "bin/episodic")
    before, after = talk(
        StdioServerParameters(command=command, args=["mcp"], env=machine.env, cwd=machine.home / "shop"), conversation
    )
    assert ("make ship" in before, "Rotate" in before, "Rotate" in after) == (True, False, True)
