"""The store, or this machine's own disk, lets us down."""

import os
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from bin.drain import drain
from lib.catalog import mirror
from lib.errors import StoreAway
from lib.local_values import Key
from lib.store import publishing, saving, scanning, share, share_process, staging
from lib.work.tasks import Chore, Handler, Priority
from tests.support.machine import make_store
from tests.support.model import wait_until
from tests.support.wiki import pages, record, save

TEXT = Key("", str, "")


@contextmanager
def small_disk(folder, size):
    folder.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "-l", folder], check=True)


def fill(disk, spare=0):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**16))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - spare)


def sabotage(monkeypatch, code):
    monkeypatch.setattr(share_process, "_PROGRAM", f"import os, signal, time\n{code}\n{share_process._PROGRAM}")


def bodies(machine):
    return sorted(body for _, body in machine.episodes().values())


@pytest.mark.parametrize("state", ["full", "read-only"])
def test_a_store_that_takes_no_writes_is_still_read_and_gets_everything_later(tmp_path, new_machine, state):
    with small_disk(tmp_path / "nas", "1m") as disk:
        machine, other = new_machine("home", make_store(disk)), new_machine("other", disk)
        save(other, 0)
        other.flush()
        fill(disk) if state == "full" else subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        assert machine.run("diary", input="Kept").stdout.endswith("__staged.md\n")
        assert "refused to write" in machine.flush()[0]
        with machine.memory() as memory:
            assert len(memory.episodes.find()) == 2
        (disk / "filler").unlink() if state == "full" else subprocess.run(["mount", "-o", "remount,rw", disk])
        assert machine.flush() == [] and len(bodies(machine)) == 2 and not list(disk.rglob(".episodic-tmp-*"))


def test_a_full_local_disk_refuses_a_save_clearly_and_pays_for_no_answer(tmp_path, new_machine, model):
    with small_disk(tmp_path / "disk", "32m") as disk:
        machine = new_machine("disk/home")
        machine.use_model(model)
        machine.run("minutes", "--title", "Before", input="Saved in time")
        fill(disk)
        assert "Nothing was saved" in machine.run("diary", input="Refused", code=3).stderr
        assert "Traceback" not in machine.run("flush", code=1).stderr
        fill(disk, spare=2**23)
        assert "too full" in machine.flush()[0] and model.calls == []
        (disk / "filler").unlink()
        assert machine.flush() == [] and len(bodies(machine)) == 1 and model.calls


def test_processes_that_cannot_be_killed_stay_few_and_an_idle_one_blocks_nothing(machine, monkeypatch):
    with machine.memory() as idle:
        idle.share()
        with monkeypatch.context() as hang:
            sabotage(hang, "signal.alarm = lambda _: 0\nos.path.isfile = lambda _: time.sleep(600)")
            hang.setattr(subprocess.Popen, "kill", lambda _: None)
            hang.setattr(saving, "PUBLISH_WAIT_SECONDS", 0.1)
            for number in range(7):
                (machine.places.state / share.HUNG).unlink(missing_ok=True)  # as if all had begun at once
                with machine.memory() as memory:
                    assert saving.hand_over(memory, save(machine, number)).name.endswith("__staged.md")
        stuck = [process for process in machine.processes() if "time.sleep(600)" in " ".join(process.cmdline())]
        assert len(stuck) == share_process.SLOTS
        for process in stuck:
            process.kill()
        assert machine.flush() == [] and len(bodies(machine)) == 7
        assert not (machine.places.state / share.HUNG).exists()


def test_a_stuck_process_ends_by_itself_when_nobody_is_left_to_kill_it(machine, monkeypatch):
    sabotage(monkeypatch, "os.path.isfile = lambda _: time.sleep(600)")
    monkeypatch.setattr(subprocess.Popen, "kill", lambda _: None)
    with machine.memory() as memory, pytest.raises(StoreAway):
        memory.share(give_up_at=time.monotonic() + 0.1)
    assert wait_until(lambda: not machine.processes(), 30)


def test_the_first_worker_after_a_hang_finds_the_store_back(machine, monkeypatch):
    monkeypatch.setattr(share, "PROBE_SECONDS", 9)
    (machine.places.state / share.HUNG).write_text("1")
    save(machine, 0)
    with machine.memory() as memory:
        assert drain(memory) == [] and bodies(machine) == ["Body 0."]


def test_a_write_into_a_bare_mount_point_does_not_count(machine, monkeypatch):
    machine.flush()
    path, canary = save(machine, 0), str(machine.store / ".mount-canary")
    sabotage(monkeypatch, f"real = os.replace\nos.replace = lambda a, b: (os.unlink({canary!r}), real(a, b))")
    assert "not mounted" in machine.flush()[0] and list(staging.waiting(machine.staging)) == [path]


def stage_another(memory, job):
    saving.save_episode(memory, *record(2))


