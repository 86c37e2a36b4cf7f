"""Work that no longer holds is marked or ranked lower, as is work that no person asked for. All is invented."""

import json

import pytest

from recall.search import weights
from tests.support.lessons import lesson, teach
from tests.support.notes import hits, put, titles
from tests.support.sessions import Session, import_past, make_repository
from wiki.knowledge import item_id

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def test_automated_sessions_come_last_however_well_they_match_and_however_many_they_are(machine, monkeypatch):
    monkeypatch.setattr(weights, "SHORTLIST", 1)
    for n in range(8):
        put(machine, f"Flaky invoice export {n}", "The flaky invoice export times out.", "session", automated=True)
    put(machine, "Tidy", "We tidied the styles, the footer and one invoice.", "session")
    machine.flush()
    assert titles(machine, "flaky invoice export times out", top=1) == ["Tidy"]
    assert [title[:5] for title in titles(machine, "flaky invoice export")] == ["Tidy", *["Flaky"] * 8]
    assert hits(machine, "flaky export")[0].score > 0.3


@pytest.mark.parametrize(
    ("question", "old", "new"),
    [
        ("when do we release 0.4.5?", "We release 0.4.5 on 3 March.", "Launch day is 17 March."),
        ("新料金の公開はいつ？", "新料金の公開は4月1日とする。", "開始日は5月10日とする。"),
    ],
)
def test_a_session_whose_lesson_was_replaced_is_shown_with_what_holds_now(machine, question, old, new):
    first = teach(machine, "first", 0, {"knowledge": [lesson(old)]}, body=old)
    later = teach(machine, "later", 7, {"knowledge": [lesson(new, replaces=item_id("fact", old))]}, body=new)
    machine.flush()
    hit = next(hit for hit in hits(machine, question) if hit.id == first)
    assert hit.passage.endswith(f"id {later}: {new}")


def test_a_session_that_replaced_a_lesson_comes_first_unless_the_reason_is_asked(machine):
    old, new = "We release 0.4.5 on 3 March.", "0.4.5 is due on 17 March."
    teach(machine, "first", 0, {"knowledge": [lesson(old)]}, body=old)
    teach(machine, "later", 7, {"knowledge": [lesson(new, replaces=item_id("fact", old))]}, body=new)
    machine.flush()
    assert titles(machine, "when do we release 0.4.5?") == ["later", "first"]
    assert titles(machine, "why do we release 0.4.5?") == ["first", "later"]


def test_a_declined_edit_is_marked_and_changed_no_file(machine):
    session = Session(machine)
    session.write("user", "Speed up the report")
    session.write("assistant", [{"type": "text", "text": "I will memoize the totals."}])
    session.tool("Edit", {"file_path": "/src/shop/report.py"}, REFUSED + "They go stale.", failed=True)
    session.write("assistant", [{"type": "text", "text": "Understood."}])
    import_past(machine)
    machine.flush()
    assert "(declined): I will memoize the totals." in hits(machine, "memoize totals")[0].passage
    assert titles(machine, "", file="report.py") == []


def test_a_rewound_turn_is_marked(machine):
    session = Session(machine).turn("Start").turn("Use Redis", "Carts are in Redis.").turn("Use files", "In files.")
    records = [json.loads(line) for line in session.file.read_text().splitlines()]
    for record, parent in zip(records, [None, 0, 1, 2, 1, 4], strict=True):
        record["parentUuid"] = None if parent is None else records[parent]["uuid"]
    session.file.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    import_past(machine)
    machine.flush()
    assert "(taken back): Carts are in Redis." in hits(machine, "carts redis")[0].passage


def test_a_file_in_a_checkout_finds_that_projects_sessions_from_any_checkout(machine):
    remotes = {"shop": "shop", "shop-copy": "shop", "blog": "blog"}
    for name, remote in remotes.items():
        folder = make_repository(machine.home / name, f"https://example.com/team/{remote}.git")
        (folder / "src").mkdir()
        (folder / "src/app.py").touch()
        Session(machine, folder).turn(f"Work in {name}", tools=[("Edit", {"file_path": f"{folder}/src/app.py"})])
    import_past(machine)
    machine.flush()
    found = machine.json("search", "--file", "app.py", cwd=machine.home / "shop/src")
    assert sorted(hit["title"] for hit in found) == ["Work in shop", "Work in shop-copy"]


@pytest.mark.parametrize(
    ("question", "first", "said", "is_a_change"),
    [
        ("webhook retry limit", "The webhook retry limit is 3.", "The webhook retry limit was raised to 5.", True),
        ("webhook retry limit", "The webhook retry limit is 3.", "Read the webhook retry limit. Logo replaced.", False),
        ("通知の再送回数", "通知の再送回数は3回。", "通知の再送回数を5回に変更した。", True),
        ("通知の再送回数", "通知の再送回数は3回。", "通知の再送回数を調べた。ロゴは青に変更した。", False),
    ],
)
def test_a_later_session_is_a_change_only_if_it_changed_that_thing(machine, question, first, said, is_a_change):
    put(machine, "Earlier", first, "session", "2026-03-01")
    put(machine, "Afterwards", said, "session", "2026-03-09")
    machine.flush()
    hit = next(hit for hit in hits(machine, question) if hit.title == "Earlier")
    assert ("\nLater, " in hit.passage) == is_a_change


def test_a_hit_that_matches_best_in_its_digest_still_leads_to_its_message(machine):
    edit = ("Edit", {"file_path": "/src/shop/billing/ledger.py"})
    Session(machine).turn("Hello").turn("Round it up", "Totals use the ceiling.", tools=[edit] * 2)
    import_past(machine)
    machine.flush()
    hit = hits(machine, "round ceiling ledger totals hello", scope=["session"])[0]
    assert hit.offset is not None
    assert "assistant" in hit.passage


def test_asking_what_is_open_is_a_weak_match_when_nothing_is(machine):
    put(machine, "Dialog", "The dialog is still open after saving.", "session")
    machine.flush()
    assert hits(machine, "What is still open?")[0].weak
    assert not hits(machine, "Why is the dialog still open?")[0].weak
