from tests.support.lessons import lesson, teach
from wiki.knowledge import item_id

SAID = {
    "knowledge": [
        lesson("Deploy with `make ship`.", "command", topic="deploy"),
        lesson("Answer in Japanese.", "preference", scope="global"),
    ],
    "decisions": [{"what": "Use Postgres.", "reason": "It has unique keys."}],
    "glossary": [{"term": "SKU", "definition": "A variant.", "aliases": ["品番"], "use": "In orders."}],
}


def test_knowledge_is_shown_for_this_folder_a_name_or_the_playbook(machine):
    (folder := machine.home / "shop").mkdir()
    episode = teach(machine, "a", 0, SAID)
    shown = machine.run("knowledge", cwd=folder).stdout
    assert "## Deploy\n- Deploy with `make ship`." in shown
    assert "Use Postgres. Reason: It has unique keys." in shown
    assert episode in shown
    assert [(i["project"], i["text"]) for i in machine.json("knowledge", "global")] == [
        ("global", "Answer in Japanese.")
    ]
    assert "name one of these projects: shop." in machine.run("knowledge", "--project", "shpo", code=2).stderr
    assert machine.json("glossary", "品番") == [SAID["glossary"][0] | {"project": "shop", "sources": [episode]}]


def test_rulings_can_be_undone_and_hold_no_words(machine):
    teach(machine, "a", 0, SAID)
    item = item_id("decision", "Use Postgres.")
    assert machine.json("knowledge", "--pin", item)[0]["pinned"]
    assert not machine.json("knowledge", "--unpin", item)[0]["pinned"]
    machine.run("knowledge", "--retire", item)
    assert "Postgres" not in machine.run("knowledge", "shop").stdout
    assert machine.json("knowledge", "--restore", item)[0]["status"] == "active"
    assert "No item has the id" in machine.run("knowledge", "--pin", "nothing", code=2).stderr
    machine.flush()
    edits = [file.read_text() for file in machine.store.glob("edits/ruling/*.json")]
    assert len(edits) == 4
    assert "Postgres" not in "".join(edits)
