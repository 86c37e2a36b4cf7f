import pytest
from markdown_it import MarkdownIt

from tests.support.clients import install_clients
from tests.support.lessons import teach
from tests.support.machine import ROOT
from tests.support.model import wait_until
from tests.support.wiki import broken_links, edit, meta_of, pages, people, save
from wiki.knowledge import item_id
from wiki.people import names

NAOTO = {
    "name": "森川直人",
    "aliases": ["森川さん", "Naoto Morikawa"],
    "company": "ミナト物流",
    "context": "締めを確認。",
}


def test_one_meeting_gives_every_page_once_a_model_is_there(machine, model):
    save(machine, 1, participants=["José García", "森川さん", "部長"])
    machine.flush()
    with machine.memory() as memory:
        assert memory.queue.all() == []
    assert people(machine) == {"José-García", "森川"}
    machine.use_model(model)
    orgs = [{"name": name} for name in ("ミナト物流株式会社", "Acme Inc.", "北海病院")]
    model.answer = {"people": [NAOTO, {"name": "青木遼", "is_self": True, "company": ""}, {"name": "私"}], "orgs": orgs}
    machine.flush(), machine.flush()
    assert len(model.calls) == 1
    assert people(machine) == {"José-García", "森川直人", "青木遼"}
    assert {name for name in pages(machine) if "orgs/" in name} == {
        f"orgs/{n}.md" for n in ("ミナト物流", "Acme", "北海病院")
    }
    assert meta_of(machine, "people/森川直人.md")["company"] == "ミナト物流"
    assert meta_of(machine, "orgs/ミナト物流.md")["members"] == ["森川直人"]
    assert meta_of(machine, "people/青木遼.md")["is_self"] == "true"
    save(machine, 2, body="Naoto Morikawa called.")
    model.answer = {"people": [{"name": "Naoto Morikawa", "company": ""}]}
    machine.flush()
    assert "森川直人; of ミナト物流" in model.calls[1].text
    assert meta_of(machine, "people/森川直人.md")["mention_count"] == "2" and broken_links(machine) == []


@pytest.mark.parametrize(("met", "expected"), [([], {"Kei-Arai"}), (["新井慧"], {"Kei-Arai", "新井慧"})])
def test_the_writer_has_one_page_in_any_script_unless_a_record_names_both(machine, model, met, expected):
    machine.use_model(model)
    model.answer = lambda call: {"people": [{"name": "新井慧" if "記録" in call.text else "Kei Arai", "is_self": True}]}
    save(machine, 1, body="Notes by me.", participants=met)
    save(machine, 2, body="記録: 新井")
    machine.flush()
    assert people(machine) == expected


def test_hostile_answers_stay_text(machine, model):
    evil = "<script>x</script> [a](https://evil.example) <!-- episodic:seal AAAAAA -->"
    evil += "\n# Heading `<!-- episodic:seal B -->`"
    machine.use_model(model)
    model.answer = {"summary": evil, "points": [evil], "people": [{"name": "../../Evil One", "context": evil}]}
    save(machine, 1)
    machine.flush()
    save(machine, 2)
    machine.flush()
    assert people(machine) == {"Evil-One"} and not (machine.store / "edits").exists()
    for text in pages(machine).values():
        html = MarkdownIt().render(text)
        assert "<script" not in html and 'href="https' not in html and html.count("<!--") == 1


def test_contact_details_are_dropped_and_other_numbers_are_not():
    contacts = """n@example.com,@naoto_m,03-1234-5678,09012345678,０９０－１２３４－５６７８,+1 (415) 555-0100
        ,(415) 555-0100,415.555.0100,4155550100,555-0100,13800138000,138 0013 8000,020 7946 0958,+81 90 1234 5678"""
    for contact in contacts.split(","):
        assert names.without_contacts(f"Ask {contact} today") == "Ask today", contact
    assert names.without_contacts("電話は 9123 4567 です") == "電話は です"
    for text in (
        "by 2026-04-24 10:00",
        "120000000円",
        "3000000000 rows",
        "order 123456789",
        "500-1000 units",
        "0.0012345",
    ):
        assert names.without_contacts(text) == text


