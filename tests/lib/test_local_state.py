"""What a machine keeps for one store never reaches another, and outlasts an update."""

import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest
import pyzstd

from lib.catalog import mirror, tables, vanished
from lib.formats import front_matter
from lib.places import ROOT
from lib.privacy import pauses
from lib.text import fingerprint
from recording.activity import forgetting as activity
from recording.activity import stretches
from recording.activity.events import Event
from tests.support.control import command, forget, parrot, record, save
from tests.support.machine import DATA, make_store
from tests.support.model import wait_until
from tests.support.notes import hits
from tests.support.sessions import Session, import_past
from tests.support.traces import holders


def text_of(store, folder="raw"):
    return "".join(file.read_text() for file in store.glob(f"{folder}/**/*.md"))


def point_at(machine, store):
    machine.store = store
    machine.configure(memories_dir=str(store))


@pytest.fixture
def other(new_machine, tmp_path):
    """A machine with a store of its own."""
    return new_machine("other", make_store(tmp_path / "other-store"))


@pytest.mark.parametrize("words", [("wiki", "rebuild"), ("wiki", "reconcile", "--apply")])
def test_a_command_on_another_store_mixes_nothing(machine, other, monkeypatch, words):
    (machine.store / "store.toml").write_text('private_kinds = ["diary"]')
    save(machine, "zqprivate")
    machine.flush()
    machine.unplug()
    save(machine, "zqstaged", "minutes")
    forget(other, everything=True)
    save(other, "zqtheirs")
    other.flush()
    monkeypatch.setenv("MEMORIES_DIR", "")
    command(*words, "--memories-dir", other.store)
    monkeypatch.delenv("MEMORIES_DIR")
    assert "zqstaged" not in text_of(other.store)
    assert not hits(machine, "zqtheirs")
    assert not hits(machine, "zqprivate", agent=True)
    assert hits(machine, "zqprivate")
    machine.plug_in()
    machine.flush()
    assert "zqstaged" in text_of(machine.store)


def test_a_session_goes_to_the_store_that_its_hook_was_given(machine, other, monkeypatch):
    machine.flush()
    Session(machine).turn("zqusual").hook()
    machine.env["MEMORIES_DIR"] = str(other.store)
    Session(machine).turn("zqelsewhere").hook()
    machine.flush()
    monkeypatch.setenv("MEMORIES_DIR", str(other.store))
    Session(machine).turn("zqunannounced")
    machine.flush()
    monkeypatch.delenv("MEMORIES_DIR")
    machine.flush()
    assert [word for word in ("zqusual", "zqelsewhere", "zqunannounced") if word in text_of(other.store)] == [
        "zqelsewhere"
    ]
    assert "zqelsewhere" not in text_of(machine.store)
    assert "zqunannounced" in text_of(machine.store)


def test_staged_files_follow_a_store_to_another_mount_path(machine, tmp_path):
    machine.flush()
    moved = machine.store.rename(tmp_path / "store-1")
    save(machine, "zqstaged")
    point_at(machine, moved)
    assert machine.flush() == []
    assert "zqstaged" in text_of(moved)


def test_staged_files_wait_for_their_own_store(machine, other):
    first = machine.store
    machine.flush()
    machine.unplug()
    save(machine, "zqstaged")
    assert "wait in" in command("setup", "--yes", "--store", other.store)
    machine.flush()
    assert "zqstaged" not in text_of(other.store)
    machine.plug_in()
    point_at(machine, first)
    machine.flush()
    assert "zqstaged" in text_of(first)


def test_what_is_staged_before_any_store_was_reached_goes_to_the_first(machine, other):
    machine.unplug()
    shutil.copytree(DATA / "predecessor-store/raw-staging", machine.staging)
    save(machine, "zqstaged")
    point_at(machine, other.store)
    machine.flush()
    assert len(other.episodes()) == 2


def test_another_store_at_the_same_path_is_not_used_until_setup(machine, other):
    for one in (machine, other):
        one.flush()
    machine.unplug()
    save(machine, "zqstaged")
    other.store.rename(machine.store)
    assert "holds another store" in machine.flush()[0]
    command("setup", "--yes", "--store", machine.store)
    assert machine.flush() == []
    assert "zqstaged" not in text_of(machine.store)
    machine.store.rename(other.store)
    machine.plug_in()
    command("setup", "--yes", "--store", machine.store)
    machine.flush()
    assert "zqstaged" in text_of(machine.store)


