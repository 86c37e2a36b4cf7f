import itertools
import re
import shutil
from unittest.mock import Mock

from hypothesis import given, settings
from hypothesis import strategies as st

from lib.places import ROOT
from lib.store import publishing
from lib.store.share import Share
from lib.text import fingerprint
from tests.support.lessons import lesson, remove, teach
from tests.support.machine import make_store
from tests.support.wiki import broken_links, edit, pages, save
from wiki import knowledge
from wiki.pages import engine, group_pages, grouping, replacing
from wiki.people import identifying

MONTH = "minutes/202604.md"


def test_two_machines_lose_no_entry_and_then_stop_writing(machine, new_machine):
    other = new_machine("other")
    paths = [save(one, number, participants=["Dana Whitlock"]) for number, one in enumerate((machine, other))]
    for one in (machine, other, machine):
        one.flush()
    assert [pages(machine)["people/Dana-Whitlock.md"].count(path) for path in paths] == [1, 1]
    times = {file: file.stat().st_mtime_ns for file in machine.store.rglob("*.md")}
    other.flush(), machine.flush()
    assert times == {file: file.stat().st_mtime_ns for file in machine.store.rglob("*.md")}


def test_another_machines_page_read_at_an_old_length_doubles_no_line(machine, new_machine, monkeypatch):
    other = new_machine("other")
    save(machine, 0)
    machine.flush()
    path = save(other, 1)
    other.flush()
    save(machine, 2)
    read, cuts = Share.read, [-8] * 3

    def torn(share, name, *limits):
        data = read(share, name, *limits)
        return data[: cuts.pop()] if name.endswith(MONTH) and cuts else data

    with monkeypatch.context() as patch, machine.memory() as memory:
        publishing.publish_waiting(memory)
        patch.setattr(Share, "read", torn)
        patch.setattr(replacing, "_REREAD_PAUSES", (0, 0, 0))
        engine.settle(memory)
    machine.flush()
    assert not cuts and pages(machine)[MONTH].count(path) == 1 and not list(machine.store.glob("edits/note/*"))


def test_a_note_typed_over_the_seal_is_kept(machine, monkeypatch):
    monkeypatch.setattr(replacing, "_REREAD_PAUSES", (0,))
    path = save(machine, 0)
    machine.flush()
    page = machine.store / "wiki" / MONTH
    page.write_text(re.sub("<!-- episodic:seal.*", "My own remark.", page.read_text()))
    machine.flush()
    assert [page.read_text().count(text) for text in ("My own remark.", path, "episodic:seal")] == [1, 1, 1]


def test_notes_on_the_index_and_on_a_page_that_has_gone_let_the_wiki_settle(machine):
    path = save(machine, 0)
    save(machine, 2000)
    machine.flush()
    for page in (machine.store / "wiki" / name for name in ("index.md", MONTH)):
        page.write_text(f"{page.read_text()}\nMy own remark.\n")
    machine.flush()
    (machine.store / path).unlink()
    machine.call("timeout", "60", ROOT / "bin/episodic", "flush")
    assert MONTH not in pages(machine) and all("own remark" in pages(machine)[n] for n in ("index.md", "notes.md"))


def test_pages_depend_on_neither_the_order_of_episodes_nor_repeated_work(new_machine, tmp_path):
    names, serial, made = [["Dana Whitlock"], ["dana whitlock", "林"], ["小林さん"]], itertools.count(), []

    @settings(max_examples=3)
    @given(st.permutations(range(3)), st.booleans())
    def check(order, often):
        machine = new_machine(f"m{(n := next(serial))}", make_store(tmp_path / f"store{n}"))
        for number in order:
            save(machine, number, participants=names[number])
            if often:
                machine.flush()
        machine.flush()
        made.append(pages(machine))
        assert made[-1] == made[0]

    check()