def test_an_unreadable_staged_file_holds_back_no_other(machine):
    bad = staging.file_for(machine.staging, save(machine, 0))
    bad.unlink()
    bad.symlink_to(bad.name)
    save(machine, 1)
    tasks = [
        Chore(publishing.publish_waiting, Priority.PUBLISH),
        Handler("x", stage_another, 9),
    ]
    with machine.memory(ignore_timers=True) as memory:
        memory.queue.put("x")
        [trouble] = drain(memory, tasks)
    assert "cannot be published" in trouble and bodies(machine) == ["Body 1.", "Body 2."]


def test_a_folder_that_may_not_be_opened_stops_no_scan_and_loses_nothing(machine, monkeypatch):
    save(machine, 0, "diary")
    machine.flush()
    (machine.store / "raw/own.md").write_text("Mine")
    closed = "real = os.scandir\ndef scandir(p):\n  if p.endswith('raw/diary'): raise PermissionError\n  return real(p)"
    sabotage(monkeypatch, f"{closed}\nos.scandir = scandir")
    with machine.memory() as memory:
        scanning.scan(memory)
        assert len(memory.episodes.find()) == 2
        assert [path for (path,) in memory.db.execute("SELECT path FROM files WHERE error NOT NULL")] == ["raw/diary/"]


def revisions(machine, path):
    with machine.memory() as memory:
        return [episode.body for episode in memory.episodes.revisions(memory.episodes.at(path).id)]


def test_a_save_that_overtakes_the_publisher_stays_the_newest(machine):
    path = save(machine, 0, body="one")
    seen = staging.waiting(machine.staging)[path]
    for body in ("two", "three", "four"):
        save(machine, 0, body=body)
    for number in (1, 2):  # as if the publisher had got so far, and those were kept elsewhere
        staging.file_for(machine.staging, path, number).unlink()
    save(machine, 0, body="five")
    with machine.memory() as memory:
        publishing.publish(memory, path, seen)
    machine.flush()
    assert revisions(machine, path) == ["three", "four", "five"]


def test_a_scan_does_not_undo_a_save_made_while_it_reads(machine, monkeypatch):
    path = save(machine, 0, body="one")
    machine.flush()
    (machine.store / path).touch()
    read = share.Share.read

    def read_then_save(self, name, *arguments, **options):
        data = read(self, name, *arguments, **options)
        if name == path:
            monkeypatch.setattr(share.Share, "read", read)
            with machine.memory() as memory:
                saving.hand_over(memory, save(machine, 0, body="two"))
        return data

    monkeypatch.setattr(share.Share, "read", read_then_save)
    with machine.memory() as memory:
        scanning.scan(memory)
    assert revisions(machine, path) == ["one", "two"]


def spoil(file: Path, table):
    """Overwrites a page in the middle of a table, which opening the file does not notice."""
    with closing(sqlite3.connect(file)) as db:
        leaves = [n for (n,) in db.execute("SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf'", (table,))]
    with file.open("r+b") as raw:
        raw.seek((leaves[len(leaves) // 2] - 1) * 4096)
        raw.write(b"\xff" * 4096)


def test_a_damaged_queue_keeps_what_can_be_read_and_the_work_goes_on(machine):
    machine.flush()
    with machine.memory() as memory:
        memory.values.set(TEXT.of("a"), "first")
        memory.values.set(TEXT.of("z"), "last")
        for number in range(40):
            memory.values.set(TEXT.of(f"seen/{number}"), "x" * 500)
    spoil(machine.places.state / "queue.db", "notes")
    save(machine, 0)
    assert machine.flush() == [] and bodies(machine) == ["Body 0."]
    with machine.memory() as memory:
        assert memory.values.get(TEXT.of("a")) == "first"
        assert memory.values.get(TEXT.of("z")) == "last"
        assert 20 < len(memory.values.under(TEXT.of("seen/"))) < 40


def test_a_damaged_catalog_loses_no_save(machine):
    save(machine, 0)
    machine.flush()
    for table in ("files", "edits_type"):
        spoil(machine.catalog, table)
    machine.run("diary", input="Typed just once")
    assert machine.flush() == [] and len(bodies(machine)) == 2 and "Record 0" in pages(machine)["minutes/202604.md"]


def test_an_answer_is_not_paid_for_again_after_a_crash_or_a_lost_catalog(machine, model, monkeypatch):
    machine.use_model(model)
    key = record(0)[1]["id"]
    save(machine, 0)
    absorb = mirror.absorb

    def die(db, path, *arguments, **options):
        if path.startswith("facts/account"):
            raise KeyboardInterrupt
        return absorb(db, path, *arguments, **options)

    with monkeypatch.context() as crash, pytest.raises(KeyboardInterrupt):
        crash.setattr(mirror, "absorb", die)
        machine.flush()
    machine.unplug()
    with machine.memory() as memory:
        memory.queue.put("wiki-read", key)
        drain(memory)
    machine.plug_in()
    machine.flush()
    assert sum(call.wants("people") for call in model.calls) == 1
    machine.unplug()
    machine.catalog.unlink()
    save(machine, 1)
    with machine.memory() as memory:
        memory.queue.put("wiki-read", record(1)[1]["id"])
    assert any("has been read again" in trouble for trouble in machine.flush())
    machine.plug_in()
    machine.flush()
    assert sum(call.wants("people") for call in model.calls) == 2
