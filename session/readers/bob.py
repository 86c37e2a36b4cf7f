"""IBM Bob's tasks, which share one SQLite file. It is only read."""

import errno
import os
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from lib.errors import BadInput
from lib.text import fingerprint
from session.events import Event, Place, Prompt, Reply, ToolCall, ToolResult, Transcript
from session.readers import found, lines, threads, tool_names
from session.readers.found import Found
from session.readers.values import local_path, moment, prose, string, table, tables, tagged

_Part = tuple[type[Event], dict[str, Any]]
_Files = tuple[tuple[str, tuple[int, int]], ...]
_PAUSES = (0, 0.05, 0.1, 0.3, 1)
_ENVIRONMENT = re.compile(r"<environment_details>.*?(?:</environment_details>|\Z)", re.DOTALL)


def recognises(record: dict[str, Any]) -> bool:
    return record.get("file") == lines.SQLITE


def _files(path: Path) -> _Files:
    """The database and those of its companions that exist, by suffix, each with its time and size."""
    stamps = []
    for suffix in ("", "-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            status = os.stat(f"{path}{suffix}")
            stamps.append((suffix, (status.st_mtime_ns, status.st_size)))
    return tuple(stamps)


@contextmanager
def _address(path: Path, suffixes: set[str]) -> Iterator[str]:
    """Even a read-only connection would make a -wal and a -shm file, or write to the latter."""
    if "-wal" in suffixes and "-shm" not in suffixes:  # such a log can be read only by indexing it
        with tempfile.TemporaryDirectory() as folder:
            for suffix in suffixes:
                shutil.copyfile(f"{path}{suffix}", f"{folder}/copy{suffix}")
            yield Path(folder, "copy").as_uri()
    else:
        is_open = suffixes & {"-wal", "-journal"}
        yield f"{path.as_uri()}?mode=ro&{'readonly_shm' if is_open else 'immutable'}=1"


def _rows(path: Path, query: str, *values: str) -> list[dict[str, Any]]:
    """A busy database is an OSError, so that it is tried again instead of being given up on."""
    path = path.resolve()
    for pause in _PAUSES:  # not SQLite's own waiting, during which Bob may close and remove its companions
        time.sleep(pause)
        before = _files(path)
        try:
            with _address(path, set(dict(before))) as address, closing(sqlite3.connect(address, 0, uri=True)) as db:
                db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
                rows = list(map(dict, db.execute(query, values)))
            if before == _files(path):
                return rows
        except sqlite3.Error as error:
            if before == _files(path) and not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise BadInput(f"{path} cannot be read as Bob's database ({error}); check the path.") from None
    raise OSError(errno.EBUSY, "Bob is writing to its database", str(path))


def discover() -> Iterator[Found]:
    with suppress(BadInput, OSError):
        yield from sessions(found.home("BOB_HOME", "~/.bob") / "db/bob.db")


def sessions(path: Path) -> Iterator[Found]:
    return iter(_tasks(path, _files(path.resolve())))


@lru_cache(1)
def _tasks(path: Path, _: _Files) -> list[Found]:
    """Kept while the files stay as they are, since an import asks once for each task."""
    query = """SELECT tasks.id, updated_at, count(*) AS size, max(messages.created_at) AS newest
               FROM tasks JOIN messages ON task_id = tasks.id GROUP BY tasks.id ORDER BY tasks.created_at"""
    timed = ((task, max(moment(task["updated_at"], 0), moment(task["newest"], 0))) for task in _rows(path, query))
    return [Found("bob", path, str(task["id"]), f"{task['size']}:{at}", at) for task, at in timed]


def read(path: Path, session: str, outputs: bool) -> Transcript:
    if not session:
        if len(tasks := list(sessions(path))) != 1:
            raise BadInput(f"{path} holds {len(tasks)} tasks; import it, then name one by its id.")
        session = tasks[0].session
    return Transcript("bob", session, path, lambda: threads.weave(_events(path, session)))


def _events(path: Path, session: str) -> Iterator[Event]:
    task = next(iter(_rows(path, "SELECT * FROM tasks WHERE id = ?", session)), {})
    cwd, at = local_path(string(task.get("directory") or task.get("project_id"))), moment(task.get("created_at"), 1)
    if cwd:
        yield Place(id=f"{session}@", at=at, cwd=cwd, branch=string(task.get("git_branch")))
    for row in _rows(path, "SELECT * FROM messages WHERE task_id = ? ORDER BY created_at, rowid", session):
        name, at = fingerprint(session, str(row.get("id"))), moment(row.get("created_at"), at)
        data = table(lines.decode(lines.ANY, row["data"])) if isinstance(row.get("data"), str | bytes) else {}
        parts = [("", part) for part in _parts(row.get("role"), data, cwd)]
        nested = [part for one in tables(data.get("messages")) for part in _parts(one.get("role"), one, cwd)]
        parts[:0] = [(name, part) for part in nested if part[0] is not Prompt]
        for extra, (subagent, (kind, fields)) in enumerate(parts):
            yield kind(id=f"{name}:{extra}" if extra else name, at=at, subagent=subagent, **fields)


def _parts(role: object, data: dict[str, Any], cwd: str) -> Iterator[_Part]:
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
