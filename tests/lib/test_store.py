import shutil
import unicodedata

import msgspec
import pytest

from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.formats import edits, facts
from lib.store import publishing, saving, scanning
from tests.support.machine import DATA

PATH = "raw/minutes/2026-05-01/100000_がいよう-abcdef.md"


def save(machine, body, path=PATH, **meta):
    with machine.memory() as memory:
        saving.save_episode(memory, path, {"kind": "minutes", "id": "abcdef0123456789", "title": "t", **meta}, body)


def test_a_save_is_readable_while_the_store_is_away_and_arrives_when_it_returns(machine):
    machine.unplug()
    save(machine, "first")
    assert "not mounted" in machine.flush()[0]
    assert not machine.store.exists()
    with machine.memory() as memory:
        printed = str(memory.file_of(PATH))
        assert printed.endswith("__staged.md")
        assert memory.resolve("abcdef").body == "first"
    machine.plug_in()
    assert machine.flush() == []
    assert machine.episodes()[PATH][1] == "first"
    assert not list(machine.staging.rglob("*.md"))
    with machine.memory() as memory:
        assert memory.resolve(printed).staged is False


def test_every_revision_is_kept_in_order_even_those_made_offline(machine):
    save(machine, "one")
    machine.flush()
    machine.unplug()
    save(machine, "two")
    save(machine, "three")
    machine.plug_in()
    machine.flush()
    with machine.memory() as memory:
        revisions = memory.episodes.revisions("abcdef0123456789")
    assert [(r.body, r.status) for r in revisions] == [
        ("one", "superseded"),
        ("two", "superseded"),
        ("three", "active"),
    ]
    assert revisions[2].text("supersedes") == revisions[1].path


def test_a_digest_never_supersedes_a_summary(machine):
    save(machine, "summary")
    machine.flush()
    save(machine, "digest", summary="digest")
    machine.flush()
    assert machine.episodes()[PATH][1] == "summary"


def test_the_catalog_follows_files_added_edited_and_removed_by_hand(machine):
    file = machine.store / unicodedata.normalize("NFD", PATH)
    file.parent.mkdir(parents=True)
    for body in ("# mine", "# mind"):
        file.write_text(body)
        machine.flush()
        with machine.memory() as memory:
            assert [(e.path, e.title) for e in memory.episodes.find()] == [(PATH, body[2:])]
    file.unlink()
    machine.flush()
    with machine.memory() as memory:
        assert memory.episodes.find() == []
        assert "episode" in [change.area for change in changes.pending(memory.db, "someone")]


@pytest.mark.parametrize(
    "name",
    ["._100000_a.md", "100000_a.sync-conflict-20260501-1.md", "100000_a (Kim's conflicted copy).md", "100000_a 2.md"],
)
def test_a_sync_tools_copies_are_not_episodes(machine, name):
    (machine.store / "raw/minutes/2026-05-01").mkdir(parents=True)
    (machine.store / "raw/minutes/2026-05-01" / name).write_text("text")
    machine.flush()
    with machine.memory() as memory:
        assert memory.episodes.find() == []


def test_a_users_file_is_read_whatever_the_case_of_its_ending(machine):
    (machine.store / "raw").mkdir()
    (machine.store / "raw/NOTES.MD").write_text("# Mine")
    machine.flush()
    with machine.memory() as memory:
        assert [episode.title for episode in memory.episodes.find()] == ["Mine"]


def test_a_damaged_catalog_is_filled_again(machine):
    save(machine, "kept")
    machine.flush()
    machine.catalog.write_bytes(b"damage" * 1000)
    machine.run("flush")
    with machine.memory() as memory:
        assert memory.resolve("abcdef").body == "kept"


def test_facts_and_edits_reach_the_other_machine(machine, new_machine):
    class Word(msgspec.Struct):
        TYPE = "word"

        text: str

    with machine.memory() as memory:
        saving.save_fact(memory, "ab", "f1", {"ab": "x"}, Word("answer"))
        saving.save_edit(memory, Word("first"))
        saving.save_edit(memory, Word("second"))
    machine.flush()
    other = new_machine("other")
    other.flush()
    with other.memory() as memory:
        assert facts.about(memory.db, Word, "ab")["f1"].answer == Word("answer")
        assert [edit.payload.text for edit in edits.every(memory.db, Word)] == ["first", "second"]


def test_a_predecessors_store_and_staging_are_read_in_place(machine):
    shutil.copytree(DATA / "predecessor-store/memory", machine.store, dirs_exist_ok=True)
    shutil.copytree(DATA / "predecessor-store/raw-staging", machine.staging)
    machine.flush()
    with machine.memory() as memory:
        assert len(memory.episodes.find()) == 10
        assert memory.resolve("3f9c2a71").title == "差分同期の試作"
        assert memory.episodes.snapshot(memory.resolve("b84e07d2"))
        assert memory.settings.language == "ja"
    assert (machine.store / "raw/minutes/2026-05-22/114500_2.md").exists()


def test_a_newer_format_is_refused_and_left_alone(machine):
    (machine.store / "store.toml").write_text("format = 2\n")
    assert "newer than this release" in machine.run("flush", code=2).stderr
    assert (machine.store / "store.toml").read_text() == "format = 2\n"


def test_a_store_that_is_slow_to_scan_is_scanned_less_often_except_by_a_flush(machine):
    machine.flush()
    (machine.store / "raw").mkdir()
    (machine.store / "raw/mine.md").write_text("# Mine")
    with machine.memory() as memory:
        memory.values.set(scanning.IDLE_SCAN_SECONDS, 100)
        assert not scanning.scan_when_rested(memory) and not memory.episodes.find()
    machine.flush()
    with machine.memory() as memory:
        assert [episode.title for episode in memory.episodes.find()] == ["Mine"]


def test_publishing_tells_the_catalogs_followers(machine):
    machine.unplug()
    save(machine, "first")
    machine.plug_in()
    with machine.memory() as memory:
        Derived(name="someone", version=1, apply=lambda memory, batch: None).update(memory)
        publishing.publish_waiting(memory)
        assert [change.key for change in changes.pending(memory.db, "someone")] == ["abcdef0123456789"]
