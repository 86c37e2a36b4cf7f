import os
import time

from lib import health
from lib.places import ROOT
from lib.store import saving
from lib.work.model_pause import MODEL_PAUSE, ModelPause
from serve import status
from session.capture import keys


def test_status_names_all_that_waits_and_all_that_went_wrong(machine):
    (machine.store / "raw/web/2026-01-01").mkdir(parents=True)
    (machine.store / "raw/web/2026-01-01/090000_bad.md").write_bytes(b"\xff\xfe\x00\xd8")
    machine.call(ROOT / "bin/session-start.sh", input="{}")
    machine.flush()
    machine.unplug()
    machine.run("minutes", "--title", "定例", input="Ship on Friday")
    (machine.places.state / "pauses.json").write_text("[[1, null]]")
    with machine.memory() as memory:
        memory.queue.put("example", "waits", delay=60)
        memory.queue.put("example", "died")
        memory.queue.fail(memory.queue.get("example", "died"), "It timed out.", max_tries=1)
        memory.values.set(MODEL_PAUSE, ModelPause(time.time() + 600, "login", "Log in."))
        memory.values.set(keys.UNREADABLE.of("/home/dev/odd.jsonl"), 1)
        memory.values.set(keys.UNKNOWN_RECORDS.of("a"), 12)
        health.note_error(memory, "The disk was full.")
    found = machine.json("status")
    assert (found["last_hook"]["event"], found["last_episode"]["title"]) == ("SessionStart", "定例")
    assert (found["staged"], found["calls_today"], found["store"]["present"]) == (1, 0, False)
    assert found["unknown_records"] == 12
    assert [job["key"] for job in found["dead_letters"]] == ["died"] and found["paused"]["until"] is None
    shown = machine.run("status").stdout
    for words in ("not mounted", "paused", "It timed out.", "Log in.", "disk was full", "090000_bad.md", "odd.jsonl"):
        assert words in shown


def test_the_stores_absence_is_no_longer_the_last_error_once_it_is_back(machine):
    machine.flush()
    machine.unplug()
    machine.flush()
    assert "not mounted" in status.gather(machine.places).last_error["text"]
    machine.plug_in()
    machine.flush()
    assert status.gather(machine.places).last_error is None


def test_status_answers_with_a_broken_config(machine):
    with machine.memory() as memory:
        memory.queue.put("example", "waits", delay=60)
    machine.places.config.write_text("backend = ")
    shown = machine.run("status").stdout
    assert "not valid TOML" in shown and "1 waiting" in shown


def test_status_answers_while_the_share_hangs(machine):
    os.mkfifo(machine.store / "store.toml")  # opening it never returns
    assert "not answering" in status.gather(machine.places).store["error"]


def test_status_shows_an_agent_no_private_title(machine):
    (machine.store / "store.toml").write_text('private_kinds = ["diary"]')
    with machine.memory() as memory:
        saving.save_episode(memory, "raw/diary/2026-01-01/090000_a.md", {"kind": "diary", "id": "a"}, "My secret")
    assert "My secret" in machine.run("status").stdout
    assert machine.json("status", env={"CLAUDECODE": "1"})["last_episode"] is None
