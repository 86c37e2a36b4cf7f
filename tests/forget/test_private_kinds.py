"""A private kind reaches no model, no agent and no other kind's page, by any way out."""

import time
from contextlib import suppress

import pytest

from bin import cli
from lib.formats.periods import Request
from serve.mcp import server
from tests.support import tools
from tests.support.control import parrot, record, save
from tests.support.sessions import Session
from wiki.periods import summarizing

SECRET, PUBLIC = "zqvermilionix", "zqharbourlight"


def answer(call):
    people = [{"name": "Bob Stone", "context": parrot(call)["overview"]}] if call.wants("people") else []
    return parrot(call) | {"people": people}


def fill(machine, kind):
    """Returns the private episode."""
    if kind == "session":
        record(Session(machine, start=time.time() - 10).turn(f"Fix {SECRET}", tools=[("Bash", {"command": SECRET})]))
    else:
        save(machine, f"{SECRET} with Bob Stone", kind, participants=["Bob Stone", SECRET], tags=[SECRET])
    save(machine, f"{PUBLIC} with Bob Stone", "diary" if kind == "minutes" else "minutes", participants=["Bob Stone"])
    machine.flush()
    with machine.memory() as memory:
        summarizing.summarize(memory, Request(start=int(time.time()) - 3600, end=int(time.time()) + 60))
        return memory.episodes.find(kinds=[kind])[0]


def told_by_commands(machine, episode, capsys):
    pages = [file.relative_to(machine.store).as_posix() for file in machine.store.glob("wiki/**/*.md")]
    asked = [["search", query, "--format", "json"] for query in ("Bob Stone", "Fix", "Remember")]
    asked += [["search", "Bob Stone", "--include-superseded"], ["recent"], ["recent", "--kind", episode.kind]]
    asked += [["timeline"], ["standup"], ["suggest"], ["status"], ["forget", "--all"], ["wiki", "reconcile"]]
    asked += [["knowledge", "--project", "shop"], ["glossary"], ["extract", episode.id, "grep", "Fix"]]
    asked += [["forget", "--person", "Bob Stone"], ["forget", episode.id]]
    for words in asked + [["show", name] for name in (episode.id, *pages)]:
        with suppress(SystemExit):
            cli.run(words)
    return "".join(capsys.readouterr())


def told_by_tools(episode):
    given = {"query": "Bob Stone Fix Remember", "project": "shop", "type": episode.kind}

    async def ask_all(client):
        said = []
        for tool in (await client.list_tools()).tools:
            needed = {name: given.get(name, episode.id) for name in tool.input_schema.get("required", ())}
            said += [block.text for block in (await client.call_tool(tool.name, needed)).content]
        return "".join(said)

    return tools.talk(server.build(timeline=True), ask_all)


@pytest.mark.parametrize(("kind", "from_the_start"), [("diary", True), ("minutes", False), ("session", False)])
def test_a_private_kind_is_kept_from_models_agents_and_other_pages(
    machine, model, kind, from_the_start, monkeypatch, capsys
):
    machine.use_model(model)
    machine.configure(session_brief=True)
    model.answer = answer
    private = f'private_kinds = ["{kind}"]\n'
    (machine.store / "store.toml").write_text(private * from_the_start)
    episode = fill(machine, kind)
    if not from_the_start:
        assert SECRET in str(model.requests)
        model.requests.clear()
        (machine.store / "store.toml").write_text(private)
    save(machine, "More with Bob Stone", "diary" if kind == "minutes" else "minutes")
    machine.flush()
    assert model.requests and SECRET not in str(model.requests)

    own = "wiki/projects/" if kind == "session" else f"wiki/{kind}/"
    files = [*machine.store.glob("wiki/**/*.md"), *machine.places.state.glob("briefs/*")]
    assert [file for file in files if SECRET in f"{file}{file.read_text()}" and own not in str(file)] == []
    assert SECRET in told_by_commands(machine, episode, capsys)  # the user is still shown it
    assert PUBLIC in (told := told_by_tools(episode)) and SECRET not in told
    monkeypatch.setenv("CLAUDECODE", "1")
    told = told_by_commands(machine, episode, capsys)
    assert PUBLIC in told and [line for line in told.splitlines() if SECRET in line] == []
