"""What is, and what is not, a user's note. Every name here is invented."""

import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.control import forget, parrot
from tests.support.traces import holders
from tests.support.wiki import edit, pages, save
from wiki.pages import page_file, replacing
from wiki.user_edits import notes, own_words

MONTH, PROJECT = "minutes/202604.md", "projects/shop.md"
SECRET, MINE = "zqsecretword", "Ask Ryo before the release."
CONFLICT = "projects/shop.sync-conflict-20260501-101010-ABCDEFG.md"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    for name in ("_REREAD_PAUSES", "_UNTIED_PAUSES", "_SHORT_PAUSES"):
        monkeypatch.setattr(replacing, name, (0,) * len(getattr(replacing, name)))


@pytest.fixture
def shop(machine, model):
    """A project whose overview repeats a secret. Gives the episode that holds the secret, and the overview."""
    overview = f"The shop moves its orders to {SECRET}. The stock is synced every night."
    model.answer = lambda call: parrot(call) | {"overview": overview if SECRET in call.text else "All is quiet here."}
    machine.use_model(model)
    bodies = (f"## Overview\n\nMoved to {SECRET}.\n", "## Overview\n\nSynced.\n", "## Overview\n\nTidied.\n")
    paths = [save(machine, n, "session", body, project="shop") for n, body in enumerate(bodies)]
    machine.flush()
    assert overview in pages(machine)[PROJECT]
    return paths[0], overview


def saved_notes(machine):
    with machine.memory() as memory:
        return [note.text or note.value for note in notes.standing(memory).values()]


def as_of_release_4(text):
    return re.sub(r" (links|samples|head):[\w+/]+", "", text)


TYPING = {
    "at the end": ("every night.", f"every night. {MINE}"),
    "at the start": ("The shop moves", f"{MINE} The shop moves"),
    "in the middle": (" The stock", f" {MINE} The stock"),
    "with a correction": ("is synced every night.", f"is checked and synced every night. {MINE}"),
}


@pytest.mark.parametrize("is_taken_first", [True, False])
@pytest.mark.parametrize("where", TYPING)
def test_a_sentence_added_to_an_overview_outlives_the_overview(machine, new_machine, shop, where, is_taken_first):
    if is_taken_first:
        edit(machine, PROJECT, *TYPING[where])
        machine.flush()
        assert pages(machine)[PROJECT].count(MINE) == 1
        forget(machine, shop[0])
    else:  # an editor saves the page as it had loaded it
        before = pages(machine)[PROJECT]
        forget(machine, shop[0])
        (machine.store / "wiki" / PROJECT).write_text(before.replace(*TYPING[where]))
    machine.flush()
    assert pages(machine)[PROJECT].count(MINE) == 1
    assert holders(SECRET, machine) == []
    edit(machine, PROJECT, MINE, "")
    machine.flush()
    assert saved_notes(machine) == []


def test_a_sentence_that_release_4_saved_with_its_overview_outlives_it(machine, shop):
    with machine.memory() as memory:
        anchor, inputs = (
            (page_file.line_hash("## Overview"), page_file.line_hash(shop[1])),
            (memory.episodes.at(shop[0]).id,),
        )
        page, text = notes.address(f"wiki/{PROJECT}"), f"{shop[1]} {MINE}"
        notes.keep(memory, [notes.Note(page=page, text=text, anchor=anchor, replaces=True, inputs=inputs)], ())
    forget(machine, shop[0])
    assert pages(machine)[PROJECT].count(MINE) == 1
    assert holders(SECRET, machine) == []


def test_an_addition_that_the_user_deleted_does_not_return(machine, shop):
    edit(machine, PROJECT, *TYPING["at the end"])
    machine.flush()
    edit(machine, PROJECT, f" {MINE}", "")
    forget(machine, shop[0])
    assert MINE not in pages(machine)[PROJECT]


@settings(max_examples=30)
@given(st.sampled_from(["It works. It is quick.", "在庫を同期する。毎晩動く"]), st.text("ab 確認。", min_size=1))
def test_added_words_are_found_by_the_mark_alone(generated, typed):
    found = own_words.addition(f"{generated} 要{typed}", {page_file.line_hash(generated)})
    assert (found.generated.strip(), found.typed) == (generated, f"要{typed}".strip())


