"""Reads IBM Bob's tasks, which share one SQLite file. That file is never written to."""

import errno
import os
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from lib.errors import BadInput
from lib.places import home
from lib.text import fingerprint
from session.events import Event, Place, Prompt, Reply, ToolCall, ToolResult, Transcript, Unknown
from session.readers import lines, tool_names
from session.readers.found import Found
from session.readers.values import PartialEvent, local_path, moment, prose, string, table, tables, tagged

_PAUSES = (0, 0.05, 0.1, 0.3, 1)
_ENVIRONMENT = re.compile(r"<environment_details>.*?(?:</environment_details>|\Z)", re.DOTALL)


def recognises(record: dict[str, Any]) -> bool:
    return record is lines.SQLITE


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


def _rows(path: Path, query: str, *values: str) -> list[dict[str, Any]]:
    """Runs a query. A busy database raises OSError, so that the job is tried again."""
    path = path.resolve()
    for pause in _PAUSES:  # not SQLite's own waiting, during which Bob may close and remove its companions
        time.sleep(pause)
        before = _stamps(path)
        try:
            with _address(path, set(before)) as address, closing(sqlite3.connect(address, 0, uri=True)) as db:
                db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
                rows = list(map(dict, db.execute(query, values)))
            if before == _stamps(path):
                return rows
        except sqlite3.Error as error:
            if before == _stamps(path) and not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise BadInput(f"{path} cannot be read as Bob's database ({error}); check the path.") from None
    raise OSError(errno.EBUSY, "Bob is writing to its database", str(path))


def files() -> Iterator[Path]:
    return home("BOB_HOME", "~/.bob").glob("db/bob.db")


def sessions(paths: list[Path]) -> Iterator[Found]:
    query = """SELECT tasks.id, updated_at, count(*) AS size, max(messages.created_at) AS newest
               FROM tasks JOIN messages ON task_id = tasks.id GROUP BY tasks.id ORDER BY tasks.created_at"""
    for path in paths:
        with suppress(BadInput, OSError):  # another program's database, or a busy one, for the next sweep
            for task in _rows(path, query):
                at = max(moment(task["updated_at"], 0), moment(task["newest"], 0))
                yield Found("bob", path, str(task["id"]), f"{task['size']}:{at}", at)


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript("bob", found.session, found.path, lambda: _events(found.path, found.session, unknown), unknown)


def _events(path: Path, session: str, unknown: Unknown) -> Iterator[Event]:
    task = next(iter(_rows(path, "SELECT * FROM tasks WHERE id = ?", session)), {})
    cwd, at = local_path(string(task.get("directory") or task.get("project_id"))), moment(task.get("created_at"), 1)
    if cwd:
        yield Place(id=f"{session}@", at=at, cwd=cwd, branch=string(task.get("git_branch")))
    rows = _rows(path, "SELECT * FROM messages WHERE task_id = ? ORDER BY created_at, rowid", session)
    for number, row in enumerate(rows):
        name, at = fingerprint(session, str(row.get("id"))), moment(row.get("created_at"), at)
        data = table(lines.decode(lines.ANY, row["data"])) if isinstance(row.get("data"), str | bytes) else {}
        if not data or row.get("role") not in ("user", "assistant", "tool", "system"):
            unknown.add(("", number))
        parts = [("", part) for part in _parts(row.get("role"), data, cwd)]
        nested = [part for one in tables(data.get("messages")) for part in _parts(one.get("role"), one, cwd)]
        parts[:0] = [(name, part) for part in nested if part[0] is not Prompt]
        for extra, (subagent, (kind, fields)) in enumerate(parts):
            yield kind(id=f"{name}:{extra}" if extra else name, at=at, subagent=subagent, **fields)


def _parts(role: object, data: dict[str, Any], cwd: str) -> Iterator[PartialEvent]:
    text = _ENVIRONMENT.sub("", prose(data.get("content"))).strip()
    if role == "user" and text:
        yield Prompt, {"text": tagged("task", text) or tagged("user_message", text) or text}
    elif role == "assistant":
        if text:
            yield Reply, {"text": text, "model": string(data.get("model"))}
        for call in tables(data.get("tool_calls")) + tables(data.get("toolCalls")):
            asked = table(call.get("function")) or call
            fields = tool_names.shared(asked.get("name"), asked.get("arguments"), cwd)
            yield ToolCall, {"call": string(call.get("id")), **fields}
    elif role == "tool":
        signature = table(table(data.get("toolUsage")).get("signature"))
        answered = string(data.get("tool_call_id") or signature.get("id"))
        yield ToolResult, {"call": answered, "text": text, "failed": bool(signature.get("isError"))}
