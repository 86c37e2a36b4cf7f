"""Reads ChatGPT's data export, in which each conversation is a tree of messages."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from session.events import Event, Place, Prompt, Reply, Thought, Transcript
from session.readers import exports, parts, trees
from session.readers.found import Found
from session.readers.values import PartialEvent, moment, prose, string, table, tables

_CITATION = re.compile(r" ?\ue200(?:cite|filecite|navlist|i|image_group)\ue202[^\ue200\ue201]*\ue201")
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CONTEXT = ("user_editable_context", "model_editable_context", "reasoning_recap")


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("mapping"), dict)


def files() -> list[Path]:
    return []


def sessions(paths: list[Path]) -> Iterator[Found]:
    return exports.sessions("chatgpt", paths, _id)


def _id(conversation: dict[str, Any]) -> str:
    return string(conversation.get("conversation_id") or conversation.get("id"))


def read(found: Found, outputs: bool) -> Transcript:
    conversation = exports.load(found)
    nodes = table(conversation.get("mapping")) if _id(conversation) == found.session else {}
    messages = {name: table(table(node).get("message")) for name, node in nodes.items()}
    if (leaf := string(conversation.get("current_node"))) not in nodes:
        leaf = max(reversed(nodes), key=lambda name: _time(messages[name], 0), default="")
    current = trees.branch({name: string(table(node).get("parent")) for name, node in nodes.items()}, leaf)

    def said() -> Iterator[Event]:
        at, call = _time(conversation, found.modified), ""
        yield Place(id=f"{found.session}@", at=at, cwd="chatgpt")
        for node in current:
            message, name = messages[node], exports.message_id(found.session, node)
            at = _time(message, at)
            call = name if message.get("recipient") not in (None, "all") else call
            yield from parts.completed(_parts(message, call), name, at)

    def events() -> Iterator[Event]:
        asked = (name for name in nodes if any(kind is Prompt for kind, _ in _parts(messages[name], "")))
        first = min(asked, key=lambda name: _time(messages[name], math.inf), default="")
        return exports.titled(said(), conversation.get("title"), exports.message_id(found.session, first))

    abandoned = {exports.message_id(found.session, name) for name in nodes.keys() - current}
    return Transcript("chatgpt", found.session, found.path, events, abandoned=abandoned)


def _time(record: dict[str, Any], otherwise: float) -> float:
    value = record.get("create_time")
    return moment(value * 1000 if isinstance(value, int | float) else value, otherwise)


def _parts(message: dict[str, Any], call: str) -> Iterator[PartialEvent]:
    content, metadata = table(message.get("content")), table(message.get("metadata"))
    kind, role = content.get("content_type"), table(message.get("author")).get("role")
    if kind in _CONTEXT or metadata.get("is_visually_hidden_from_conversation"):
        return
    thoughts = [thought.get("content") for thought in tables(content.get("thoughts"))]
    text = prose(content.get("parts") or content.get("text") or content.get("result") or thoughts)
    if role == "user":
        attached = (f"[file: {string(file.get('name'))}]" for file in tables(metadata.get("attachments")))
        yield Prompt, {"text": "\n".join([text, *attached]).strip() or "[file]" * bool(tables(content.get("parts")))}
    elif role == "tool":
        yield parts.result(call, text, failed=kind == "system_error")
    elif role == "assistant" and message.get("recipient") not in (None, "all"):
        yield parts.call(call, message["recipient"], text, "")
    elif role == "assistant" and kind == "thoughts":
        yield Thought, {"text": text}
    elif role == "assistant":
        yield Reply, {"text": _ENTITY.sub(r"\1", _CITATION.sub("", text)), "model": string(metadata.get("model_slug"))}
