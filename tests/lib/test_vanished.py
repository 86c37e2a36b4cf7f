"""Files that leave the store by accident are kept, and can be put back. Forgotten ones never are."""

import errno
import json
import os
import shutil
import time
from contextlib import nullcontext

import pytest

from lib import files
from lib.catalog import vanished
from lib.places import ROOT
from lib.store import io_helper, saving, share
from tests.support.control import announce, command, forget, parrot, save
from tests.support.sessions import Session
from tests.support.traces import holders


def contents(machine, *folders):
    found = (file for folder in folders or ("raw", "facts", "edits") for file in (machine.store / folder).rglob("*"))
    return {file.relative_to(machine.store).as_posix(): file.read_bytes() for file in found if file.is_file()}


def wipe(machine):
    """`rm -rf store/*`."""
    for entry in machine.store.glob("[!.]*"):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def back_up(machine):
    """Returns a function that puts the store back as it is now."""
    backup = shutil.copytree(machine.store, machine.store.with_name("backup"))
    return lambda: (wipe(machine), shutil.copytree(backup, machine.store, dirs_exist_ok=True))


def kept(machine):
    with machine.memory() as memory:
        return [file.path for file in vanished.every(memory.db)]


def titles(machine):
    with machine.memory() as memory:
        return sorted(episode.title for episode in memory.episodes.find())


def talk(session, word):
    for role, content in (("user", word), ("assistant", [{"type": "text", "text": f"About {word}"}])):
        time.sleep(0.002)
        session.now = time.time() - 1
        session.write(role, content)
    time.sleep(0.002)
    announce(session)
    session.machine.flush()


def revise(machine, episode, body, **meta):
    with machine.memory() as memory:
        saving.save_episode(memory, episode.path, memory.episodes.get(episode.id).meta | meta, body)
    machine.flush()


def start_session(machine):
    return machine.call(ROOT / "bin/session-start.sh", input="{}").stdout


def test_a_wiped_store_is_announced_and_comes_back_byte_for_byte(machine, model):
    model.answer = parrot
    machine.use_model(model)
    talk(Session(machine), "zqsession")
    revise(machine, save(machine, "zqminutes 議事録", "minutes"), "second\n")
    (machine.store / "raw/mine.md").write_bytes(b"\xef\xbb\xbf# Mine\r\n\r\nzqown\r\n")
    (machine.store / "wiki/mine.md").write_text("A page of my own\n")
    os.utime(machine.store / "raw/mine.md", (1.7e9, 1.7e9))
    machine.flush()
    before, pages, calls = contents(machine), contents(machine, "wiki"), len(model.calls)
    wipe(machine)
    machine.flush()
    assert titles(machine) == []
    assert "raw/" not in command("search", "zqown")
    assert contents(machine, "wiki") == {}
    assert "episodic restore" in json.loads(start_session(machine))["systemMessage"]
    assert "raw/mine.md" in command("status")
    assert "raw/mine.md" in command("restore")
    assert contents(machine) == {}
    command("restore", "--apply")
    machine.flush()
    assert contents(machine) == before
    assert contents(machine, "wiki") == pages
    assert len(model.calls) == calls
    assert kept(machine) == []
    assert "vanished" not in start_session(machine)


def test_a_mass_disappearance_rewrites_no_page_until_the_user_lets_the_files_go(machine):
    for text in ("zqfirst", "zqsecond"):
        save(machine, text, "minutes")
    machine.flush()
    pages = contents(machine, "wiki")
    shutil.rmtree(machine.store / "raw")
    machine.flush()
    assert contents(machine, "wiki") == pages
    command("restore", "--discard", "--apply")
    machine.flush()
    assert b"zqfirst" not in b"".join(contents(machine, "wiki").values())
    assert not list(machine.places.state.glob("alert-*"))


def test_one_file_deleted_by_hand_is_kept_quietly_for_thirty_days(machine):
    gone, _ = save(machine, "zqfirst", "minutes"), save(machine, "zqsecond", "minutes")
    machine.flush()
    (machine.store / gone.path).unlink()
    machine.flush()
    assert b"zqfirst" not in b"".join(contents(machine, "wiki").values())
    assert not list(machine.places.state.glob("alert-*"))
    for days, expected in ((29, [gone.path]), (31, [])):
        with machine.memory() as memory:
            memory.db.execute("UPDATE vanished SET noticed = ?", (time.time() - days * 86400,))
        machine.flush()
        assert kept(machine) == expected


