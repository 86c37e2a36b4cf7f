import shutil

import pytest

from forget import selection
from tests.support.control import forget, record, save
from tests.support.machine import DATA
from tests.support.sessions import Session
from tests.support.traces import holders

NAME, ALIAS, NOTE = "Zqisolde Zqmarchetti", "Zqizzybelle", "zqlikesoolong"


def titles(machine):
    return sorted(meta["title"] for meta, _ in machine.episodes().values())


def test_a_person_goes_with_their_aliases_page_notes_and_merges(machine, new_machine):
    laptop = new_machine("laptop")
    save(machine, "Kickoff", "minutes", participants=[NAME, "Bob Stone"])
    save(machine, "Review", "minutes", participants=[ALIAS])
    save(machine, f"Lunch\n\n\n{' ' * 40}I met {NAME}.")
    save(machine, "Budget", "minutes", participants=["Bob Stone"])
    machine.flush()
    machine.run("wiki", "merge", NAME, ALIAS, "--apply")
    for page in machine.store.glob("wiki/people/*.md"):
        with page.open("a") as file:
            file.write(f"\nReports to {NAME}.\n" if "bob" in page.name.lower() else f"\n{NOTE}\n")
    laptop.flush()

    plan, _ = forget(machine, person=ALIAS)
    laptop.flush()
    assert len(plan.items) == 3 and titles(machine) == ["Budget"]
    assert [holders(word, machine, laptop) for word in (*NAME.split(), ALIAS, NOTE)] == [[]] * 4
    assert len(list(machine.store.glob("wiki/people/*"))) == 1 and not list(machine.store.glob("edits/identity/*"))


def test_a_longer_name_is_someone_else_and_a_session_is_only_pointed_out(machine):
    save(machine, "定例 佐藤健さんと", "minutes", participants=["佐藤健"])
    save(machine, "面談 佐藤健太さんと", "minutes", participants=["佐藤健太"])
    record(Session(machine).turn("佐藤健のデータを直す"))
    plan, _ = forget(machine, person="佐藤 健")
    assert [item.kind for item in plan.mentions] == ["session"]
    assert titles(machine) == ["佐藤健のデータを直す", "面談 佐藤健太さんと"]


def test_a_predecessors_person_goes_even_before_the_first_flush(machine):
    shutil.copytree(DATA / "predecessor-store/memory", machine.store, dirs_exist_ok=True)
    forget(machine, person="青木遼")
    machine.flush()
    assert holders("青木遼", machine, exactly=True) == [] and machine.episodes("session")


def test_all_leaves_nothing_of_a_predecessors_store(machine):
    shutil.copytree(DATA / "predecessor-store/memory", machine.store, dirs_exist_ok=True)
    forget(machine, everything=True)
    machine.flush()
    assert [holders(word, machine, exactly=True) for word in ("青木", "森川", "ミナト", "stock-sync")] == [[]] * 4
    assert not [file for file in machine.store.glob("raw/**/*") if file.is_file()]


@pytest.mark.parametrize(
    ("name", "text", "goes"),
    [
        ("May", "The launch is in May 2027.", False),
        ("Dr. May", "Ask Dr. May about it.", False),
        ("Mark Price", "We mark price changes in red.", False),
        ("さくら", "さくらインターネットに移す", False),
        ("マイク", "マイクの調子が悪い", False),
        ("長谷川", "長谷川町子美術館へ行った", False),
        ("林 明子", "小林明子さんと話した", False),
        ("高大上", "这个设计很高大上", False),
        ("김하늘", "김하늘색 벽지", False),
        ("May Okafor", "Lunch with MAY OKAFOR.", True),
        ("may okafor", "昼はMay Okaforさんと。", True),
        ("森川千夏", "森川 千夏さんと話した", True),
        ("佐藤 健", "佐藤健様に連絡", True),
        ("ジョン スミス", "ジョン・スミスと会った", True),
    ],
)
def test_only_a_full_name_takes_a_record_and_a_bare_word_is_pointed_out(machine, name, text, goes):
    saved = save(machine, text, "minutes")
    with machine.memory() as memory:
        plan = selection.plan(memory, selection.Selection(person=name))
    assert [item.id for item in plan.items] == ([saved.id] if goes else [])
    assert [item.id for item in plan.mentions] == ([] if goes else [saved.id])


def test_a_participant_with_a_one_word_name_goes_and_a_note_with_that_word_stays(machine):
    save(machine, "Interview", "minutes", participants=["May"])
    save(machine, "Roadmap for May 2027", "minutes")
    machine.flush()
    with (machine.store / "wiki/index.md").open("a") as page:
        page.write("\nRenew the lease in May.\n")
    plan, _ = forget(machine, person="May")
    machine.flush()
    assert titles(machine) == ["Roadmap for May 2027"]
    assert [(item.kind, item.path) for item in plan.mentions[1:]] == [("note", "wiki/index.md")]
    assert "Renew the lease in May." in (machine.store / "wiki/index.md").read_text()
