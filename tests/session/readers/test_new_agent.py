import json
import time
from pathlib import Path

from serve.clients import commands, sources
from session import readers
from session.drilldown.sources import open_source


def test_one_file_and_its_name_make_an_agent_that_is_connected_recorded_and_listed(machine, monkeypatch):
    monkeypatch.setattr(readers, "__path__", [*readers.__path__, str(Path(__file__).parent)])
    monkeypatch.setattr(readers, "AGENTS", (*readers.AGENTS, "toy"))

    commands.connect(["toy"])
    time.sleep(0.02)  # a file's clock is coarser than ours
    (file := machine.home / ".toy/chat.jsonl").parent.mkdir()
    said = {"asks": "Round the tax", "answers": "It rounds now."}
    file.write_text("".join(json.dumps({"toy": k, "at": time.time(), "text": v}) + "\n" for k, v in said.items()))
    machine.flush()

    [(meta, body)] = machine.episodes("session").values()
    assert (meta["agent"], meta["title"]) == ("toy", "Round the tax") and "It rounds now." in body
    file.unlink()
    assert [event.text for event in open_source(meta["id"]).events()] == list(said.values())
    with machine.memory() as memory:
        assert [(one.name, one.sessions) for one in sources.every(memory) if one.recorded] == [("toy", 1)]