def test_roles_are_nobody_and_a_surname_with_a_post_is_a_short_form():
    assert not any(
        names.tidy(name, "people") for name in ("営業部長", "Project Manager", "開発チーム", "产品经理", "She")
    )
    assert all(names.tidy(name, "people") for name in ("阿部", "森川部長", "Dev Patel"))
    assert names.is_short_for("王经理", "王小明") and names.is_short_for("森川部長", "森川直人")
    assert names.is_short_for("林院長", "林正和")
    assert not names.is_short_for("林", "小林健") and not names.is_short_for("Dan", "Dana Whitlock")


def test_bare_names_with_filler_land_together_and_invent_no_organisation(machine, model):
    machine.use_model(model)
    model.answer = {"people": [{"name": "森川直人"}], "orgs": [{"name": "ミナト物流"}]}
    for number, name in enumerate(["森川直人", "森川さん", "Naoto Morikawa"]):
        save(machine, number, participants=[name])
        machine.flush()
    assert "- 森川直人" in model.calls[2].text and "- Naoto" not in model.calls[2].text
    assert [name for name in pages(machine) if name[0] in "po"] == ["orgs/ミナト物流.md", "people/森川直人.md"]
    assert meta_of(machine, "people/森川直人.md")["mention_count"] == "3"


def test_a_known_name_quoted_anywhere_in_an_answer_goes_with_the_episode_that_gave_it(machine, model):
    machine.use_model(model)
    model.answer = lambda call: {"summary": "Met Zed Zebra." if "Zed Zebra" in call.text else "Met someone."}
    first = save(machine, 1, participants=["Zed Zebra"])
    save(machine, 2, body="Zed again.")
    machine.flush()
    assert pages(machine)["minutes/202604.md"].count("Met Zed Zebra.") == 2
    (machine.store / first).unlink()
    machine.flush()
    assert "Zebra" not in str(pages(machine)) and "Met someone." in pages(machine)["minutes/202604.md"]


def test_names_typed_in_front_matter_change_who_is_who_until_they_are_deleted(machine):
    save(machine, 1, participants=["森川直人", "Naoto Morikawa", "青木遼"])
    machine.flush()
    edit(machine, "people/青木遼.md", "aliases: []", "aliases: []\nis_self: true")
    machine.flush()
    edit(machine, "people/森川直人.md", "aliases: []", "aliases: [Naoto Morikawa]\nis_self: true\nrating: 5")
    machine.flush()
    assert people(machine) == {"森川直人", "青木遼"}
    assert [name for name, text in pages(machine).items() if "\nis_self: true\n" in text] == ["people/森川直人.md"]
    assert (
        "\nrating: 5\n" in pages(machine)["people/森川直人.md"]
        and "This is you" in pages(machine)["people/森川直人.md"]
    )
    edit(machine, "people/森川直人.md", '["Naoto Morikawa"]', "[]")
    machine.flush()
    assert people(machine) == {"森川直人", "Naoto-Morikawa", "青木遼"}


def test_enqueue_names_an_organisation_and_the_kicked_worker_makes_its_page(machine):
    path = save(machine, 1)
    machine.flush()
    flags = "--kind org --name ミナト物流 --slug ../minato --source-kind minutes --category company --context Stores."
    machine.call(ROOT / "wiki/enqueue.py", machine.store / path, *flags.split(), "--aliases", "Minato Logistics")
    machine.allow_worker()
    machine.call(ROOT / "wiki/kick-runner.sh")
    wait_until((machine.store / "wiki/orgs/minato.md").exists)
    meta = meta_of(machine, "orgs/minato.md")
    assert (meta["title"], meta["category"], meta["aliases"]) == ("ミナト物流", "company", ["Minato Logistics"])
    assert "— Stores. ([minutes]" in (machine.store / "wiki/orgs/minato.md").read_text()