def test_forgetting_everything_on_a_new_laptop_erases_nothing_of_the_store_that_it_joins(machine, other):
    shared = Session(other).turn("zqshared")
    record(shared)
    save(other, "zqhistory")
    other.flush()
    own = Session(machine).turn("zqgonexk")
    shutil.copy(shared.file, own.file.parent)  # as when a laptop is set up from the last one
    import_past(machine)
    forget(machine, everything=True)
    record(Session(machine).turn("zqlater", at=own.now + 3700))
    command("setup", "--yes", "--store", other.store)
    machine.store = other.store
    machine.flush()
    other.run("flush")  # in this process it would find the laptop's transcripts
    assert "zqhistory" in text_of(other.store)
    assert "zqshared" in text_of(other.store)
    assert "zqlater" in text_of(other.store)
    assert holders("zqgonexk", machine, other) == []
    shared.file, shared.machine = own.file.with_name(shared.file.name), machine
    record(shared.turn("zqcontinued", at=own.now + 3700))
    (snapshot,) = other.store.glob(f"raw/session-source/*/*{shared.id[:8]}*")
    assert b"zqshared" in pyzstd.decompress(snapshot.read_bytes())
    assert b"zqcontinued" in pyzstd.decompress(snapshot.read_bytes())


def test_what_a_store_has_forgotten_erases_nothing_that_a_laptop_brings(machine, other):
    record(Session(machine).turn("zqsession"))
    save(machine, "zqminutes", "minutes")
    machine.flush()
    page = machine.store / "wiki/projects/shop.md"
    page.write_text(page.read_text().replace("\n## ", "\nzqnote\n\n## ", 1))
    machine.flush()
    assert list(machine.store.glob("edits/note/*"))
    record(Session(other).turn("zqgonexk"))
    forget(other, everything=True)
    command("setup", "--yes", "--store", other.store)
    for one in (machine, other, machine):
        assert one.flush() == []
    assert "zqsession" in text_of(other.store)
    assert "zqminutes" in text_of(other.store)
    assert "zqnote" in text_of(other.store, "wiki")


def test_forgetting_before_the_store_was_ever_reached_erases_nothing_unseen(machine, new_machine):
    save(desktop := new_machine("desktop"), "zqhistory")
    desktop.flush()
    machine.unplug()
    record(Session(machine).turn("zqgonexk"))
    forget(machine, everything=True)
    machine.plug_in()
    import_past(machine)
    for one in (machine, desktop):
        assert one.flush() == []
    assert "zqhistory" in text_of(machine.store)
    assert holders("zqgonexk", machine, desktop) == []


def test_forgotten_activity_holds_only_in_its_own_store(machine, other):
    for one, used, erased in ((machine, "Mail", "Notes"), (other, "Notes", "Mail")):
        with one.memory() as memory:
            memory.share()
            documents = stretches.documents([Event(1_780_000_000, 1_780_000_600, used, f"In {used}")])
            stretches.save(memory, fingerprint(used), memory.host, documents)
            activity.forget(memory, activity.describe(erased))
        one.flush()
    command("setup", "--yes", "--store", other.store)
    for one in (machine, other, machine):
        one.flush()
    assert sorted(meta["apps"] for meta, _ in other.episodes("activity").values()) == [["Mail"], ["Notes"]]


def test_a_worker_started_for_another_store_records_each_session_in_its_own(machine, other):
    machine.flush()
    Session(machine).turn("zqusual").hook("SessionEnd")
    machine.env["MEMORIES_DIR"] = str(other.store)
    machine.allow_worker()
    Session(machine).turn("zqelsewhere").hook("SessionEnd")
    wait_until(lambda: machine.episodes() and other.episodes())
    assert [meta["title"] for meta, _ in machine.episodes().values()] == ["Zqusual"]
    assert [meta["title"] for meta, _ in other.episodes().values()] == ["Zqelsewhere"]


def test_a_laptops_retention_does_not_replace_that_of_the_store_that_it_joins(machine, other):
    other.run("types", "create", "runs")
    command("types", "create", "runs", "--retention-days", "1")
    command("setup", "--yes", "--store", other.store)
    assert len(list(other.store.glob("edits/typechange/*"))) == 1


