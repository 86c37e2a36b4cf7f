"""The one way to ask a model: redacted text and a type go in; a validated answer or a ModelFailure comes out."""

import importlib
import time
from typing import Any, TypeVar

import msgspec

from lib import clock, database, health
from lib.config import JobChoice, JobKind, ModelChoice
from lib.memory import Memory
from lib.model.call import OWN_CALL_MARK, Call, ModelFailure
from lib.redaction import redact

T = TypeVar("T")
BACKENDS = {"openai": "lib.model.openai"}
PAUSE_SECONDS = 900


def backend_for(memory: Memory, job: JobKind) -> str | None:
    """The back end that would serve this kind of job; None if there is none."""
    name = memory.config.jobs.get(job, JobChoice()).backend or memory.config.backend
    return name if name in BACKENDS else None


def tokens(text: str) -> int:
    """A cautious estimate: a third of a token for each byte, which makes one for each CJK character."""
    return len(text.encode("utf-8", "replace")) // 3 + 1


def room(memory: Memory, instructions: str) -> int:
    """How many tokens of text fit in one call beside these instructions and the answer."""
    config = memory.config
    answer = min(config.output_tokens, config.context_tokens // 3)
    return max(256, config.context_tokens - answer - tokens(instructions))


def calls_today(memory: Memory) -> int:
    counted = memory.notes.get("calls", {})
    return int(counted.get(clock.day(time.time(), memory.zone), 0))


def ask(memory: Memory, job: JobKind, instructions: str, text: str, shape: type[T], *, web_search: bool = False) -> T:
    backend = backend_for(memory, job)
    if backend is None:
        raise ModelFailure("none", "No model is set up; install Codex or Claude Code, or set `backend` in config.toml.")
    if (pause := memory.notes.get("model-pause")) and pause["until"] > time.time():
        raise ModelFailure(pause["cause"], pause["text"])
    _count_call(memory)
    config = memory.config
    choices = (config.jobs.get(job, JobChoice()), config.backends.get(backend, ModelChoice()), config)  # type: ignore[call-overload]
    call = Call(
        instructions=instructions,
        text=f"{OWN_CALL_MARK}\n\n{redact(text)}",
        schema=_strict(shape),
        model=next((choice.model for choice in choices if choice.model), ""),
        base_url=next((choice.base_url for choice in choices if choice.base_url), ""),
        timeout=(config.session_codex_timeout_seconds if job == "session" else config.wiki_codex_timeout_seconds)
        or None,
        web_search=web_search,
        config=config,
    )
    try:
        reply = importlib.import_module(BACKENDS[backend]).complete(call)
    except ModelFailure as failure:
        if failure.blocks_all:
            pause = {"until": time.time() + PAUSE_SECONDS, "cause": failure.cause, "text": health.sentence(failure)}
            memory.notes.set("model-pause", pause)
        if failure.cause == "login":
            health.raise_alert(memory.places, "login", failure)
        raise
    health.clear_alert(memory.places, "login")
    try:
        return msgspec.convert(_redacted(msgspec.json.decode(reply)), shape)
    except msgspec.DecodeError as error:
        raise ModelFailure("invalid", f"The model's answer was not the JSON asked for: {error}.") from None


def _count_call(memory: Memory) -> None:
    with database.transaction(memory.notes.db):
        made, limit = calls_today(memory), memory.config.daily_call_limit
        if limit and made >= limit:
            raise ModelFailure("limit", f"Today's {limit} model calls are used up; wait, or raise `daily_call_limit`.")
        memory.notes.set("calls", {clock.day(time.time(), memory.zone): made + 1})


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _strict(shape: type) -> dict[str, Any]:
    schema = msgspec.json.schema(shape)

    def tighten(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return tighten(schema["$defs"][node["$ref"].rpartition("/")[2]])
        node = {key: value for key, value in node.items() if key not in ("default", "title")}
        if "properties" in node:
            properties = {name: tighten(part) for name, part in node["properties"].items()}
            node |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        if "items" in node:
            node["items"] = tighten(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [tighten(part) for part in node["anyOf"]]
        return {"type": "string", **node} if "enum" in node else node

    return tighten(schema)
