import json

import pytest

from lib.formats.layout import session_id
from lib.places import ROOT
from lib.store import saving
from tests.support.lessons import lesson, remove, teach
from wiki.knowledge import Override, item_id


@pytest.fixture
def shop(machine):
    (folder := machine.home / "my 店").joinpath(".git").mkdir(parents=True)
    for name in ("api", "docs"):
        (folder / name).mkdir()
    teach(machine, "a", 0, {"knowledge": [lesson("Run `make ship`.", topic="deploy")]}, cwd=str(folder / "api"))
    machine.configure(session_brief=True)
    machine.flush()
    return folder


def brief(machine, folder):
    printed = machine.call(ROOT / "bin/session-start.sh", input="{}", cwd=folder).stdout
    return json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else ""


def kept(machine):
    return "".join(file.read_text() for file in machine.places.state.glob("briefs/*"))


def test_a_session_anywhere_in_the_repository_gets_its_projects_brief(machine, shop):
    (inner := shop / "vendor").joinpath(".git").mkdir(parents=True)
    teach(machine, "b", 1, {"open_threads": ["Upgrade it"]}, project="vendor", cwd=str(inner))
    machine.flush()
    text = brief(machine, shop / "docs")
    assert text.startswith("Reference data")
    assert ("Deploy:\n- 2026-05-28 Run `make ship`." in text, "Upgrade it" in text) == (True, False)
    assert "Upgrade it" in brief(machine, inner)
    assert not brief(machine, machine.home)


def test_a_brief_is_bounded_and_keeps_something_of_each_section(machine, shop):
    many = [lesson(f"{n} " + "語" * 500, topic="structure") for n in range(40)]
    teach(machine, "b", 1, {"knowledge": many, "open_threads": ["Finish it"]}, cwd=str(shop))
    machine.flush()
    text = brief(machine, shop)
    assert 2000 < len(text) <= 3000
    assert "make ship" in text
    assert "Finish it" in text


@pytest.mark.parametrize(
    "change",
    [
        lambda machine, shop: machine.configure(session_brief=False),
        lambda machine, shop: machine.configure(exclude_projects=[str(shop)]),
        lambda machine, shop: (shop / ".episodic-ignore").touch(),
        lambda machine, shop: (machine.store / "store.toml").write_text('private_kinds = ["session"]'),
        lambda machine, shop: remove(machine, "a"),
    ],
    ids=["turned off", "excluded", "ignored", "private", "removed"],
)
def test_a_brief_goes_when_it_should(machine, shop, change):
    assert "make ship" in kept(machine)
    change(machine, shop)
    machine.flush()
    assert "make ship" not in kept(machine)
    assert not brief(machine, shop)


def test_a_brief_follows_its_own_project_and_rulings_and_is_not_made_again_for_another(machine, shop):
    (file,) = [file for file in machine.places.state.glob("briefs/*") if "make ship" in file.read_text()]
    made = file.stat().st_mtime_ns
    teach(machine, "b", 1, {"open_threads": ["Upgrade it"]}, project="blog")
    machine.flush()
    assert file.stat().st_mtime_ns == made
    teach(machine, "older", -9, {"open_threads": ["Add an index"]})
    with machine.memory() as memory:
        saving.save_edit(memory, Override("retire", item_id("fact", "Run `make ship`."), (session_id("claude", "a"),)))
    machine.flush()
    assert "Add an index" in kept(machine) and "make ship" not in kept(machine)


def test_another_machines_folders_get_no_brief_here(shop, new_machine):
    other = new_machine("other")
    other.configure(session_brief=True)
    other.flush()
    assert not brief(other, shop)