@pytest.fixture
def updated(machine, model):
    """A machine as 4.0.0 left it, with its store away."""
    with tarfile.open(DATA / "state-4.0.0/state.tar.xz") as archive:
        archive.extractall(machine.home, filter="data")
    point_at(machine, machine.home / "nas")
    with closing(sqlite3.connect(machine.places.state / "catalog.db")) as db, db:
        db.execute("UPDATE scans SET store = ?", (str(machine.store),))
    with closing(sqlite3.connect(machine.places.state / "queue.db")) as db, db:
        for table, column in (("jobs", "payload"), ("notes", "value")):
            moved = f"CAST(replace({column}, '/home/dev', ?) AS BLOB)"
            db.execute(f"UPDATE {table} SET {column} = {moved}", (str(machine.home),))
    model.answer = parrot
    machine.use_model(model)
    machine.unplug()
    return machine


@pytest.mark.parametrize("word", ["zqsummarized", "zqminutes", "zqprivate", "zqnote", "zqstaged", "zqtrain"])
def test_after_an_update_search_works_with_the_store_away(updated, word):
    assert hits(updated, word)


def test_an_update_keeps_all_local_state_and_pays_for_no_summary_again(updated, model):
    before = (updated.places.state / "catalog.db").read_bytes()
    assert not hits(updated, "zqprivate", agent=True)
    assert len(pauses.intervals(updated.places)) == 1
    updated.flush()
    import_past(updated)
    updated.plug_in()
    assert updated.flush() == []
    assert len(updated.episodes()) == 6
    assert "zqnote" in text_of(updated.store, "wiki")
    assert holders("zqforgotten", updated) == []
    assert ["zqqueued" in call.text for call in model.calls if call.wants("open_threads")] == [True]
    assert not [call for call in model.calls if call.wants("people")]
    assert (updated.places.state / "catalog.db").read_bytes() == before
    with updated.memory() as memory:
        for path in updated.episodes():
            assert mirror.content(memory.db, path) == (updated.store / path).read_bytes()


def test_episodes_that_vanish_before_the_first_scan_after_an_update_are_kept(updated):
    updated.plug_in()
    shutil.rmtree(updated.store / "raw/minutes")
    updated.flush()
    with updated.memory() as memory:
        (kept,) = [file for file in vanished.every(memory.db) if file.episode]
        meta, body = front_matter.parse(vanished.content(memory.db, kept))
    assert meta["participants"] == ["森川千夏"]
    assert body == "Agreed on zqminutes\n"


def test_a_store_without_an_id_is_recognised_at_another_path(updated):
    point_at(updated, updated.home / "nas-away")
    updated.flush()
    assert "zqstaged" in text_of(updated.store)


def test_forgetting_reaches_the_catalog_of_an_earlier_release(updated):
    updated.plug_in()
    updated.flush()
    forget(updated, everything=True)
    assert holders("zqminutes", updated) == []


def test_two_releases_keep_a_catalog_each(machine, monkeypatch):
    save(machine, "zqkept")
    machine.flush()
    machine.unplug()
    with monkeypatch.context() as newer:
        newer.setattr(tables, "VERSION", tables.VERSION + 1)
        newer.setattr(tables, "NAME", f"catalog-{tables.VERSION}.db")
        assert hits(machine, "zqkept")
    assert hits(machine, "zqkept")
    assert len(list(machine.catalog.parent.glob("catalog-*.db"))) == 2


def on_a_full_disk(machine, script):
    """Runs it with the machine's state on a file system that has no free block."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    fill = """cp -a .local saved && mount -t tmpfs -o size=4m small .local && cp -a saved/. .local
              cat /dev/zero >.local/filler 2>/dev/null; set -e; episodic=$0"""
    return machine.call("unshare", "-rm", "sh", "-c", f"{fill}\n{script}", ROOT / "bin/episodic").stdout


def test_status_and_search_work_on_a_full_disk(machine):
    machine.flush()
    save(machine, "A zqunindexed day")
    printed = on_a_full_disk(machine, '"$episodic" status; echo ===; "$episodic" search zqunindexed')
    assert "zqunindexed" in printed.partition("===")[0]
    assert "zqunindexed" in printed.partition("===")[2]


def test_search_works_when_an_update_finds_the_disk_full(updated):
    assert "basket" in on_a_full_disk(updated, '"$episodic" search basket')
