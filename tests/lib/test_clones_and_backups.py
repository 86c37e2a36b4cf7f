"""A restored store.toml, a cloned Mac, and a session that two machines continue."""

import os
import shutil
import time

import pytest

from lib import machine as this_machine
from session.capture import snapshot
from session.events import Prompt
from tests.support.control import forget, record
from tests.support.sessions import Session


def private_kinds(machine):
    machine.flush()
    with machine.memory() as memory:
        return memory.settings.private_kinds


def make_private(machine, kinds):
    with machine.memory() as memory:
        memory.change_setting(["private_kinds"], kinds)


def test_a_restored_store_toml_makes_no_private_kind_visible(machine, new_machine, tmp_path):
    settings = machine.store / "store.toml"
    settings.write_text('language = "ja"  # ours\n')
    os.utime(settings, (time.time() - 86400,) * 2)
    backup = shutil.copy2(settings, tmp_path / "backup.toml")
    make_private(machine, ["diary"])
    shutil.copy2(backup, settings)
    assert private_kinds(machine) == ("diary",)
    assert private_kinds(new_machine("other")) == ("diary",)
    assert "# ours" in settings.read_text()


@pytest.mark.parametrize("by_hand", [True, False])
def test_the_user_can_make_a_kind_visible_again_for_every_machine(machine, new_machine, by_hand):
    other = new_machine("other")
    make_private(machine, ["diary"])
    assert private_kinds(other) == ("diary",)
    if by_hand:
        (machine.store / "store.toml").write_text("private_kinds = []\n")
    else:
        make_private(machine, [])
    assert private_kinds(other) == ()
    assert private_kinds(machine) == ()


def test_a_mac_keeps_its_id_and_its_clone_takes_a_new_one(tmp_path, monkeypatch):
    def host(folder, hardware):
        monkeypatch.setattr(this_machine, "_hardware_id", lambda: hardware)
        return this_machine.host(tmp_path / folder, 8)

    before_the_update = host("old", b"")
    assert host("old", b"old mac") == before_the_update
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    clone = host("new", b"new mac")
    assert clone != before_the_update
    assert host("new", b"new mac") == clone
    assert host("new", b"") == clone
    assert host("old", b"old mac") == before_the_update


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_session_continued_on_two_machines_keeps_the_turns_of_both(machine, new_machine, is_forgotten):
    other = new_machine("other")
    record(here := Session(machine).turn("first"))
    there = Session(other, start=here.now + 100)
    there.id, there.file = here.id, there.file.with_name(here.file.name)
    shutil.copy(here.file, there.file)
    record(there.turn("zqthere"))
    here.now += 200
    machine.unplug()
    record(here.turn("zqhere"))
    if is_forgotten:
        forget(machine, since=there.now - 50, until=there.now + 50)
    machine.plug_in()
    machine.flush()
    (file,) = machine.store.glob("raw/session-source/*/*.zst")
    prompts = [event.text for event in snapshot.load(file.read_bytes()).events() if isinstance(event, Prompt)]
    assert prompts == (["first", "zqhere"] if is_forgotten else ["first", "zqthere", "zqhere"])
    ((_, report),) = machine.episodes("session").values()
    assert "zqhere" in report
    assert ("zqthere" in report) != is_forgotten