def test_typing_anywhere_is_kept_while_inputs_change_and_can_be_changed_or_deleted(machine):
    save(machine, 1, body="The cut-off moves to ten.")
    machine.flush()
    edit(machine, MONTH, "moves to ten.", "moves to ten (or eleven).\nAsk Dana first.")
    edit(machine, MONTH, "status: active", "status: active\ntags:\n  - mine")
    file = machine.store / "wiki" / MONTH
    file.write_bytes(b"\xef\xbb\xbf" + (b"On top.\n" + file.read_bytes() + b"At the end.\n").replace(b"\n", b"\r\n"))
    save(machine, 2)
    machine.flush()
    shutil.rmtree(machine.store / "wiki")
    machine.run("wiki", "rebuild")
    text = pages(machine)[MONTH]
    for typed in ("moves to ten", "(or eleven).\nAsk Dana first.", "On top.", "At the end.", '["mine"]', "Record 2"):
        assert text.count(typed) == 1, typed
    edit(machine, MONTH, "Ask Dana first.", "Ask Ryo.")
    edit(machine, MONTH, "At the end.\n", "")
    machine.flush()
    text = pages(machine)[MONTH]
    assert text.count("Ask Ryo.") == 1 and "Ask Dana" not in text and "At the end." not in text


def test_a_removed_episode_takes_its_pages_and_reworded_lines_but_not_the_users_own(machine):
    gone = save(machine, 1, body="The zebra plan.", participants=["Zed Zebra"])
    save(machine, 2)
    machine.flush()
    edit(machine, MONTH, "The zebra plan.", "The zebra plan, maybe.")
    edit(machine, "people/Zed-Zebra.md", "## Overview\n", "## Overview\nLikes tea.\n")
    machine.flush()
    (machine.store / gone).unlink()
    machine.flush()
    assert "zebra" not in str(pages(machine)).lower()
    assert "Likes tea." in pages(machine)["notes.md"]


def test_late_and_truncated_pages_are_made_again_and_others_pages_are_left(machine):
    save(machine, 1, participants=["Dana Whitlock"])
    machine.flush()
    late = pages(machine)
    save(machine, 2)
    machine.flush()
    right, wiki = pages(machine), machine.store / "wiki"
    (wiki / MONTH).write_text(late[MONTH])
    (wiki / "index.md").write_text("")
    theirs = {
        "people/mine.md": "# Mine\n",
        "copy.md": late[MONTH],
        "people/Dana-Whitlock.md": late["people/Dana-Whitlock.md"].replace("episodic 4", "episodic 99"),
    }
    for name, text in theirs.items():
        (wiki / name).write_text(text)
    machine.flush()
    assert pages(machine) == right | theirs


def test_older_lines_move_to_archives_and_each_is_there_once(machine, monkeypatch):
    monkeypatch.setattr(group_pages, "SHOWN", dict.fromkeys(group_pages.SHOWN, 2))
    monkeypatch.setattr(group_pages, "ARCHIVE_ENTRIES", 2)
    body = "## Overview\nIt works.\n\n## Decisions\n- Use deltas\n  - **Reason**: quicker\n"
    sessions = [save(machine, n, "session", body, project="在庫") for n in range(3)]
    save(machine, 0, "web", source_url="https://example.com/a")
    newer = save(machine, 1, "web", source_url="https://example.com/a")
    paths = [save(machine, n, participants=["林"]) for n in range(5)]
    machine.flush()
    made = pages(machine)
    assert [sum(text.count(path) for name, text in made.items() if "林" in name) for path in paths] == [1] * 5
    assert "archive/people/林/2026-2.md" in made and sessions[0] in made["archive/projects/在庫/2026.md"]
    assert "Use deltas" in made["projects/在庫.md"] and "Why: quicker" in made["projects/在庫.md"]
    assert made["references.md"].count("example.com/a") == 1 and newer in made["references.md"]
    assert broken_links(machine) == []


def test_a_page_that_the_store_refuses_holds_back_no_other(machine):
    (machine.store / "wiki" / MONTH).mkdir(parents=True)
    save(machine, 1, participants=["Dana Whitlock"])
    assert "refused" in machine.flush()[0]
    assert "Dana Whitlock" in (machine.store / "wiki/index.md").read_text()
    (machine.store / "wiki" / MONTH).rmdir()
    assert machine.flush() == [] and MONTH in pages(machine)["index.md"]


