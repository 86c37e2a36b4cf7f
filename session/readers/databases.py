"""Reads an agent's SQLite database without writing to it, or beside it."""

import errno
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from lib.errors import BadInput
from session.readers import lines
from session.readers.values import table

_PAUSES = (0, 0.05, 0.1, 0.3, 1)


def rows(path: Path, query: str, *values: str | float) -> list[dict[str, Any]]:
    """Runs a query. A busy database raises OSError, so that the job is tried again."""
    path = path.resolve()
    for pause in _PAUSES:  # not SQLite's own waiting, during which the agent may close and remove its companions
        time.sleep(pause)
        before = _stamps(path)
        try:
            with _address(path, set(before)) as address, closing(sqlite3.connect(address, 0, uri=True)) as db:
                db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
                found = list(map(dict, db.execute(query, values)))
            if before.keys() >= {"-wal", "-shm"} or before == _stamps(path):  # with both, SQLite's own locks held
                return found
        except sqlite3.Error as error:
            if before == _stamps(path) and not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise BadInput(f"{path} is damaged, or is no agent's database ({error}); check the path.") from None
    raise OSError(errno.EBUSY, "The agent is writing to its database", str(path))


def table_names(path: Path) -> set[str]:
    return {row["name"] for row in rows(path, "SELECT name FROM sqlite_master WHERE type = 'table'")}


def sample(path: Path) -> dict[str, Any]:
    """Returns the record by which a reader recognises its database, with `has_tables`."""
    return {"sqlite_tables": table_names(path)}


def has_tables(record: dict[str, Any], *names: str) -> bool:
    return isinstance(found := record.get("sqlite_tables"), set) and found.issuperset(names)


def json_object(value: object) -> dict[str, Any]:
    """Decodes a column that holds a JSON object. Anything else reads as empty."""
    return table(lines.decode(lines.ANY, value)) if isinstance(value, str | bytes) else {}


def _stamps(path: Path) -> dict[str, tuple[int, int]]:
    """Returns the time and size of the database and of its companion files, by suffix."""
    stamps = {}
    for suffix in ("", "-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            status = os.stat(f"{path}{suffix}")
            stamps[suffix] = status.st_mtime_ns, status.st_size
    return stamps


@contextmanager
def _address(path: Path, suffixes: set[str]) -> Iterator[str]:
    """Yields a URI that reads the database without writing. A plain read-only one would write -wal and -shm files."""
    if "-wal" in suffixes and "-shm" not in suffixes:  # such a log can be read only by indexing it
        with tempfile.TemporaryDirectory() as folder:
            for suffix in suffixes:
                shutil.copyfile(f"{path}{suffix}", f"{folder}/copy{suffix}")
            yield Path(folder, "copy").as_uri()
    else:
        is_open = suffixes & {"-wal", "-journal"}
        yield f"{path.as_uri()}?mode=ro&{'readonly_shm' if is_open else 'immutable'}=1"
