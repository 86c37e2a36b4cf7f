"""Reads claude.ai's data export, which lists the messages of every branch of a conversation."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from session.events import Event, Place, Prompt, ToolCall, ToolResult, Transcript
from session.readers import exports, parts, trees
from session.readers.found import Found
from session.readers.values import PartialEvent, moment, prose, string, tables


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("chat_messages"), list)


def files() -> list[Path]:
    return []


def sessions(paths: list[Path]) -> Iterator[Found]:
    return exports.sessions("claude-ai", paths, lambda conversation: string(conversation.get("uuid")))


def read(found: Found, outputs: bool) -> Transcript:
    conversation = exports.load(found)
    listed = tables(conversation.get("chat_messages")) if conversation.get("uuid") == found.session else []
    messages = {string(message.get("uuid")) or str(number): message for number, message in enumerate(listed)}
    # An old export names no parents, and has one branch.
    before = dict(zip(messages, ["", *messages], strict=False))
    parents = {name: string(message.get("parent_message_uuid")) or before[name] for name, message in messages.items()}
    if (leaf := string(conversation.get("current_leaf_message_uuid"))) not in messages:
        answered = set(parents.values())
        leaves = (name for name in reversed(messages) if name not in answered)
        leaf = max(leaves, key=lambda name: moment(messages[name].get("created_at"), 0), default="")
    current = trees.branch(parents, leaf)

    def said() -> Iterator[Event]:
        at = moment(conversation.get("created_at"), found.modified)
        yield Place(id=f"{found.session}@", at=at, cwd="claude.ai")
        for one in current:
            name, at = exports.message_id(found.session, one), moment(messages[one].get("created_at"), at)
            yield from parts.completed(_parts(messages[one], name), name, at)

    def events() -> Iterator[Event]:
        asked = (name for name in messages if messages[name].get("sender") == "human")
        first = min(asked, key=lambda name: moment(messages[name].get("created_at"), math.inf), default="")
        return exports.titled(said(), conversation.get("name"), exports.message_id(found.session, first))

    abandoned = {exports.message_id(found.session, name) for name in messages.keys() - current}
    return Transcript("claude-ai", found.session, found.path, events, abandoned=abandoned)


def _parts(message: dict[str, Any], name: str) -> Iterator[PartialEvent]:
    content = message.get("content") or string(message.get("text"))
    if message.get("sender") == "human":
        attached = (
            string(file.get("file_name")) for key in ("attachments", "files") for file in tables(message.get(key))
        )
        notes = (f"[file: {file}]" if file else "[file]" for file in dict.fromkeys(attached))
        yield Prompt, {"text": "\n".join([prose(content), *notes]).strip()}
        return
    call, blocks = "", content if isinstance(content, str) else list(map(_with_shared_name, tables(content)))
    for number, (kind, fields) in enumerate(parts.anthropic(blocks)):
        if kind is ToolCall:  # its id may be null, and then its result is the next one
            call = fields["call"] or f"{name}:{number}"
        yield kind, fields | {"call": fields["call"] or call} if kind in (ToolCall, ToolResult) else fields


def _with_shared_name(block: dict[str, Any]) -> dict[str, Any]:
    """Names a call of our server from Claude Desktop as Claude Code does, so that its result is not stored again."""
    server, _, tool = string(block.get("name")).rpartition(":")
    return (
        block | {"name": f"mcp__episodic__{tool}"} if "episodic" in (server, block.get("integration_name")) else block
    )
