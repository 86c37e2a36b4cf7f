import shutil
import unicodedata

import pytest

from lib.errors import BadInput
from session import project, repository
from session.capture import inbox, keys
from tests.support.sessions import Session, git, import_past, make_repository


def projects(machine):
    with machine.memory() as memory:
        return {episode.title.lower(): episode.project for episode in memory.episodes.find()}


def test_worktrees_subfolders_and_clones_join_and_namesakes_stay_apart(machine):
    main = make_repository(machine.home / "src/api", "https://kim:hunter2@example.com/acme/api.git")
    git(main, "worktree", "add", machine.home / "elsewhere")
    (main / "deep/er").mkdir(parents=True)
    folders = {
        "main": main,
        "subfolder": main / "deep/er",
        "worktree": machine.home / "elsewhere",
        "clone": make_repository(machine.home / "api-2", "git@example.com:acme/api"),
        "namesake": make_repository(machine.home / "other/api", "git@example.com:globex/api.git"),
        "japanese": make_repository(machine.home / unicodedata.normalize("NFD", "在庫データ")),
        "nowhere": machine.home,
    }
    for title, folder in folders.items():
        Session(machine, folder).turn(title)
        import_past(machine)
    joined = dict.fromkeys(("main", "subfolder", "worktree", "clone"), "api")
    assert projects(machine) == joined | {"namesake": "globex-api", "japanese": "在庫データ", "nowhere": "default"}
    assert "hunter2" not in str(machine.episodes())


def test_the_repository_is_the_one_that_the_hook_saw(machine):
    git(make_repository(machine.home / "api"), "worktree", "add", machine.home / "gone")
    Session(machine, machine.home / "gone").turn("work").hook()
    with machine.memory() as memory:
        inbox.collect(memory)
    shutil.rmtree(machine.home / "gone")
    machine.flush()
    assert projects(machine) == {"work": "api"}


def test_a_repository_keeps_its_name_when_it_gains_a_remote(machine):
    folder = make_repository(machine.home / "api")
    Session(machine, folder).turn("before").record()
    git(folder, "remote", "add", "origin", "git@example.com:acme/api.git")
    Session(machine, folder).turn("after").record()
    assert projects(machine) == {"before": "api", "after": "api"}


def test_a_fixed_name_holds_for_old_and_new_episodes_on_every_machine(machine, new_machine):
    folder = make_repository(machine.home / "tmp1")
    Session(machine, folder).turn("old").record()
    assert machine.json("project", "請求API", cwd=folder)["project"] == "請求API"
    Session(machine, folder).turn("new").record()
    other = new_machine("other")
    other.flush()
    assert projects(machine) == projects(other) == {"old": "請求API", "new": "請求API"}
    with machine.memory() as memory, pytest.raises(BadInput, match="no slash"):
        project.rename(memory, repository.find(str(folder)), "../x")


def test_a_backslash_parts_only_a_windows_path(machine):
    Session(machine, "/src/a\\d").turn("here")
    Session(machine, "C:\\src\\shop").turn("there")
    import_past(machine)
    assert projects(machine) == {"here": "a\\d", "there": "shop"}


@pytest.mark.parametrize("way", ["hook", "sweep", "import"])
@pytest.mark.parametrize("fence", ["exclude", "include", "ignore file"])
def test_a_fenced_project_is_not_recorded(machine, way, fence):
    secret, allowed = make_repository(machine.home / "client/nda"), make_repository(machine.home / "open/lib")
    git(secret, "worktree", "add", machine.home / "tree")
    if fence == "ignore file":
        (secret / ".episodic-ignore").touch()
    else:
        machine.configure(**{f"{fence}_projects": ["~/client/*" if fence == "exclude" else "~/open"]})
    with machine.memory() as memory:
        memory.values.set(keys.INSTALLED, 0 if way == "sweep" else 1e12)
    for title, folder in {"secret": secret / "docs", "worktree": machine.home / "tree", "allowed": allowed}.items():
        session = Session(machine, folder).turn(title)
        if way == "hook":
            session.hook()
    import_past(machine) if way == "import" else machine.flush()
    assert projects(machine) == {"allowed": "lib"}


def test_turns_taken_inside_an_excluded_folder_are_left_out(machine):
    machine.configure(exclude_projects=["/src/nda"])
    session = Session(machine).turn("in the open")
    session.cwd = "/src/nda"
    session.turn("under the agreement").turn("still under it")
    session.cwd = "/src/shop"
    session.turn("back again").record()
    ((_, body),) = machine.episodes().values()
    assert "back again" in body and "under" not in body


@pytest.mark.parametrize(
    "url",
    ["git@Example.com:a/b.git", "ssh://git@example.com:22/a/b", "https://u:p@ss@example.com/a/b/", "example.com:/a/b"],
)
def test_every_spelling_of_a_remote_is_one_key(url):
    assert repository.find("/gone", url).key == "example.com/a/b"
