"""The one way to declare a tool, so that every tool is private, redacted, bounded and small in the same way."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError, create_model

from lib.catalog import recovery
from lib.errors import BadInput
from lib.memory import Memory
from lib.places import places
from lib.privacy.redaction import redact
from lib.store.freshness import freshen
from lib.text import clean
from serve.failures import explain

MAX_CHARACTERS = 24_000
"""Clients cut or file away an answer of more than about 25,000 tokens, and Japanese costs about one a character."""
START_FOLDER = ContextVar("START_FOLDER", default="")
"""Where the client that is calling started."""
_PREFIX = "argument_"


class _Tool(NamedTuple):
    function: Callable[..., str]
    arguments: type[BaseModel]
    """Its fields have a prefix, since a parameter such as `schema` may have the name of a model's method."""
    annotations: dict[str, bool]

    def describe(self) -> dict[str, Any]:
        """Returns the tool as `tools/list` has it, without titles and empty defaults, which would only cost tokens."""
        schema = self.arguments.model_json_schema()
        del schema["title"]
        schema["properties"] = {
            name: {key: value for key, value in part.items() if key != "title" and (key, value) != ("default", "")}
            for name, part in schema["properties"].items()
        }
        name, description = self.function.__name__, " ".join((self.function.__doc__ or "").split())
        return {"name": name, "description": description, "inputSchema": schema, "annotations": self.annotations}

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Returns the function's arguments. Some models send null for none, and lists or objects as text."""
        given = {key: value for key, value in arguments.items() if value is not None}
        for field in self.arguments.model_fields.values():
            name = str(field.validation_alias)
            if field.annotation is not str and isinstance(given.get(name), str):
                with suppress(ValueError, RecursionError):
                    if not isinstance(parsed := json.loads(given[name]), str | int | float):
                        given[name] = parsed
        try:
            return {key.removeprefix(_PREFIX): value for key, value in self.arguments.model_validate(given)}
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
            raise BadInput(f"The arguments do not fit the tool's schema; {'; '.join(faults)}.") from None

    def run(self, arguments: dict[str, Any]) -> str:
        with Memory(agent=True) as memory:
            freshen(memory)
            return self.function(memory, **arguments)


class Tools:
    """A server's tools, whatever the transport. `folder` is where the client started, if that is known."""

    def __init__(self, folder: str = "") -> None:
        self.folder = folder
        self.by_name: dict[str, _Tool] = {}

    def describe(self) -> list[dict[str, Any]]:
        return [tool.describe() for tool in self.by_name.values()]

    def call(self, name: str, arguments: dict[str, Any], meta: object) -> dict[str, Any]:
        """Returns the result of `tools/call`. A failure is a result too, so that the model can read its cause."""
        START_FOLDER.set(_workspace(meta) or self.folder)
        try:
            if not (tool := self.by_name.get(name)):
                raise BadInput(f"Unknown tool; use {', '.join(self.by_name)}.")
            checked, only_reads = tool.check(arguments), tool.annotations["readOnlyHint"]
            text, failed = _safe(recovery.retrying(lambda: tool.run(checked), places(), only_reads=only_reads)), False
        except Exception as error:
            text, failed = _safe(f"Error executing tool {name}: {explain(error)}"), True
        return {"content": [{"type": "text", "text": text}], "isError": failed}


def _workspace(meta: object) -> str:
    """Returns the repository that Codex names in a call. Codex starts a plugin's server in the plugin's own folder."""
    match meta:
        case {"x-codex-turn-metadata": {"workspaces": dict(folders)}} if folders:
            return str(next(iter(folders)))
    return ""


def _safe(text: str) -> str:
    text = redact(clean(text))
    if len(text) > MAX_CHARACTERS:
        rest = len(text) - MAX_CHARACTERS
        return f"{text[:MAX_CHARACTERS]}\n[{rest} more characters; ask for less at a time, or narrow the request.]"
    return text


def declare(
    tools: Tools,
    function: Callable[..., str],
    *,
    read_only: bool = True,
    destructive: bool = False,
    idempotent: bool = False,
    open_world: bool = False,
) -> None:
    """Offers `function(memory, …) -> str` under its own name, described by its docstring. It may raise a Problem.

    A parameter's name loses its trailing underscore, so `from_` is sent as `from`.
    """
    fields: dict[str, Any] = {
        _PREFIX + one.name: (
            one.annotation,
            Field(... if one.default is one.empty else one.default, validation_alias=one.name.rstrip("_")),
        )
        for one in list(inspect.signature(function).parameters.values())[1:]
    }
    annotations = {"readOnlyHint": read_only, "openWorldHint": open_world}
    if not read_only:
        annotations |= {"destructiveHint": destructive, "idempotentHint": idempotent}
    tools.by_name[function.__name__] = _Tool(function, create_model(function.__name__, **fields), annotations)
