"""Machines that differ in clock, time zone, mount point and the spelling of names."""

import os
import shutil
import time
import unicodedata
from pathlib import Path

import msgspec
import pytest

from lib.formats import edits, layout
from lib.store import saving, scanning, staging
from tests.support.wiki import pages, save


class Word(msgspec.Struct):
    TYPE = "word"

    text: str


def settled(*machines):
    """The pages after a flush on each, which further flushes must leave untouched."""

    def stamps():
        return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in machines[0].store.rglob("*.md")}

    assert [machine.flush() for machine in machines] == [[]] * len(machines)
    before = stamps()
    for machine in machines:
        machine.flush()
        assert stamps() == before
    return pages(machines[0])


def drop_in(machine, path, text):
    file = machine.store / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def titles(machine):
    with machine.memory() as memory:
        return sorted(episode.title for episode in memory.episodes.find())


def test_clocks_and_mount_points_do_not_show_in_the_pages(machine, new_machine, tmp_path, monkeypatch, model):
    (tmp_path / "共有 disk").symlink_to(machine.store)
    other, now = new_machine("other", tmp_path / "共有 disk"), time.time
    flush = other.flush

    def flush_next_week():
        with monkeypatch.context() as skew:
            skew.setattr(time, "time", lambda: now() + 7 * 86400)
            return flush()

    other.flush = flush_next_week
    for number, each in enumerate((machine, other)):
        each.use_model(model)
        save(each, number, participants=["森川千夏"])
        each.flush()
    assert settled(machine, other)["people/森川千夏.md"].count("/raw/minutes/") == 2
    assert len({call.text for call in model.calls}) == len(model.calls)


def test_old_and_new_machines_agree_after_the_time_zone_changes_or_a_file_is_touched(machine, new_machine):
    drop_in(machine, "store.toml", 'timezone = "America/Los_Angeles"')
    drop_in(machine, "raw/minutes/2026-04-30/230000_late.md", "# Late")
    undated = drop_in(machine, "raw/minutes/undated.md", "# Undated")
    save(machine, 0)
    machine.flush()
    drop_in(machine, "store.toml", 'timezone = "Asia/Tokyo"')
    os.utime(undated, (1770000000.5,) * 2)
    found = settled(machine, new_machine("other"))
    assert "2026-04-30 — Late" in found["minutes/202604.md"] and "Undated" in found["minutes/202602.md"]


def test_a_file_rewritten_within_one_tick_of_a_skewed_server_is_noticed(machine):
    tick = int(time.time()) - 600
    for text in ("# One", "# Two"):
        os.utime(drop_in(machine, "raw/diary/a.md", text), (tick, tick))
        with machine.memory() as memory:
            scanning.scan(memory)
    assert titles(machine) == ["Two"]


def test_decomposed_names_are_read_revised_and_never_doubled(machine, new_machine):
    path = save(machine, 0, title="がいよう", participants=["ガルシア"])
    machine.flush()
    for file in list(machine.store.rglob("*.md")):
        file.rename(file.with_name(unicodedata.normalize("NFD", file.name)))
    drop_in(machine, f"raw/minutes/{unicodedata.normalize('NFD', 'ぶ')}/ぷ\ufa19.md", "# Mixed")
    save(other := new_machine("other"), 0, body="Revised", title="がいよう", participants=["ガルシア"])
    settled(other, machine)
    assert len(list((machine.store / path).parent.iterdir())) == 2 == len(titles(machine))
    assert len(list((machine.store / "wiki/people").iterdir())) == 1


def test_copies_count_for_nothing_in_any_folder(machine, new_machine):
    save(machine, 0, participants=["Mika Ito"])
    with machine.memory() as memory:
        saving.save_edit(memory, Word("once"))
        saving.save_fact(memory, "ab", "f", {}, Word("once"))
    before = settled(machine)
    marks = (" 2", " (1)", "-LAPTOP", ".sync-conflict-20260501-101010-ABCDEFG", " (森川 の競合コピー 2026-05-01)")
    for file in list(machine.store.glob("*/**/*.*")):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\x16\7")
        for mark in marks:
            shutil.copy(file, file.with_stem(file.stem + mark))
    other = new_machine("other")
    assert before.items() <= settled(machine, other).items()
    with other.memory() as memory:
        assert len(memory.episodes.find()) == len(edits.every(memory.db, Word)) == 1
        assert memory.db.execute("SELECT count(*) FROM facts").fetchone()[0] == 1


@pytest.mark.parametrize(
    "name", ["議事録　5月", "会議(競合分析)", "#1 kickoff", "at 9\u202fam", "Sprint 2", "999999_x"]
)
def test_a_users_own_names_are_not_taken_for_copies(name):
    assert layout.area(f"raw/minutes/2026-05-01/{name}.md") == "episode"


@pytest.mark.parametrize("path", ["facts/2026-05-01/a", "session/a", "2026-05-01/a", "raw/a", "session/2026-05-01/a"])
def test_a_staged_file_goes_where_it_was_meant_to(path):
    assert staging.path_for(Path("/s"), staging.file_for(Path("/s"), f"raw/{path}.md")) == f"raw/{path}.md"
