"""Reads IBM Bob's tasks, which share one SQLite file. That file is never written to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lib.errors import BadInput
from lib.places import home
from lib.text import fingerprint
from session.events import Event, Place, Prompt, Reply, ToolCall, ToolResult, Transcript, Unknown
from session.readers import databases, tool_names
from session.readers.found import Found
from session.readers.values import PartialEvent, local_path, moment, prose, string, table, tables, tagged

_ENVIRONMENT = re.compile(r"<environment_details>.*?(?:</environment_details>|\Z)", re.DOTALL)


def recognises(record: dict[str, Any]) -> bool:
    return databases.has_tables(record, "tasks", "messages")


def files() -> Iterator[Path]:
    return home("BOB_HOME", "~/.bob").glob("db/bob.db")


def sessions(paths: list[Path]) -> Iterator[Found]:
    query = """SELECT tasks.id, updated_at, count(*) AS size, max(messages.created_at) AS newest
               FROM tasks JOIN messages ON task_id = tasks.id GROUP BY tasks.id ORDER BY tasks.created_at"""
    for path in paths:
        with suppress(BadInput, OSError):  # another program's database, or a busy one, for the next sweep
            for task in databases.rows(path, query):
                at = max(moment(task["updated_at"], 0), moment(task["newest"], 0))
                yield Found("bob", path, str(task["id"]), f"{task['size']}:{at}", at)


def read(found: Found, outputs: bool) -> Transcript:
    unknown = Unknown()
    return Transcript("bob", found.session, found.path, lambda: _events(found.path, found.session, unknown), unknown)


def _events(path: Path, session: str, unknown: Unknown) -> Iterator[Event]:
    task = next(iter(databases.rows(path, "SELECT * FROM tasks WHERE id = ?", session)), {})
    cwd, at = local_path(string(task.get("directory") or task.get("project_id"))), moment(task.get("created_at"), 1)
    if cwd:
        yield Place(id=f"{session}@", at=at, cwd=cwd, branch=string(task.get("git_branch")))
    rows = databases.rows(path, "SELECT * FROM messages WHERE task_id = ? ORDER BY created_at, rowid", session)
    for number, row in enumerate(rows):
        name, at = fingerprint(session, str(row.get("id"))), moment(row.get("created_at"), at)
        data = databases.json_object(row.get("data"))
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
