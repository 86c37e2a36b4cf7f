import os
import shutil
import unicodedata

import msgspec
import pytest

from bin.doctor import survey
from lib.files import TEMPORARY
from lib.store import saving
from tests.support.machine import DATA
from tests.support.wiki import edit, pages, save


class Guess(msgspec.Struct):
    TYPE = "guess"
    text: str = ""


def contents(machine):
    return {file: file.read_bytes() for file in machine.store.rglob("*") if file.is_file()}


def troubles(apply=False):
    return [(found.check, found.verdict, found.text) for found in survey.examine(apply) if found.verdict != "ok"]


@pytest.fixture
def paths(machine):
    saved = [save(machine, number, participants=["Mika Ito"]) for number in range(3)]
    machine.flush()
    return saved


def test_a_sound_store_passes_even_on_a_machine_that_never_saw_it(machine, paths, new_machine):
    before = contents(machine)
    findings = new_machine("other").json("doctor", "--store")
    assert {finding["verdict"] for finding in findings} == {"ok"} and len(findings) == 7
    assert contents(machine) == before


def test_stale_pages_are_named_first_and_mended_only_on_request(machine, paths):
    (machine.store / paths[0]).unlink()
    (machine.store / "wiki/index.md").unlink()
    edit(machine, "minutes/202604.md", "Record 1", "Record 1\n\nMy own remark.\n\n")
    before = contents(machine)
    said = machine.run("doctor", "--store", code=1).stdout
    assert "wiki/index.md: a page that is missing" in said and f"it links to {paths[0]}" in said
    assert contents(machine) == before and not list(machine.staging.rglob("*.json"))
    assert "mended: wiki/minutes/202604.md" in machine.run("doctor", "--store", "--apply").stdout
    month = pages(machine)["minutes/202604.md"]
    assert "My own remark." in month and "Record 0" not in month and troubles() == []
    assert all(contents(machine)[file] == data for file, data in before.items() if "/raw/" in str(file))


def test_another_machines_work_in_flight_is_left_alone(machine, paths, new_machine):
    other, facts = new_machine("other"), []
    for each in (machine, other):
        with each.memory() as memory:
            facts.append(machine.store / saving.save_fact(memory, "ab", "f", {"ab": "x"}, Guess()).path)
        each.flush()
    with machine.memory() as memory:
        ours, theirs, old = (machine.store / "raw" / f"{TEMPORARY}{w}-1" for w in (memory.host, "0" * 8, "1" * 8))
    for file in (ours, theirs, old, staged := machine.staging / f"{TEMPORARY}-1"):
        file.write_text("half")
    os.utime(old, (0, 0))
    assert [check for check, verdict, _ in troubles() if verdict == "failed"] == ["facts"] + ["leftovers"] * 3
    assert [(check, verdict) for check, verdict, _ in troubles(apply=True)] == [("facts", "warning")]
    assert [file for file in (*facts, ours, theirs, old, staged) if file.exists()] == [facts[1], theirs]


def test_answers_stay_while_an_episode_is_merely_unreadable(machine, paths):
    with machine.memory() as memory:
        key = memory.episodes.at(paths[0]).id
        fact = saving.save_fact(memory, key, "f", {key: "x"}, Guess())
    machine.flush()
    (machine.store / paths[0]).write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    assert ("contents", "failed", f"{paths[0]}: not read: it is not UTF-8.") in troubles(apply=True)
    assert (machine.store / fact.path).exists()


def test_troublesome_names_are_reported_and_never_touched(machine, paths):
    folder = (machine.store / paths[0]).parent
    shutil.copy(machine.store / paths[0], folder / "twin.md")
    names = ["a (Kim's conflicted copy).md", "Up.md", "up.md", "a:b.md", "が.md", unicodedata.normalize("NFD", "が.md")]
    for name in names:
        (folder / name).write_text("text")
    (folder / os.fsdecode(b"\x8c\x8e.md")).write_text("text")
    before = set(folder.iterdir())
    said = " ".join(text for _, _, text in troubles(apply=True))
    for cause in ("conflict copy", "to macOS", "cannot hold", "there twice", "not UTF-8 text", "stands for its id"):
        assert cause in said
    assert set(folder.iterdir()) == before


def test_a_predecessors_store_is_only_looked_at(machine):
    shutil.copytree(DATA / "predecessor-store/memory", machine.store, dirs_exist_ok=True)
    before = contents(machine)
    assert {check for check, _, _ in troubles()} == {"pages"}
    ours = [machine.store / "store.toml", *machine.store.glob(".store-id/*")]
    assert {file: data for file, data in contents(machine).items() if file not in ours} == before
    assert troubles(apply=True) == [] and troubles() == []


def test_nothing_is_judged_without_the_store(machine, paths):
    machine.unplug()
    [(check, verdict, text)] = troubles(apply=True)
    assert (check, verdict) == ("catalog", "failed") and "mount it" in text


def test_a_pages_conflict_copy_is_not_called_unread(machine, paths):
    shutil.copy(machine.store / "wiki/index.md", machine.store / "wiki/index (Kim's conflicted copy).md")
    [text] = [text for check, _, text in troubles() if check == "names"]
    assert "notes typed into it are added to its page" in text
    assert "not read" not in text