def test_only_the_named_episode_is_restored_and_an_agent_sees_no_private_name(machine, monkeypatch):
    (machine.store / "store.toml").write_text('private_kinds = ["diary"]\n')
    wanted, diary = save(machine, "zqfirst", "minutes"), save(machine, "zqsecret")
    machine.flush()
    wipe(machine)
    assert "No vanished file" in command("restore", "nothing", "--apply", code=2)
    command("restore", wanted.id[:8], "--apply")
    assert kept(machine) == [diary.path]
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "zqsecret" not in command("restore") + command("restore", "--format", "json") + command("status")


def test_a_moved_or_edited_file_has_not_vanished(machine):
    file = machine.store / save(machine, "zqfirst", "minutes").path
    machine.flush()
    moved = file.rename(machine.store / "raw/moved.md")
    moved.write_text(moved.read_text() + "More.\n")
    machine.flush()
    assert kept(machine) == []


def test_a_restored_backup_loses_no_later_version_and_brings_back_nothing_forgotten(machine):
    session, secret, revised = Session(machine), save(machine, "zqwalrusk"), save(machine, "zqfirst", "minutes")
    talk(session, "zqearly")
    restore_backup = back_up(machine)
    talk(session, "zqlate")
    revise(machine, revised, "zqsecond\n")
    save(machine, "zqnewer", "minutes")
    forget(machine, secret.id)
    machine.flush()
    before = contents(machine)
    restore_backup()
    machine.flush()
    assert holders("zqwalrusk", machine) == []
    assert contents(machine, "edits") == {path: data for path, data in before.items() if path.startswith("edits/")}
    assert "an older version had taken its place" in command("restore")
    command("restore", "--apply")
    machine.flush()
    assert contents(machine).keys() == before.keys()
    assert [path for path, data in contents(machine).items() if before[path] != data and "__r" not in path] == []
    assert kept(machine) == []


def test_restoring_keeps_what_was_written_meanwhile(machine):
    episode = save(machine, "zqfirst", "minutes", updated_at="2026-01-01T00:00:00+00:00")
    machine.flush()
    restore_backup = back_up(machine)
    revise(machine, episode, "lost", updated_at="2026-01-02T00:00:00+00:00")
    restore_backup()
    machine.flush()
    revise(machine, episode, "later", updated_at="2026-01-03T00:00:00+00:00")
    command("restore", "--apply")
    with machine.memory() as memory:
        assert [one.body for one in memory.episodes.revisions(episode.id)] == ["zqfirst\n", "lost", "later"]


@pytest.mark.parametrize("selector", ["id", "since", "person", "everything"])
def test_forget_reaches_a_vanished_episode(machine, model, selector):
    model.answer = parrot
    machine.use_model(model)
    episode = save(machine, "zqwalrusk", "minutes", participants=["Aoki Ren"])
    machine.flush()
    wipe(machine)
    machine.flush()
    chosen = {"since": {"since": 0.0}, "person": {"person": "Aoki Ren"}, "everything": {"everything": True}}
    plan, _ = forget(machine, episode.id) if selector == "id" else forget(machine, **chosen[selector])
    assert [item.id for item in plan.items] == [episode.id]
    assert holders("zqwalrusk", machine) == []


def test_forgetting_part_of_a_vanished_session_keeps_the_rest(machine):
    session = Session(machine)
    talk(session, "zqstaying")
    since = time.time()
    talk(session, "zqwalrusk")
    shutil.rmtree(machine.home / ".claude")
    wipe(machine)
    machine.flush()
    forget(machine, since=since)
    command("restore", "--apply")
    assert holders("zqwalrusk", machine) == []
    assert b"zqstaying" in b"".join(contents(machine).values())


def test_a_range_that_begins_just_after_a_vanished_session_spares_it(machine):
    talk(Session(machine), "zqstaying")
    since = time.time()
    wipe(machine)
    forget(machine, since=since)
    command("restore", "--apply")
    assert b"zqstaying" in b"".join(contents(machine).values())


def test_a_session_that_goes_on_after_a_restored_backup_keeps_its_lost_turns(machine):
    session = Session(machine)
    talk(session, "zqearly")
    restore_backup = back_up(machine)
    talk(session, "zqmiddle")
    restore_backup()
    machine.flush()
    session.file.unlink()
    talk(session, "zqlatest")
    ((_, body),) = machine.episodes("session").values()
    assert "zqmiddle" in body


