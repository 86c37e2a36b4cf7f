import re
import subprocess

import httpx
import pytest

from bin.demo import rehearsal
from lib.errors import Problem
from lib.places import ROOT


def test_the_demo_shows_an_episode_the_wiki_searches_and_why_and_touches_nothing_of_the_users(machine, tmp_path):
    machine.places.config.write_text("not even TOML")
    (scratch := tmp_path / "scratch").mkdir()
    before = set(machine.home.rglob("*")), set(machine.store.rglob("*"))
    shown = machine.run("demo", env={"TMPDIR": str(scratch), "MEMORIES_DIR": str(machine.store)}).stdout
    introduction, episode, page, english, japanese, why, console = shown.split("── ")
    assert "invented" in introduction and "model-written" in introduction
    assert "summary: model" in episode and "4be91c2" in episode
    threads = page.partition("## Open threads")[2]
    assert "an invented online shop" in page and "apology" in threads and "Refund" not in threads
    assert "idempotency key" in english and "差分" in japanese and "--serve" in console
    assert "offset" in why
    assert "because a retry must send the same key" in why
    assert (set(machine.home.rglob("*")), set(machine.store.rglob("*"))) == before and not list(scratch.iterdir())


def test_the_demo_serves_its_store_until_stopped_and_then_removes_it(machine, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command, env = [ROOT / "bin/episodic", "demo", "--serve"], machine.env | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            link = next(found[1] for line in demo.stdout if (found := re.match(r"Console: (\S+)", line)))
            with httpx.Client(follow_redirects=True, timeout=60, trust_env=False) as browser:
                assert "Shop weekly" in browser.get(link).text
        finally:
            demo.terminate()
            demo.communicate()
    assert demo.returncode == 0 and not list(scratch.iterdir())


def test_a_hook_that_never_closes_its_output_ends_the_demo_and_the_doctor_with_an_error(tmp_path, monkeypatch):
    hook = tmp_path / "bin/session-start.sh"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexec sleep 600\n")
    hook.chmod(0o755)
    monkeypatch.setattr(rehearsal, "ROOT", tmp_path)
    monkeypatch.setattr(rehearsal, "_DEADLINE_SECONDS", 0.2)
    with rehearsal.rehearsal({}) as stage, pytest.raises(Problem, match="did not finish"):
        stage.play(min(rehearsal.EXAMPLE.glob("sessions/*.jsonl")))
