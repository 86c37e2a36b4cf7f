"""Reads JSON values whose types no client guarantees. A value of the wrong type reads as empty."""

import math
import re
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from session.events import Event, ToolCall, ToolResult
from session.readers import lines

PartialEvent = tuple[type[Event], dict[str, Any]]
"""An event that still lacks its id and time."""
_LATEST = 32e9  # the year 2984: anything later is damage, and could not be printed


def is_blank(kind: type[Event], fields: dict[str, Any]) -> bool:
    return kind not in (ToolCall, ToolResult) and not fields["text"].strip()


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def arguments(value: object) -> dict[str, Any]:
    """Returns a tool's input, which may be given as JSON inside a string, or as free text."""
    if isinstance(value, str):
        return table(lines.decode(lines.ANY, value)) or ({"input": value} if value.strip("{} ") else {})
    return table(value)


def prose(value: object) -> str:
    """Returns the text of a string, a content block or a list of either. An image becomes `[image]`."""
    if isinstance(value, str):
        return value
    parts = (_block(part) for part in (value if isinstance(value, list) else [value]))
    return "\n".join(filter(None, parts))


def _block(value: object) -> str:
    block = table(value)
    return string(value) or string(block.get("text")) or "[image]" * ("image" in string(block.get("type")).lower())


def moment(value: Any, otherwise: float) -> float:
    """Parses a time given in ISO 8601 or in milliseconds."""
    try:
        at = datetime.fromisoformat(value).timestamp() if isinstance(value, str) else math.floor(value) / 1000
    except (ValueError, TypeError, OverflowError):
        return otherwise
    return at if 0 < at < _LATEST else otherwise


def local_path(uri: str) -> str:
    return unquote(re.sub(r"^[\w+-]+://[^/]*", "", uri)) if "://" in uri else uri


def tagged(name: str, text: str) -> str:
    """Returns the text between <name> and its last closing tag."""
    inside = text.partition(f"<{name}>")[2]
    return (inside.rpartition(f"</{name}>")[0] if f"</{name}>" in inside else inside).strip()