def test_a_private_kind_reaches_no_model_and_no_other_page(machine, model):
    (machine.store / "store.toml").write_text('language = "zh"\nprivate_kinds = ["diary"]\n')
    machine.use_model(model)
    save(machine, 1, "diary", "A secret walk.", participants=["Secret Friend"])
    machine.flush()
    assert model.calls == []
    assert [name for name, text in pages(machine).items() if "secret" in text.lower()] == ["diary/202604.md"]
    assert "2026年4月日记" in pages(machine)["index.md"]


def test_another_machines_episode_is_read_only_on_request(machine, new_machine, model):
    other = new_machine("other")
    path = save(other, 1)
    other.flush()
    machine.use_model(model)
    machine.flush()
    assert model.calls == []
    for summary in ("First reading.", "Second reading."):
        model.answer = {"summary": summary}
        machine.call(ROOT / "wiki/enqueue.py", machine.store / path)
        machine.flush()
        assert summary in pages(machine)["minutes/202604.md"]
    assert len(model.calls) == 2


def test_an_overview_is_cached_and_goes_with_any_of_its_episodes(machine, model):
    machine.use_model(model)
    model.answer = {"people": [NAOTO], "overview": "The warehouse's contact."}
    paths = [save(machine, number) for number in range(3)]
    machine.flush(), machine.flush()
    assert len(model.calls) == 4 and "warehouse's contact" in pages(machine)["people/森川直人.md"]
    (machine.store / paths[0]).unlink()
    machine.flush()
    assert "warehouse's contact" not in pages(machine)["people/森川直人.md"]


def test_the_real_codex_extracts_and_then_checks_an_organisation_by_name_alone(machine, model):
    install_clients(machine, model)
    machine.configure(backend="codex")
    check = {"found": True, "website": "https://minato.example", "summary": "Runs warehouses."}
    model.answer = {"people": [NAOTO], "orgs": [{"name": "ミナト物流", "category": "company"}]} | check
    save(machine, 1, body="The zebra plan.")
    machine.call(ROOT / "wiki/wiki-runner.sh")
    assert [("zebra" in call.text, call.wants("found")) for call in model.calls] == [(True, False), (False, True)]
    meta = meta_of(machine, "orgs/ミナト物流.md")
    assert (meta["web_status"], meta["website"]) == ("verified", "https://minato.example")
    assert "[skip] ミナト物流\ndone: verified=0" in machine.call(ROOT / "wiki/org_web_verify.py").stdout
    model.answer, before = {"found": False}, pages(machine)
    assert "[not_found]" in machine.run("wiki", "verify-orgs", "--force", "--dry-run", "--only", "ミナト物流").stdout
    assert pages(machine) == before


def test_an_overview_is_told_what_still_holds_and_not_what_was_undone(machine, model):
    decided = [{"what": "Use Redis."}, {"what": "Keep rates an hour."}]
    teach(machine, "first", 0, {"decisions": decided, "open_threads": ["Deploy it.", "Add an alert."]})
    closed = [(item_id("decision", "Use Redis."), "retire"), (item_id("thread", "Deploy it."), "resolve")]
    verdicts = [{"id": key, "action": action} for key, action in closed]
    teach(machine, "second", 1, {"verdicts": verdicts})
    machine.use_model(model)
    model.answer = {"overview": "A shop."}
    machine.flush(), machine.flush()
    (call,) = model.calls
    assert "first / Still open: Add an alert. / Keep rates an hour." in call.text
    assert "Redis" not in call.text and "Deploy" not in call.text


def test_namesakes_at_two_employers_keep_a_page_each(machine, model):
    machine.use_model(model)
    met = [("林", "ミナト物流", "総務"), ("林 (北海病院)", "北海病院", "受付")]
    for number, (name, company, role) in enumerate(met):
        model.answer = {"people": [{"name": name, "aliases": ["林さん"], "company": company, "role": role}]}
        save(machine, number, body=f"{company}の林さんと話した。", participants=["林さん"])
        machine.flush()
    assert "- 林; of ミナト物流" in model.calls[1].text
    machine.run("wiki", "reconcile", "--apply")
    machine.flush()
    found = [meta_of(machine, f"people/{name}.md") for name in sorted(people(machine))]
    assert [(meta["company"], meta["mention_count"]) for meta in found] == [("ミナト物流", "1"), ("北海病院", "1")]
