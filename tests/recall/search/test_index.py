"""The index follows the store, and keeps nothing that the store has lost."""

import threading
from pathlib import Path

import pytest

from lib.catalog import tables as catalog
from lib.catalog import vanished
from lib.formats import layout
from lib.store import saving
from recall.search import index
from recall.search.engine import Filters, search
from session.capture import snapshot
from session.events import Prompt, Reply, ToolCall, ToolResult, Transcript, Turn
from tests.support.lessons import lesson, remove, teach
from tests.support.notes import hits, put, titles
from wiki.knowledge import Override


def stage(memory, title, body):
    meta = {"kind": "minutes", "id": layout.new_id(), "title": title}
    saving.save_episode(memory, f"raw/minutes/2026-03-02/100000_{title}.md", meta, body)


def record(machine, *events):
    session = teach(machine, "work", 0, {}, body="A short report.")
    with machine.memory() as memory:
        data = snapshot.dump(Transcript("claude", "work", Path(), list), [Turn("t", list(events))])
        saving.stage(memory, layout.snapshot_path(memory.episodes.get(session).path), data)


def test_files_added_edited_and_removed_by_hand_are_followed(machine):
    file = put(machine, "note", "About an okapi.")
    machine.flush()
    assert titles(machine, "okapi") == ["note"]
    file.write_text(file.read_text().replace("okapi", "ocelot"))
    machine.flush()
    assert (titles(machine, "okapi"), titles(machine, "ocelot")) == ([], ["note"])
    file.unlink()
    machine.flush()
    assert hits(machine, "ocelot") == []


def test_a_staged_episode_is_found_at_once_with_the_store_away(machine):
    put(machine, "published", "An okapi.")
    machine.flush()
    machine.unplug()
    with machine.memory() as memory:
        stage(memory, "staged", "Another okapi.")
    found = machine.json("search", "okapi", "--scope", "minutes")
    assert sorted(hit["title"] for hit in found) == ["published", "staged"]
    assert Path(next(hit["path"] for hit in found if hit["title"] == "staged")).exists()


@pytest.mark.parametrize("harm", ["missing", "garbage", "old"])
def test_the_index_is_rebuilt(machine, harm):
    put(machine, "note", "An okapi.")
    machine.flush()
    file = next(machine.places.state.glob(f"stores/*/{catalog.NAME}"))
    if harm == "old":
        with machine.memory() as memory:
            memory.db.execute("UPDATE followers SET version = 'earlier' WHERE name = ?", (index.INDEX.name,))
            memory.db.execute("DELETE FROM search_documents")
    elif harm == "missing":
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:4096] + b"\xff" * 200_000)
    assert machine.json("search", "okapi")[0]["title"] == "note"


def test_what_was_said_is_found_where_the_report_left_it_out(machine):
    at = {"at": 1_780_000_000}
    record(
        machine,
        Prompt(id="1", text="Why is the okapi slow?", **at),
        ToolCall(id="2", call="a", name="Bash", input={"command": "make ocelot"}, **at),
        ToolResult(id="3", call="a", text="ld: symbol quokka not found", failed=True, **at),
        ToolCall(id="4", call="b", name="Bash", input={"command": "pytest | tail"}, **at),
        ToolResult(id="5", call="b", text="collected wombat\nE   KeyError: 'numbat'", **at),
        Reply(id="6", text="The tapir cache was cold.", **at),
    )
    for word in ("okapi", "ocelot", "quokka", "numbat", "tapir"):
        (hit,) = hits(machine, word)
        assert (hit.title, hit.from_transcript) == ("work", True) and word in hit.snippet
    assert hits(machine, "wombat") == []


def test_a_damaged_snapshot_does_not_hide_its_report(machine):
    session = teach(machine, "work", 0, {}, body="An okapi.")
    with machine.memory() as memory:
        saving.stage(memory, layout.snapshot_path(memory.episodes.get(session).path), b"\x28\xb5\x2f\xfd broken")
    assert titles(machine, "okapi") == ["work"]


def test_knowledge_is_found_after_its_session_and_goes_with_it(machine):
    said = {"knowledge": [lesson("Feed the okapi first.", "gotcha"), lesson("Quote every okapi.", scope="global")]}
    teach(machine, "zoo", 0, said, body="We fed the okapi.")
    machine.flush()
    assert hits(machine, "okapi")[0].kind == "session"
    assert len(hits(machine, "okapi", scope=["knowledge"], project="shop")) == 2
    (item,) = hits(machine, "okapi", knowledge_kind="gotcha")
    assert "Feed the okapi first." in machine.run("show", item.id[:7]).stdout
    remove(machine, "zoo")
    assert hits(machine, "okapi", superseded=True) == []


def test_a_lesson_that_the_user_retires_is_no_longer_found(machine):
    session = teach(machine, "zoo", 0, {"knowledge": [lesson("Feed the okapi first.")]})
    machine.flush()
    (item,) = hits(machine, "okapi", scope=["knowledge"])
    with machine.memory() as memory:
        saving.save_edit(memory, Override("retire", item.id, (session,)))
    assert hits(machine, "okapi", scope=["knowledge"]) == []


def test_a_scrub_leaves_no_word_of_a_removed_episode(machine):
    put(machine, "kept", "An ocelot.")
    file = put(machine, "qqgone", "The zqxjkvw is 麒麟.")
    machine.flush()
    file.unlink()
    machine.flush()
    with machine.memory() as memory:
        vanished.discard(memory.db, vanished.every(memory.db))
        index.INDEX.update(memory)
        index.INDEX.scrub(memory)
        memory.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    data = next(machine.places.state.glob(f"stores/*/{catalog.NAME}")).read_bytes()
    assert [word for word in ("qxjkvw", "qgon", "麒麟") if word.encode() in data] == []
    assert titles(machine, "ocelot") == ["kept"]


def test_the_newest_of_a_large_backlog_is_found_first(machine, monkeypatch):
    machine.flush()
    with machine.memory() as memory:
        for number in range(30):
            stage(memory, f"n{number}", "An okapi.")
    monkeypatch.setattr(index, "_MOST_IN_A_SEARCH", 20)
    assert "n29" in titles(machine, "okapi", top=30)


def test_searches_and_the_worker_can_index_together(machine):
    machine.flush()
    with machine.memory() as memory:
        for number in range(40):
            stage(memory, f"n{number}", "An okapi.\n" * 100)

    def work():
        with machine.memory() as memory:
            index.INDEX.update(memory)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with machine.memory() as memory:
        memory.db.execute("INSERT INTO search_words (search_words) VALUES ('integrity-check')")
    assert len(titles(machine, "okapi", top=99)) == 40


def test_a_server_counts_documents_once_for_each_filter_until_the_index_changes(machine):
    def listings(*scopes):
        with machine.memory() as memory:
            statements = []
            memory.db.set_trace_callback(statements.append)
            for scope in scopes:
                assert search(memory, "okapi", Filters(scope=scope))
            return sum("avg(size)" in statement for statement in statements)

    put(machine, "Feeding", "The okapi eats leaves.")
    machine.flush()
    assert listings((), ["minutes"], (), ["minutes"]) == 2
    put(machine, "Moving", "The okapi has a new pen.")
    machine.flush()
    assert listings((), ()) == 1