def test_a_project_keeps_its_plain_name_unless_an_older_one_has_it(machine):
    paths = [save(machine, n, "session", project=name) for n, name in enumerate(["MyApp", "my.app", "example.com"])]
    machine.flush()
    plain, suffixed = "projects/MyApp.md", f"projects/myapp-{fingerprint('my.app')[:6]}.md"
    assert [name for name in pages(machine) if "projects/" in name] == [plain, "projects/examplecom.md", suffixed]
    assert "\nupdated_at: 2026-04-01T09:00:00+00:00\n" in pages(machine)[plain]
    assert "\nupdated_at: 2026-04-01T11:00:00+00:00\n" in pages(machine)["index.md"]
    edit(machine, suffixed, "## Overview\n", "## Overview\nMine.\n")
    machine.flush()
    (machine.store / paths[0]).unlink()
    machine.flush()
    assert "Mine." in pages(machine)["projects/myapp.md"] and not {plain, suffixed} & pages(machine).keys()


def test_a_thread_is_on_the_projects_page_until_a_later_session_resolves_it(machine):
    teach(machine, "first", 0, {"open_threads": ["Detect deleted rows", "Add an alert"]})
    machine.flush()
    assert "- Detect deleted rows ([2026-" in pages(machine)["projects/shop.md"]
    with machine.memory() as memory:
        (thread,) = [item for item in knowledge.items(memory, "shop") if "deleted" in item.text]
    teach(machine, "second", 1, {"verdicts": [{"id": thread.id, "action": "resolve"}]})
    machine.flush()
    text = pages(machine)["projects/shop.md"]
    assert "Add an alert" in text and "Detect deleted rows" not in text


def test_a_decision_that_was_overturned_says_so_on_its_page_and_in_the_archive(machine, monkeypatch):
    monkeypatch.setitem(group_pages.SHOWN, "projects", 1)
    teach(machine, "first", 0, {"decisions": [{"what": "Cache in Redis."}, {"what": "Use Postgres."}]})
    teach(machine, "second", 1, {})
    machine.flush()
    undone = lesson("Nothing is cached.", replaces=knowledge.item_id("decision", "Cache in Redis."))
    teach(machine, "third", 400, {"knowledge": [undone]})
    machine.flush()
    for name in ("projects/shop.md", "archive/projects/shop/2026.md"):
        text = pages(machine)[name]
        assert re.search(r"Redis.*\n +- \*\*Later overturned\*\* \(\[2027-07-02\].*: Nothing is cached.", text)
        assert text.count("overturned") == 1
    assert broken_links(machine) == []
    remove(machine, "third")
    assert not re.search("overturned|Nothing is cached", str(pages(machine)))


def test_who_is_who_is_worked_out_once_for_a_backlog_and_not_for_a_session(machine, monkeypatch):
    work_out = Mock(wraps=identifying.work_out)
    monkeypatch.setattr(identifying, "work_out", work_out)
    monkeypatch.setattr(grouping, "_BATCH", 1)
    for number in range(3):
        save(machine, number, participants=[f"Person Number{number}"])
    machine.flush()
    save(machine, 3, "session", project="shop")
    machine.flush()
    assert work_out.call_count == 1 and sum("people/" in name for name in pages(machine)) == 3


def test_a_resumed_session_is_listed_with_its_last_day(machine):
    times = {"started_at": "2026-03-02T09:00:00Z", "ended_at": "2026-03-07T22:00:00Z"}
    save(machine, 1, "session", "## Overview\n\nUpgraded.\n", project="shop", **times)
    machine.flush()
    assert "**2026-03-02 09:00 – 2026-03-07**" in pages(machine)["projects/shop.md"]


def test_a_resumed_sessions_decisions_and_reversals_have_their_own_days(machine):
    undone = [{"id": knowledge.item_id("decision", "Use Redis."), "action": "retire"}]
    days = {"decisions": [{"what": "Use Redis."}]}, {"decisions": [{"what": "Use Postgres."}], "verdicts": undone}, {}
    teach(machine, "cache", 0, *days)
    machine.flush()
    page = pages(machine)["projects/shop.md"]
    assert re.findall(r"\*\*(\S+)\*\* — Use (\w+)", page) == [("2026-05-29", "Postgres"), ("2026-05-28", "Redis")]
    assert "overturned** ([2026-05-29]" in page
    assert "no longer holds ([2026-05-29]" in pages(machine)["knowledge/projects/shop.md"]