@pytest.mark.parametrize("lands", ["before", "after"])
def test_a_note_in_a_conflict_copy_is_shown_on_the_page_once(machine, shop, lands):
    text = pages(machine)[PROJECT].replace(*TYPING["at the end"]).replace("## Recent", "Only here.\n\n## Recent")
    if lands == "after":
        forget(machine, shop[0])
    (machine.store / "wiki" / CONFLICT).write_text(text)
    forget(machine, shop[0]) if lands == "before" else machine.flush()
    assert [pages(machine)[PROJECT].count(typed) for typed in (MINE, "Only here.")] == [1, 1]
    assert holders(SECRET, machine) == []
    edit(machine, PROJECT, "Only here.", "")
    edit(machine, PROJECT, MINE, "")
    machine.flush(), machine.flush()
    assert saved_notes(machine) == []


PLACES = ["wiki/projects/My shop.md", "raw/shop.md", "Work/shop.md", ".trash/shop.md", ".stversions/shop~20260501.md"]


@pytest.mark.parametrize("form", [str, as_of_release_4, lambda text: re.sub(r"\]\([^)]*/", "](", text)])
def test_a_moved_page_loses_forgotten_text_and_keeps_what_was_typed(machine, shop, form):
    text = pages(machine)[PROJECT].replace(*TYPING["at the end"]).replace("## Recent", "Only here.\n\n## Recent")
    (machine.store / "wiki" / PROJECT).unlink()
    for file in (machine.store / place for place in PLACES):
        file.parent.mkdir(exist_ok=True)
        file.write_text(form(text))
    machine.flush()
    forget(machine, shop[0])
    assert holders(SECRET, machine) == []
    for place in PLACES:
        kept = (machine.store / place).read_text()
        assert [kept.count(words) for words in (MINE, "Only here.", "Synced.")] == [1, 1, 1]


def test_an_earlier_forgetting_leaves_a_page_that_is_renamed_later_as_it_is(machine, shop):
    forget(machine, shop[0])
    machine.flush()
    text = pages(machine)[PROJECT]
    (machine.store / "wiki" / PROJECT).rename(machine.store / "wiki/Renamed.md")
    machine.flush()
    assert pages(machine)["Renamed.md"] == text


def test_a_moved_page_keeps_an_overview_of_the_users_own_and_loses_a_reworded_one(machine, shop):
    text, wiki = pages(machine)[PROJECT], machine.store / "wiki"
    (wiki / "own.md").write_text(text.replace(shop[1], MINE))
    (wiki / "reworded.md").write_text(text.replace("moves its", "moved all"))
    (wiki / "unsealed.md").write_text(re.sub("<!-- episodic:seal.*", MINE, text))
    forget(machine, shop[0])
    assert holders(SECRET, machine) == []
    assert MINE in pages(machine)["own.md"]
    assert MINE in pages(machine)["unsealed.md"]


def test_copies_of_the_store_inside_it_are_cleared_and_the_users_files_are_left(machine, shop, tmp_path):
    earlier, name = shutil.copytree(machine.store, tmp_path / "earlier"), shop[0].rpartition("/")[2]
    (earlier / ".mount-canary").unlink()
    for folder in (".stversions", "#recycle", "Backup"):
        shutil.copytree(earlier, machine.store / folder)
    (machine.store / ".trash").mkdir()
    for copy in (f".trash/{name}", ".trash/Renamed.md", "wiki/moved.md"):
        shutil.copy(machine.store / shop[0], machine.store / copy)
    theirs = {"Servers.md": "---\nhost: nas\nkind: server\ndate: 2026-04-01\n---\nMine.\n", "data.json": "[1]"}
    for path, text in theirs.items():
        (machine.store / path).write_text(text)
    forget(machine, until=1775035000)
    assert holders(SECRET, machine) == []
    assert {path: (machine.store / path).read_text() for path in theirs} == theirs
    assert len(list(machine.store.glob("Backup/raw/*/*/*.md"))) == 2


