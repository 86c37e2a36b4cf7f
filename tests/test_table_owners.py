"""Every table has an owner that scrubs it, and only the owner names it."""

import re
from pathlib import Path

import pytest

from lib.catalog import tables
from recall.derived import DERIVED
from tests.support.control import forget, save
from tests.support.lessons import lesson, teach
from tests.support.machine import ROOT

PACKAGES = ("bin", "serve", "forget", "recall", "session", "recording", "wiki", "lib")
SOURCES = {file.relative_to(ROOT): file.read_text() for name in PACKAGES for file in (ROOT / name).rglob("*.py")}
CREATED = r"CREATE (?:VIRTUAL )?TABLE (\w+)"
CORE = set(re.findall(CREATED, SOURCES[Path(tables.__file__).relative_to(ROOT)]))


@pytest.fixture
def used(machine):
    """A machine that has recorded, indexed and forgotten things, so that every table exists."""
    teach(machine, "a", 0, {"knowledge": [lesson("Deploy with zqshipwright.", "command")]})
    save(machine, "Decided to sell zqokapis.", kind="minutes", participants=["Ines Zqvaldano"])
    forget(machine, save(machine, "A passing thought.").id)
    machine.flush()
    return machine


def test_every_table_is_the_catalogs_own_or_belongs_to_listed_derived_data(used):
    with used.memory() as memory:
        present = {name for (name,) in memory.db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
        owned = {table for derived in DERIVED for table in derived.tables(memory)}
    assert present - owned - CORE - {"sqlite_sequence"} == set()


def test_forgetting_everything_leaves_no_word_or_id_in_any_table(used):
    with used.memory() as memory:
        ids = [episode.id for episode in memory.episodes.find()]
    forget(used, everything=True)
    with used.memory() as memory:
        for table in {table for derived in DERIVED for table in derived.tables(memory)} - {"search_words"}:
            rows = str(list(map(tuple, memory.db.execute(f'SELECT * FROM "{table}"')))).lower()
            assert [word for word in ("shipwright", "okapis", "valdano", *ids) if word in rows] == [], table


def test_only_the_folder_that_creates_a_table_names_it():
    """The wiki's tables are shared by its folders."""
    owners = {table: file.parent for file, text in SOURCES.items() for table in re.findall(CREATED, text)}
    owners |= {table: Path("wiki") for table in owners if table.startswith("wiki_")}
    owners["notes"] = Path("lib")
    trespasses = {
        f"{file} names {table}"
        for file, text in SOURCES.items()
        for table in re.findall(r"\b(?:FROM|JOIN|INTO|UPDATE) (\w+)", text)
        if table in owners and not file.is_relative_to(owners[table])
    }
    assert sorted(trespasses) == []
