"""The purge's cleanup steps, each with a word that only that step erases."""

from lib import health
from lib.files import TEMPORARY
from tests.support.control import forget, save
from tests.support.traces import holders


def test_logs_errors_and_temporary_files_are_cleared(machine):
    gone = save(machine, "A passing thought.")
    with machine.memory() as memory:
        health.note_error(memory, "zqlasterror")
        memory.queue.put("invented")
        memory.queue.fail(memory.queue.get("invented"), "zqjoberror")
        planted = {
            memory.places.state / "logs/invented.log": "zqlogline",
            memory.staging / f"{TEMPORARY}half": "zqstagedhalf",
            machine.store / f"{TEMPORARY}half": "zqstoredhalf",
        }
    for file, word in planted.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(word)
    forget(machine, gone.id)
    for word in ("zqlasterror", "zqjoberror", *planted.values()):
        assert holders(word, machine, exactly=True) == [], word


def test_free_pages_and_the_log_of_an_open_catalog_are_cleared(machine):
    gone = save(machine, "A passing thought.")
    with machine.memory() as other:  # while it is open, SQLite does not remove the write-ahead log by itself
        other.db.execute("PRAGMA secure_delete = OFF")
        other.db.execute("CREATE TABLE scratch AS SELECT ? AS words", ("zqfreepage " * 200_000,))
        other.db.execute("DROP TABLE scratch")
        forget(machine, gone.id)
        assert machine.catalog.with_name(f"{machine.catalog.name}-wal").stat().st_size < 100_000
        assert other.db.execute("PRAGMA freelist_count").fetchone()[0] == 0
