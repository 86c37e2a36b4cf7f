"""What to do when SQLite reports damage, which does not say in which file."""

from pathlib import Path

from lib import database
from lib.catalog import tables
from lib.work import queue_file


def recover(state: Path) -> None:
    """Mends the queue if it is damaged, and otherwise throws out the catalog. Close both first."""
    if not queue_file.mend(state) or not database.is_sound(state / tables.NAME):
        with database.repairing(state):
            database.delete(state / tables.NAME)