@pytest.mark.parametrize("vanishes_first", [False, True])
def test_what_another_machine_forgot_is_neither_kept_nor_restored(machine, new_machine, vanishes_first):
    other = new_machine("other")
    talk(Session(other), "zqwalrusk")
    for number in range(3):
        save(other, f"zqwalrusk {number}", "minutes")
    other.flush()
    machine.flush()
    if vanishes_first:
        wipe(machine)
        machine.flush()
    forget(other, everything=True)
    assert "No file has vanished" in command("restore", "--apply")
    assert holders("zqwalrusk", machine, other) == []
    assert not list(machine.places.state.glob("alert-*"))


def test_a_snapshot_that_expired_on_another_machine_is_not_kept(machine, new_machine):
    other = new_machine("other")
    session = Session(other)
    session.now = time.time() - 10 * 86400
    session.write("user", "zqold")
    session.write("assistant", [{"type": "text", "text": "Done"}])
    announce(session)
    other.flush()
    machine.flush()
    assert contents(machine, "raw/session-source")
    other.configure(snapshot_retention_days=1)
    other.flush()
    machine.flush()
    assert contents(machine, "raw/session-source") == {}
    assert kept(machine) == []


def test_an_emptied_tombstone_is_published_again(machine):
    forget(machine, save(machine, "zqwalrusk").id)
    machine.flush()
    before = contents(machine, "edits")
    for path in before:
        (machine.store / path).write_bytes(b"")
    machine.flush()
    assert contents(machine, "edits") == before


def evict(file):
    file.with_name(f".{file.name}.icloud").write_bytes(b"bplist00")
    file.unlink()


def test_an_icloud_placeholder_is_not_a_deletion(machine, new_machine):
    episode = save(machine, "zqevicted", "minutes")
    machine.flush()
    evict(machine.store / episode.path)
    evict(machine.store / ".mount-canary")
    assert machine.flush() == []
    assert titles(machine) == ["zqevicted"]
    assert kept(machine) == []
    other = new_machine("other", machine.store)
    other.flush()
    assert "iCloud" in other.json("status")["unparsable_files"][0]["error"]
    forget(machine, episode.id)
    assert not list(machine.store.glob("raw/**/*.icloud"))


def test_evicted_settings_are_not_replaced_by_defaults(machine):
    machine.flush()
    evict(machine.store / "store.toml")
    assert "iCloud" in machine.flush()[0]
    assert not (machine.store / "store.toml").exists()


def test_any_machine_removes_old_temporary_files(machine):
    (machine.store / "raw").mkdir()
    old = [machine.store / folder / f"{files.TEMPORARY}0therh0s-1" for folder in (".", "raw")]
    fresh = machine.store / "raw" / f"{files.TEMPORARY}0therh0s-2"
    for file in (*old, fresh):
        file.touch()
    for file in old:
        os.utime(file, (time.time() - 3 * 86400,) * 2)
    machine.flush()
    assert list(machine.store.rglob(f"{files.TEMPORARY}*")) == [fresh]


@pytest.mark.parametrize("failures", [1, 2])
def test_a_rename_that_fails_after_deleting_its_target_keeps_the_new_copy(tmp_path, monkeypatch, failures):
    target, rename, left = tmp_path / "folder/file", os.replace, iter(range(failures))
    files.write_atomic(target, b"old")

    def like_smbfs(source, destination):
        if next(left, None) is None:
            return rename(source, destination)
        target.unlink(missing_ok=True)
        raise OSError(errno.EBUSY, "Resource busy")

    monkeypatch.setattr(os, "replace", like_smbfs)
    with pytest.raises(OSError, match="busy") if failures > 1 else nullcontext():
        files.write_atomic(target, b"new")
    assert [file.read_bytes() for file in target.parent.iterdir()] == [b"new"]
    assert target.exists() == (failures == 1)


def test_a_denied_store_is_not_taken_for_an_unmounted_one(machine, monkeypatch):
    def deny(path):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    with monkeypatch.context() as patch, pytest.raises(OSError) as raised:
        patch.setattr(os, "stat", deny)
        io_helper._perform(str(machine.store), ".mount-canary", "check")
    assert raised.value.errno == io_helper.DENIED


@pytest.mark.parametrize("code", [io_helper.DENIED, errno.EPERM])
def test_status_names_the_permission_for_a_denied_share(machine, monkeypatch, code):
    machine.configure(memories_dir="/Volumes/memory")

    def answer(self, request, size, alone):
        return (0, None) if request[0] == "check" and code == errno.EPERM else (code, "Operation not permitted")

    monkeypatch.setattr(share.Share, "_exchange", answer)
    assert "Files & Folders > Network Volumes" in command("status")
