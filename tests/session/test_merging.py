import random

import pytest

from session import project, repository
from session.merging import grouping
from session.merging import projects as merging
from session.merging.grouping import Checkout
from tests.support.control import forget
from tests.support.sessions import Session, import_past

LOG = ("Bash", {"command": "git log --oneline"}, "a1b2c3d Round fares\nf00dfac Add stops")


def push(owner="acme", command="git push"):
    return "Bash", {"command": command}, f"To example.com:{owner}/tram.git\n   a1b2c3d..f00dfac  main -> main"


def reads(folder, *names):
    return [("Read", {"file_path": f"{folder}/{name}"}, "text") for name in names]


def record(machine, sessions):
    for folder, tools in sessions.items():
        Session(machine, folder).turn(f"Work in {folder}", tools=tools)
    import_past(machine)


def projects(machine):
    with machine.memory() as memory:
        merging.MERGED.update(memory)
        return {episode.text("cwd"): episode.project for episode in memory.episodes.find()}


@pytest.mark.parametrize(
    ("folder", "main"),
    [
        ("/home/dev/tram/.worktrees/kim/fix-fares", "/home/dev/tram"),
        ("/home/dev/tram/.claude/worktrees/a", "/home/dev/tram"),
        ("/home/dev/tram.worktrees/a", "/home/dev/tram"),
        ("/gone/conductor/workspaces/shop/lima", "/gone/conductor/workspaces/shop"),
        ("/Users/kim/.worktrees/shop/a", "/Users/kim/.worktrees/shop"),
        ("C:\\src\\shop\\.worktrees\\a", "C:\\src\\shop"),
        ("/home/dev/my-worktrees/shop", "/home/dev/my-worktrees/shop"),
    ],
)
def test_a_worktrees_path_names_its_checkout(folder, main):
    assert repository.main_checkout(folder) == main


def test_remotes_commits_and_files_join_folders_and_a_name_does_not(machine):
    files = [f"fares/zone_{number}.py" for number in range(8)]
    same = {"/a/one": [push(), LOG], "/b/two": [push(), *reads("/b/two", *files)], "/c/three": [LOG]}
    same["/d/four"] = reads("/d/four", *files)
    record(machine, same | {"/e/one": [], "/f/visitor": [push(command="cd ../tram && git push")]})
    found = projects(machine)
    assert {folder for folder, name in found.items() if name == "tram"} == set(same)
    with machine.memory() as memory:
        assert project.name_of(memory, repository.Repository("/new/clone", "example.com/acme/tram", True)) == "tram"


def test_a_fork_and_projects_from_one_template_stay_apart(machine):
    usual = ["src/app/page.tsx", "src/app/layout.tsx", "src/lib/utils.ts", "src/components/ui/button.tsx"]
    sites = {folder: reads(folder, *usual) for folder in ("/a/web", "/b/web")}
    record(machine, sites | {"/a/tram": [push(), LOG], "/b/tram": [push("globex"), LOG], "/c/either": [LOG]})
    assert len(set(projects(machine).values())) == 5


def test_worktrees_that_were_stored_under_their_own_names_come_together(machine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(repository, "main_checkout", str)
        record(machine, {"/a/tram": [], "/a/tram/.worktrees/1": [], "/a/tram/.worktrees/kim/fares": []})
    with machine.memory() as memory:
        merging.MERGED.reset(memory)
    assert set(projects(machine).values()) == {"tram"}


def test_a_merge_does_not_bring_sessions_under_an_earlier_forget(machine):
    record(machine, {"/a/tram": []})
    forget(machine, project="tram")
    record(machine, {"/b/one": [push()], "/c/two": [push()]})
    machine.flush()
    assert projects(machine) == {"/b/one": "acme-tram", "/c/two": "acme-tram"}


@pytest.mark.parametrize(
    ("name", "left"), [("billing", {"/b/api": "api"}), ("api", {"/a/api": "billing"})], ids=["renamed", "namesake"]
)
def test_forgetting_a_project_spares_another_that_has_or_had_its_name(machine, name, left):
    record(machine, {"/a/api": []})
    with machine.memory() as memory:
        memory.change_setting(["projects", "/a/api"], "billing")
        memory.change_setting(["projects", "/b/api"], "api")
    record(machine, {"/b/api": []})
    assert projects(machine) == {"/a/api": "billing", "/b/api": "api"}
    forget(machine, project=name)
    import_past(machine)
    assert projects(machine) == left


def test_forgetting_by_a_former_name_lists_what_it_erases(machine):
    record(machine, {"/a/tram": [], "/b/shop": []})
    with machine.memory() as memory:
        memory.change_setting(["projects", "/a/tram"], "shop")
    plan, _ = forget(machine, project="tram")
    assert [item.title for item in plan.items] == ["Work in /a/tram"]
    assert projects(machine) == {"/b/shop": "shop"}


def test_doubtful_merges_are_listed_and_then_applied_on_every_machine(machine, new_machine):
    record(machine, {"/a/tram": [], "/b/tram": [], "/c/shop": []})
    assert "the same folder name" in machine.run("project", "--merge").stdout
    assert len(set(projects(machine).values())) == 3
    assert len(machine.json("project", "--merge", "--apply")["merges"]) == 1
    other = new_machine("other")
    other.flush()
    assert projects(other) == {"/a/tram": "tram", "/b/tram": "tram", "/c/shop": "shop"}


@pytest.mark.parametrize("seed", range(20))
def test_groups_do_not_depend_on_order_and_never_hold_two_remotes(seed):
    chance = random.Random(seed)
    checkouts = [
        Checkout(f"/{number}/x", 1, chance.choice(["", "", "h/a/x", "h/b/x"]), commits={str(chance.randrange(6))})
        for number in range(12)
    ]
    groups = grouping.groups({one.key: one for one in checkouts})
    assert groups == grouping.groups({one.key: one for one in chance.sample(checkouts, len(checkouts))})
    assert all(len({one.remote for one in group} - {""}) <= 1 for group in groups)


def test_search_follows_a_merge(machine):
    record(machine, {"/a/one": [LOG]})
    machine.flush()
    record(machine, {"/b/two": [LOG, push()]})
    machine.flush()
    found = machine.run("search", "Work", "--project", "tram").stdout
    assert "Work in /a/one" in found
