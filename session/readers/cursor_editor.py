"""Reads the Cursor editor's database. Only `cursorDiskKV` is queried, since `ItemTable` holds the login."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from session.events import Reply, Thought, Window
from session.readers import cursor_folders, databases, parts
from session.readers.found import Found
from session.readers.values import PartialEvent, arguments, local_path, moment, string, table, tables, tagged

_LISTING = """SELECT substr(key, 14) AS id, length(data) AS size,
                     json_extract(data, '$.createdAt') AS created, json_extract(data, '$.lastUpdatedAt') AS updated
              FROM (SELECT key, CAST(value AS TEXT) AS data FROM cursorDiskKV
                    WHERE key > 'composerData:' AND key < 'composerData;')
              WHERE CASE WHEN json_valid(data) THEN json_extract(data, '$.subagentInfo') IS NULL
                    AND (json_array_length(data, '$.fullConversationHeadersOnly')
                         OR json_array_length(data, '$.conversation')) END"""
_BUBBLES = "SELECT key, value FROM cursorDiskKV WHERE key > ? AND key < ?"
_TOOLS = {
    "Bash": ("Shell", "run_terminal_cmd", "run_terminal_command"),
    "Edit": ("StrReplace", "search_replace", "edit_file"),
    "Agent": ("Task", "Subagent"),
}
_NAMES = {name: shared for shared, names in _TOOLS.items() for name in names}
_KEYS = {
    **dict.fromkeys(("target_file", "targetFile", "relativeWorkspacePath"), "file_path"),
    "contents": "content",
    "code_edit": "new_string",
}
_TOOL_DESCRIPTION = re.compile(r"/\.cursor/projects/[^/]+/mcps/")
"""Cursor's model reads about an MCP tool in a file there before it calls it."""


class Message(NamedTuple):
    parts: list[PartialEvent]
    at: float
    window: Window | None = None
    """When it may have been sent, if `at` is an estimate."""


class Conversation(NamedTuple):
    messages: list[Message]
    folders: list[str]
    """Those that it may have run in, the likeliest first."""


def recognises(record: dict[str, Any]) -> bool:
    return databases.has_tables(record, "cursorDiskKV")


def files() -> list[Path]:
    return [path for user in cursor_folders.user_folders() for path in user.glob("globalStorage/state.vscdb")]


def sessions(path: Path) -> Iterator[Found]:
    for row in databases.rows(path, _LISTING):
        at = moment(row["updated"], moment(row["created"], 0))
        yield Found("cursor", path, row["id"], f"{row['size']}:{at}", at)


def load(path: Path, session: str) -> Conversation:
    """Returns the messages that the conversation lists. Those that were edited away are still in the table."""
    found = databases.rows(path, "SELECT value FROM cursorDiskKV WHERE key = ?", f"composerData:{session}")
    if not (composer := databases.json_object(found[0]["value"]) if found else {}):
        return Conversation([], [])
    prefix = f"bubbleId:{session}"
    stored = {row["key"]: row["value"] for row in databases.rows(path, _BUBBLES, f"{prefix}:", f"{prefix};")}
    keys = (f"{prefix}:{header.get('bubbleId')}" for header in tables(composer.get("fullConversationHeadersOnly")))
    at = moment(composer.get("createdAt"), path.stat().st_mtime)
    updated = moment(composer.get("lastUpdatedAt"), at)
    uris = [table(table(composer.get("workspaceIdentifier")).get("uri")).get("path")]
    messages = []
    for bubble in tables(composer.get("conversation")) or (databases.json_object(stored.get(key)) for key in keys):
        stated = moment(bubble.get("createdAt") or table(bubble.get("timingInfo")).get("clientRpcSendTime"), 0)
        at = stated or at
        messages.append(Message(list(_parts(bubble)), at, None if stated else Window(at, max(at, updated))))
        uris += opened if isinstance(opened := bubble.get("workspaceUris"), list) else []
    folders = [local_path(string(uri)) for uri in uris] + cursor_folders.of_composer(path.parent.parent, session)
    return Conversation(messages, list(dict.fromkeys(filter(None, folders))))


def call(name: object, given: dict[str, Any]) -> PartialEvent:
    tool = string(name).removesuffix("_v2")
    values = {_KEYS.get(key, key): value for key, value in given.items()}
    path = string(values.get("file_path") or values.get("path"))
    if _TOOL_DESCRIPTION.search(path) and values.keys().isdisjoint(("content", "new_string")):
        tool = "ToolSearch"
    return parts.call("", _NAMES.get(tool, tool), values, "")


def _parts(bubble: dict[str, Any]) -> Iterator[PartialEvent]:
    text = string(bubble.get("text"))
    if bubble.get("type") == 1:
        yield parts.prompt(tagged("user_query", text) or text)
        return
    yield Thought, {"text": string(table(bubble.get("thinking")).get("text"))}
    yield Reply, {"text": text, "model": string(table(bubble.get("modelInfo")).get("modelName"))}
    if (tool := table(bubble.get("toolFormerData"))).get("name"):
        yield call(tool["name"], arguments(tool.get("rawArgs")) or arguments(tool.get("params")))
        result, status = databases.json_object(tool.get("result")), tool.get("status")
        failed = status == "error" or bool(result.get("exitCode") or result.get("exitCodeV2"))
        refused = status == "cancelled" or tool.get("userDecision") == "rejected" or bool(result.get("rejected"))
        output = result.get("output", result.get("contents", tool.get("result") or tool.get("error")))
        if status != "loading":
            yield parts.result("", string(output), failed=failed, refused=refused)
