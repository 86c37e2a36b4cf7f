"""Checks that each real client loads the entry that `episodic connect` writes, and that a recall is not stored again.

python -m tests.support.connect_agents FOLDER [CLIENT...]
"""

import json
import shutil
import sys
from pathlib import Path

from session.capture import snapshot
from session.capture.own_traffic import REFERENCE
from session.events import Reply, ToolResult
from tests.support.agent_clients import PACKAGES, Scene
from tests.support.machine import Machine, make_store
from tests.support.sessions import Session

QUESTION, MEMORY, ANSWER = "How do we deploy?", "Deploy with make shipwright", "The target is shipwright."
TOOL, QUERY = "mcp__episodic__search_memory", {"query": "deploy"}
CALLS = {
    "opencode-1": [("episodic_search_memory", QUERY)],
    "opencode-2": [
        ("execute", {"code": 'return await search({query: "memory"})'}),
        ("execute", {"code": f"return await tools.episodic.search_memory({json.dumps(QUERY)})"}),
    ],
    "gemini": [("mcp_episodic_search_memory", QUERY)],
    "pi": [
        ("codemode", {"code": 'return await api("episodic")'}),
        ("codemode", {"code": f"return await tools.{TOOL}({json.dumps(QUERY)})"}),
    ],
    "qwen": [("tool_search", {"query": f"select:{TOOL}"}), ("tool_call", {"name": TOOL, "arguments": QUERY})],
    "kimi": [(TOOL, QUERY)],
}
"""The calls by which each client's model finds our tool and uses it."""


def check(scene, machine):
    client = scene.folder.name
    machine.run("import", Session(machine, scene.project).turn(MEMORY).file)
    machine.run("connect", client.partition("-")[0])
    calls = [[{"tool": name, "input": given}] for name, given in CALLS[client]]
    if client == "opencode-2":  # it does not wait for its servers, and a real model does not answer at once
        calls[0].insert(0, {"sleep": 8})
    scene.script({QUESTION: [*calls, [{"text": ANSWER}]]})
    scene.ask(QUESTION)
    assert MEMORY in (scene.folder / "requests.jsonl").read_text(), f"The model got no memory; see {scene.folder}."

    machine.run("flush")
    machine.run("import")
    with machine.memory() as memory:
        [episode] = [one for one in memory.episodes.find(kinds=["session"]) if one.text("agent") != "claude"]
        events = list(snapshot.load(memory.episodes.snapshot(episode)).events())
    assert QUESTION in episode.body
    assert [event.text for event in events if isinstance(event, ToolResult | Reply)][-2:] == [REFERENCE] * 2, events
    assert "shipwright" not in episode.body + str(events)


if __name__ == "__main__":
    for name in sys.argv[2:] or PACKAGES:
        scene = Scene(Path(sys.argv[1]).resolve() / name)
        shutil.rmtree(scene.folder / "store", ignore_errors=True)
        machine = Machine(scene.home, make_store(scene.folder / "store"))
        try:
            check(scene, machine)
        finally:
            machine.shut_down()
        print(f"{name} recalled a memory, and it was not stored again.", flush=True)
