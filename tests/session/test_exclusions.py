import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.control import command, record
from tests.support.machine import DATA
from tests.support.sessions import Session, git, import_past, make_repository


def titles(machine):
    return sorted(meta["title"] for meta, _ in machine.episodes("session").values())


@pytest.fixture
def tram(machine):
    folder = make_repository(machine.home / "code/tram", "https://example.com/acme/tram.git")
    (folder / ".episodic-ignore").touch()
    return folder


@pytest.mark.parametrize("first", ["checkout", "worktree", "worktree alone"])
def test_a_removed_codex_worktree_is_excluded_by_its_remote(machine, tram, first):
    checkout, worktree = (machine.home / file.name for file in sorted(DATA.glob("excluded-repo-worktree/*")))
    for file in (checkout, worktree):
        file.write_text((DATA / "excluded-repo-worktree" / file.name).read_text().replace("@HOME@", str(machine.home)))
    os.utime(checkout if first == "checkout" else worktree, (1, 1))
    if first == "worktree alone":
        checkout.unlink()
        (machine.home / ".codex").mkdir()
        (machine.home / ".codex/config.toml").write_text(f'[projects."{tram}"]\ntrust_level = "trusted"\n')
    assert set(import_past(machine, *machine.home.glob("rollout-*"))) == {"excluded"}


@pytest.mark.parametrize("rule", ["ignore file", "exclude", "include"])
def test_removed_worktrees_follow_their_repository_in_every_tools_layout(machine, tram, rule):
    layouts = [
        "code/tram/.claude/worktrees/fares",
        "code/tram/.worktrees/kim/fares",
        "code/tram-fares/src",
        "code/tram.fares",
        "code/tram.worktrees/fares",
        ".claude-worktrees/tram/calm-otter",
        ".codex/worktrees/9f1c/tram",
        ".cursor/worktrees/tram/abc",
        "conductor/workspaces/tram/lisbon",
        "unpruned",
    ]
    git(tram, "worktree", "add", machine.home / "unpruned")
    shutil.rmtree(machine.home / "unpruned")
    others = ["code/bus", "code/tramway", "code/tram-docs", ".codex/worktrees/9f1c/bus"]
    (machine.home / "code/tram-docs").mkdir()
    if rule == "ignore file":
        (machine.home / ".claude.json").write_text(json.dumps({"projects": {str(tram): {}}}))
    else:
        (tram / ".episodic-ignore").unlink()
        machine.configure(**{f"{rule}_projects": ["~/code/tram"]})
    for folder in layouts + others:
        Session(machine, machine.home / folder).turn(folder)
    import_past(machine)
    recorded = {meta["cwd"] for meta, _ in machine.episodes("session").values()}
    assert recorded == {str(machine.home / folder) for folder in (layouts if rule == "include" else others)}


def test_a_worktree_anywhere_stays_excluded_until_the_exclusion_is_lifted(machine, tram):
    git(tram, "worktree", "add", machine.home / "anywhere")
    record(Session(machine, machine.home / "anywhere").turn("secret"))
    git(tram, "worktree", "remove", machine.home / "anywhere")
    assert import_past(machine) == {"excluded": 1}
    (tram / ".episodic-ignore").unlink()
    assert import_past(machine) == {"recorded": 1}


def test_an_ignore_file_still_holds_after_its_folder_is_deleted(machine, tram):
    record(Session(machine, tram).turn("secret"))
    shutil.rmtree(tram)
    assert import_past(machine) == {"excluded": 1}


def test_excluding_one_clone_leaves_another_recorded(machine, tram):
    record(Session(machine, tram).turn("secret"))
    record(Session(machine, make_repository(machine.home / "open", "git@example.com:acme/tram")).turn("open"))
    assert titles(machine) == ["Open"]


@pytest.mark.parametrize("disk_ignores_case", [True, False])
def test_globs_ignore_case_where_the_disk_does(machine, disk_ignores_case):
    (folder := machine.home / "Clients/Acme").mkdir(parents=True)
    if disk_ignores_case:
        (machine.home / "cLIENTS").symlink_to("Clients")
        (machine.home / "Clients/aCME").symlink_to("Acme")
    machine.configure(exclude_projects=["~/clients/*"])
    Session(machine, folder).turn("work")
    assert import_past(machine) == {"excluded" if disk_ignores_case else "recorded": 1}


def test_extract_shows_nothing_that_an_exclusion_kept_out(machine, tram):
    session = Session(machine).turn("in the open")
    session.cwd = str(tram)
    record(session.turn("under the agreement"))
    record(whole := Session(machine, tram).turn("under the agreement"))
    shutil.rmtree(tram)
    shown = command("extract", session.id, "list-decisions")
    assert "in the open" in shown
    assert "agreement" not in shown
    assert "excluded" in command("extract", whole.id, "list-decisions", code=2)


@pytest.mark.parametrize("denied", ["config", ".git"])
def test_a_denied_repository_keeps_its_remote_and_its_project(machine, monkeypatch, denied):
    main = make_repository(machine.home / "Documents/api", "git@example.com:acme/api.git")
    folder = main if denied == "config" else main / ".worktrees/fix"
    git(main, "worktree", "add", main / ".worktrees/fix")
    record(live := Session(machine, folder).turn("before"))
    read = Path.read_bytes

    def deny(path):
        if path.name == denied:
            raise PermissionError(1, "Operation not permitted")
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", deny)
    record(live.turn("goes on"))
    record(Session(machine, folder).turn("new"))
    found = [(meta["project"], meta["repository"]) for meta, _ in machine.episodes("session").values()]
    assert found == [("api", "example.com/acme/api")] * 2
