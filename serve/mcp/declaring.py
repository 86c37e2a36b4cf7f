"""The one way to declare a tool, so that every tool is private, redacted, bounded and small in the same way."""

import inspect
from collections.abc import Callable
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from lib.catalog import recovery
from lib.memory import Memory
from lib.places import places
from lib.privacy.redaction import redact
from lib.store.freshness import freshen
from lib.text import clean
from serve.failures import explain

MAX_CHARACTERS = 24_000
"""Clients cut or file away an answer of more than about 25,000 tokens, and Japanese costs about one a character."""


def _safe(text: str) -> str:
    text = redact(clean(text))
    if len(text) > MAX_CHARACTERS:
        rest = len(text) - MAX_CHARACTERS
        return f"{text[:MAX_CHARACTERS]}\n[{rest} more characters; ask for less at a time, or narrow the request.]"
    return text


def _run(function: Callable[..., str], arguments: dict[str, Any]) -> str:
    with Memory(agent=True) as memory:
        freshen(memory)
        return function(memory, **arguments)


def _answer(function: Callable[..., str], arguments: dict[str, Any], read_only: bool) -> str:
    return recovery.retrying(lambda: _run(function, arguments), places(), only_reads=read_only)


def declare(
    server: MCPServer,
    function: Callable[..., str],
    *,
    read_only: bool = True,
    destructive: bool = False,
    idempotent: bool = False,
    open_world: bool = False,
) -> None:
    """Offers `function(memory, …) -> str` under its own name, described by its docstring. It may raise a Problem."""

    def tool(**arguments: Any) -> str:
        try:
            return _safe(_answer(function, arguments, read_only))
        except Exception as error:
            raise ToolError(_safe(explain(error))) from None

    signature = inspect.signature(function)
    tool.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])  # type: ignore[attr-defined]
    tool.__name__ = function.__name__
    hints = ToolAnnotations(read_only_hint=read_only, open_world_hint=open_world)
    if not read_only:
        hints.destructive_hint, hints.idempotent_hint = destructive, idempotent
    description = " ".join((function.__doc__ or "").split())
    server.add_tool(tool, description=description, annotations=hints, structured_output=False)
