"""The `mem_*` tools through which other programs define series of their own, and add to them."""

from typing import Any

from lib.dates.buckets import Level
from lib.memory import Memory
from recording.entries import appending, payloads, series
from serve.mcp import timeline_json as answers
from serve.mcp.declaring import Tools, declare
from serve.mcp.timeline_json import Offset


def mem_list_types(memory: Memory, offset: Offset = 0) -> str:
    """List the types of entries, built-in kinds included, with their sizes."""
    return answers.listing("types", series.listing(memory)[offset:], offset, 1000)


def mem_type_info(memory: Memory, type: str) -> str:
    """A type's settings, and how many entries it holds from when to when."""
    return answers.dump(series.info(memory, type))


def mem_type_create(
    memory: Memory,
    type: str,
    description: str = "",
    levels: tuple[Level, ...] = (),
    summary_levels: tuple[Level, ...] = (),
    schema: dict[str, Any] | None = None,
    retention_days: int = 0,
) -> str:
    """Create a series, named like proj/decisions. No levels means all. A model summarizes its summary_levels unasked.
    Payloads must fit the JSON schema, if given. Entries older than retention_days are removed; 0 keeps them."""
    sizes = {"levels": levels, "summary_levels": summary_levels}
    made = series.create(memory, type, description=description, schema=schema, retention_days=retention_days, **sizes)
    return answers.dump(made)


def mem_truncate(memory: Memory, type: str) -> str:
    """Remove all of a type's entries for good, and keep the type. Built-in kinds are refused."""
    return answers.dump({"type": type, "removed": series.truncate(memory, type, apply=True)})


def mem_type_delete(memory: Memory, type: str) -> str:
    """Delete a type. It is refused unless it is empty, and not built in."""
    return answers.dump({"type": series.delete(memory, type, apply=True).name, "deleted": True})


def mem_append(memory: Memory, type: str, payload: Any, tags: list[str] | dict[str, str] = [], at: str = "") -> str:  # noqa: B006
    """Add any JSON to a type; it is durable once answered. Tags are key=value. `at` is an ISO 8601 time, if not now."""
    pairs = [f"{key}={value}" for key, value in tags.items()] if isinstance(tags, dict) else tags
    saved = appending.append(memory, type, payloads.dump(payload), tags=pairs, at=at)
    return answers.dump({"id": saved.id, "path": saved.path})


def register(tools: Tools, write: bool) -> None:
    for reader in (mem_list_types, mem_type_info):
        declare(tools, reader)
    if write:
        declare(tools, mem_type_create, read_only=False, idempotent=True)
        declare(tools, mem_append, read_only=False)
        for eraser in (mem_truncate, mem_type_delete):
            declare(tools, eraser, read_only=False, destructive=True, idempotent=True)