def test_a_forgotten_persons_renamed_page_goes_and_a_users_file_of_that_name_stays(machine):
    save(machine, 1, participants=["Zqisolde Zqmarchetti"])
    machine.flush()
    people = machine.store / "wiki/people"
    edit(machine, "people/Zqisolde-Zqmarchetti.md", "## Overview\n", "## Overview\nLikes zqoolongtea.\n")
    (people / "Zqisolde-Zqmarchetti.md").rename(people / "Izzy.md")
    (theirs := machine.store / "Zqisolde-Zqmarchetti.md").write_text("Mine.\n")
    forget(machine, person="Zqisolde Zqmarchetti")
    assert holders("zqmarchetti", machine) == [str(theirs)]
    assert holders("zqoolongtea", machine) == []


@pytest.fixture
def versions(machine):
    """Two versions of a month's page, each longer than 4 KiB. The store has the later one."""
    for number in range(24):
        save(machine, number, body=f"議題 {number} について話した。", participants=["森川千夏"])
    machine.flush()
    earlier = pages(machine)[MONTH]
    save(machine, 24, body="The newest one.", participants=["森川千夏"])
    machine.flush()
    return earlier, pages(machine)[MONTH]


@pytest.mark.parametrize(("form", "misreads"), [(str, 4), (as_of_release_4, 2)])
def test_a_page_that_is_read_spliced_from_two_versions_gives_no_note(machine, versions, monkeypatch, form, misreads):
    (machine.store / "wiki" / MONTH).write_text(form(versions[1]))
    earlier, later = (form(text).encode() for text in versions)
    spliced = [earlier[:4096] + later[4096:], later[:4096] + earlier[4096:], earlier[:4097] + later[4097:]]
    read, answers = replacing._read, []
    monkeypatch.setattr(
        replacing, "_read", lambda memory, path: answers.pop() if answers and MONTH in path else read(memory, path)
    )
    for number, data in enumerate(spliced, 25):
        answers += [data] * (misreads if is_utf8(data) else 2)
        path = save(machine, number)
        machine.flush()
        assert answers == []
        assert pages(machine)[MONTH].count(path) == 1
    assert saved_notes(machine) == []


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


def test_a_note_on_a_page_of_release_4_is_taken(machine, versions):
    (machine.store / "wiki" / MONTH).write_text(f"{as_of_release_4(versions[0])}\n{MINE}\n")
    machine.flush()
    assert saved_notes(machine) == [MINE]


@pytest.mark.parametrize("style", [[], ["--diff3"]])
def test_a_git_conflict_gives_the_notes_of_both_sides_and_no_other(machine, versions, tmp_path, style):
    save(machine, 25, body="Later still.")
    machine.flush()
    quoted = "```\n<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> main\n```"
    ours, theirs = f"{versions[1]}\n{MINE}\n", pages(machine)[MONTH].replace("\n\n### ", f"\n\n{quoted}\n\n### ", 9)
    theirs = theirs.replace(f"{quoted}\n\n", "", 8)
    for name, text in {"ours": ours, "base": versions[0], "theirs": theirs}.items():
        (tmp_path / name).write_text(text)
    merged = machine.call("git", "merge-file", "-p", *style, "ours", "base", "theirs", cwd=tmp_path, code=None).stdout
    assert merged.count("<<<<<<< ours") >= 2
    (machine.store / "wiki" / MONTH).write_text(merged)
    machine.flush()
    assert sorted(saved_notes(machine)) == [MINE, quoted]


@pytest.mark.parametrize("form", [str, as_of_release_4])
@pytest.mark.parametrize("link", ["[森川千夏](../people/森川%20千夏.md)", "[千夏](千夏.md)"])
def test_links_that_obsidian_rewrote_are_no_notes(machine, form, link):
    for number in range(3):
        save(machine, number, participants=["森川千夏", "Dana Whitlock"])
    machine.flush()
    right = pages(machine)[MONTH]
    rewritten = form(right).replace("[森川千夏](../people/森川千夏.md)", link).replace("](../../raw/", "](raw/")
    assert link in rewritten
    (machine.store / "wiki" / MONTH).write_text(rewritten)
    machine.flush()
    assert saved_notes(machine) == []
    assert pages(machine)[MONTH] == right
    edit(machine, MONTH, "[森川千夏]", "[森川さん]")
    machine.flush()
    assert len(saved_notes(machine)) == 1
