import re
import shutil

import pytest

from lib.formats import front_matter
from lib.privacy.gate import Tombstone
from lib.store import saving
from lib.text import fingerprint
from tests.support.machine import DATA, ROOT
from tests.support.wiki import broken_links, meta_of, pages, people, save
from wiki.people import lookup as lookup

OLD = DATA / "predecessor-store/memory"


@pytest.fixture
def heir(machine):
    shutil.copytree(OLD, machine.store, dirs_exist_ok=True)
    return machine


def lost_lines(machine):
    """Of every page but the index, which only lists the others. Headings count."""
    now = {line for text in pages(machine).values() for line in text.split("\n")}
    old = [front_matter.parse(file.read_bytes())[1] for file in OLD.glob("wiki/**/*.md") if file.name != "index.md"]
    return [line for body in old for line in body.split("\n") if line not in now]


def test_no_line_is_lost_and_a_removed_episode_takes_its_inherited_lines(heir):
    heir.flush()
    assert lost_lines(heir) == [] and broken_links(heir) == []
    for file in OLD.glob("wiki/**/*.md"):
        old, new = front_matter.parse(file.read_bytes())[0], meta_of(heir, file.relative_to(OLD / "wiki"))
        assert old.keys() <= new.keys()
        assert {key for key in old if old[key] != new[key]} <= {"updated_at", "aliases", "members"}, file
    assert all((heir.store / f.relative_to(OLD)).read_bytes() == f.read_bytes() for f in OLD.glob("raw/*/*/*"))
    next(heir.store.glob("raw/minutes/2026-05-12/*")).unlink()
    heir.flush()
    left = str(pages(heir))
    assert not [word for word in ("Whitlock", "Naoto", "第2倉庫", "q2-review") if word in left]
    assert "試験環境への反映を引き受けた" in left


def test_lines_about_an_episode_forgotten_before_the_takeover_are_not_taken_over(heir):
    gone = next(heir.store.glob("raw/minutes/2026-05-12/*"))
    gone.unlink()
    with heir.memory() as memory:
        saving.save_edit(memory, Tombstone(names=(fingerprint(gone.stem),)))
    heir.flush()
    left = "".join(file.read_text() for top in ("wiki", "facts", "edits") for file in (heir.store / top).rglob("*.*"))
    assert not [word for word in ("Whitlock", "第2倉庫", "q2-review", "四半期レビュー") if word in left]
    assert "試験環境への反映を引き受けた" in pages(heir)["people/青木遼.md"]


def test_a_line_about_a_deprecated_episode_is_not_lost(heir):
    file = next(heir.store.glob("raw/session/2026-05-13/*.md"))
    file.write_bytes(front_matter.amend(file.read_bytes(), status="deprecated"))
    heir.flush()
    assert lost_lines(heir) == []


def test_reconcile_merges_the_sure_duplicate_whole_and_split_undoes_it(heir):
    before = pages(heir)
    dry = heir.call("python3", "-m", "lib.wiki_reconcile", "--kind", "people", cwd=ROOT).stdout
    assert "Would merge ミナト物流森川 into people/森川直人" in dry and "千夏" not in dry and pages(heir) == before
    heir.run("wiki", "reconcile", "--apply")
    assert people(heir) == {"森川直人", "森川千夏", "青木遼", "DanaWhitlock"}
    meta = meta_of(heir, "people/森川直人.md")
    assert (meta["company"], meta["mention_count"]) == ("ミナト物流", "2") and "ミナト物流森川" in meta["aliases"]
    assert [line for line in lost_lines(heir) if not re.search("森川.md|^# ミナト物流 森川", line)] == []
    assert broken_links(heir) == []
    with heir.memory() as memory:
        assert len(lookup.episodes_of(memory, "Naoto Morikawa")) == 2
    heir.run("wiki", "split", "ミナト物流森川", "--apply")
    heir.call(ROOT / "wiki/wiki-runner.sh", "--no-codex")
    assert heir.json("wiki", "reconcile") == [] and lost_lines(heir) == []


def test_a_shared_surname_merges_nobody_until_the_user_says_so(machine, model):
    machine.use_model(model)
    satos = [{"name": name, "aliases": ["佐藤さん"]} for name in ("佐藤健", "佐藤花子")]
    model.answer = {"people": [*satos, {"name": "林"}, {"name": "小林", "aliases": ["林"]}]}
    save(machine, 1)
    machine.flush()
    assert not [match for match in machine.json("wiki", "reconcile", "--apply") if match["sure"]]
    assert people(machine) == {"佐藤健", "佐藤花子", "林", "小林"}
    machine.run("wiki", "merge", "小林", "林", "--apply")
    assert people(machine) == {"佐藤健", "佐藤花子", "小林"}
