import re
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from lib.store import saving
from tests.support.lessons import lesson, remove, teach
from wiki.knowledge import Override, item_id
from wiki.pages import knowledge_pages

OLD, NEW = "The pool holds 10.", "The pool holds 20."
FIRST = {
    "knowledge": [lesson(OLD, topic="structure"), lesson("Sign commits.", "preference", scope="global")],
    "decisions": [{"what": "Use Postgres.", "reason": "It has unique keys."}],
    "open_threads": ["Add an index."],
    "glossary": [{"term": "SKU", "definition": "A variant.", "aliases": ["品番"], "use": "In orders."}],
}
SECOND = {
    "knowledge": [lesson(NEW, topic="structure", replaces=item_id("fact", OLD))],
    "verdicts": [
        {"id": item_id("thread", "Add an index."), "action": "resolve"},
        {"id": item_id("preference", "Sign commits."), "action": "confirm"},
    ],
}


def pages(machine):
    folder = machine.store / "wiki/knowledge"
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*.md")}


@pytest.mark.parametrize(("language", "heading"), [("en", "Decisions"), ("ja", "決定事項"), ("zh", "决定")])
def test_every_line_cites_an_episode_that_exists(machine, language, heading):
    (machine.store / "store.toml").write_text(f'language = "{language}"\n')
    teach(machine, "a", 0, FIRST)
    machine.flush()
    teach(machine, "b", 1, SECOND)
    machine.flush()
    made = pages(machine)
    assert made.keys() == {"projects/shop.md", "playbook.md", "glossary.md"}
    assert re.search(f"## {heading}\n\n- Use Postgres.*It has unique keys.", made["projects/shop.md"])
    assert re.search(f"- {OLD}.*→.*{NEW}", made["projects/shop.md"])
    assert made["playbook.md"].count("raw/session/") == 2
    for name, text in made.items():
        for line in re.findall(r"(?m)^- .*", text.partition("\n# ")[2]):
            targets = re.findall(r"\]\(([^)]+)\)", line)
            assert targets, line
            assert all(((machine.store / "wiki/knowledge" / name).parent / unquote(t)).is_file() for t in targets)
    assert "knowledge/projects/shop.md" in (machine.store / "wiki/index.md").read_text()


def test_pages_follow_rulings_and_removals_on_every_machine(machine, new_machine):
    first = teach(machine, "a", 0, FIRST)
    teach(machine, "b", 1, SECOND)
    machine.flush()
    with (other := new_machine("other")).memory() as memory:
        saving.save_edit(memory, Override("pin", item_id("decision", "Use Postgres."), (first,)))
    other.flush()
    settled = pages(other)
    machine.flush()
    assert pages(machine) == settled
    assert "## Pinned\n\n- Use Postgres." in settled["projects/shop.md"]
    remove(machine, "a")
    assert pages(machine).keys() == {"projects/shop.md"}
    assert not re.search("Postgres|holds 10", pages(machine)["projects/shop.md"])


def test_long_lists_are_cut_and_a_large_glossary_moves_to_its_own_page_until_it_shrinks(machine, monkeypatch):
    for limit in ("MOST_ITEMS", "MOST_SHARED_TERMS", "MOST_TERMS"):
        monkeypatch.setattr(knowledge_pages, limit, 2)
    for day, name in enumerate("abc"):
        said = {"knowledge": [lesson(f"Lesson {name}.")], "glossary": [{"term": f"Term {name}", "definition": "Ours."}]}
        teach(machine, name, day, said)
    machine.flush()
    made = pages(machine)
    assert re.findall(r"Lesson (.)", made["projects/shop.md"]) == ["c", "b"]
    assert "1 more, which `episodic knowledge shop` lists" in made["projects/shop.md"]
    assert re.findall(r"Term (.)", made["glossary/shop.md"]) == ["b", "c"] and "1 more" in made["glossary/shop.md"]
    assert "(glossary/shop.md)" in made["glossary.md"] and "Term" not in made["glossary.md"]
    remove(machine, "c")
    assert "glossary/shop.md" not in pages(machine) and "Term a" in pages(machine)["glossary.md"]


def test_a_models_words_stay_text_and_namesakes_get_their_own_pages(machine):
    odd = "![x](http://example.org/x) <script> [[a]]"
    for name in ("Shop", "shop", "glossary"):
        teach(
            machine,
            name.encode().hex(),
            0,
            {"knowledge": [lesson(odd)], "glossary": [{"term": odd, "definition": odd}]},
            project=name,
        )
    machine.flush()
    made = pages(machine)
    assert len({name.lower() for name in made}) == 4
    assert not re.search("<img|<script", MarkdownIt().render("\n".join(made.values())))
