"""The one way to ask a model: redacted text and a type go in; a validated answer or a ModelFailure comes out."""

import importlib
import os
import time
from types import ModuleType
from typing import Any, TypeVar, cast, get_args

from lib import database, health, programs
from lib.config import Backend, Config, JobChoice, JobKind, ModelChoice
from lib.dates import clock
from lib.local_values import Key
from lib.memory import Memory
from lib.model import answers, context
from lib.model.call import (
    OWN_CALL_MARK,
    TIMER_VARIABLE,
    Call,
    Cause,
    ContextOverflow,
    KeyNotSet,
    ModelFailure,
    answer_tokens,
    in_words,
)
from lib.model.call import tokens as tokens
from lib.privacy.redaction import redact, redact_secrets
from lib.text import clean, fingerprint
from lib.work import model_wait
from lib.work.model_pause import MODEL_PAUSE, ModelPause

T = TypeVar("T")
PAUSE_SECONDS = 900
_CODEX_STDIN_TOKENS = 340_000
"""Codex reads 1,048,576 characters at most, and `tokens` counts three to a token at most."""
_NO_MODEL = "No model is set up; install Codex or Claude Code, or set `backend` in config.toml."
_CALLS_BY_DAY = Key[dict[str, int]]("calls", dict[str, int], {})
_ALERTS = ("login", "setup")


def backend_for(memory: Memory, job: JobKind) -> Backend | None:
    """Returns the back end for this kind of job, or None.

    One chosen by name is returned even if it is not installed.
    """
    config = memory.config
    name = config.jobs.get(job, JobChoice()).backend or config.backend
    if name != "auto":
        return None if name == "none" else name
    clients: dict[Backend, str] = {"codex": config.codex_binary, "claude": config.claude_binary}
    installed = (client for client, path in clients.items() if programs.find(client, path))
    named = (client for client, path in clients.items() if path)
    return next(installed, None) or next(named, None)


def account(memory: Memory, job: JobKind = "session") -> str:
    """Returns a phrase that says which program and account will pay. Calls no model."""
    backend = backend_for(memory, job)
    if backend is None:
        return "no model (sessions are kept as digests)"
    try:
        return str(_module(backend).account(_call(memory.config, job, backend, "", "", {})))
    except ModelFailure as failure:
        return f"{backend}, which cannot be used yet: {str(failure).rstrip('.')}"


def room(memory: Memory, instructions: str, shape: type | None = None) -> int:
    """Returns how many tokens of text fit in one call beside the instructions, the answer and its schema."""
    config = context.fitted(memory)
    fits = config.context_tokens - answer_tokens(config)
    if fits > _CODEX_STDIN_TOKENS and any(backend_for(memory, job) == "codex" for job in get_args(JobKind)):
        fits = _CODEX_STDIN_TOKENS
    schema = in_words(answers.schema_of(shape)) if shape else ""
    return max(256, fits - tokens(instructions + schema + OWN_CALL_MARK))


def answer_room(memory: Memory) -> int:
    """Returns how many tokens an answer may take."""
    return answer_tokens(context.fitted(memory))


def calls_today(memory: Memory) -> int:
    return memory.values.get(_CALLS_BY_DAY).get(_today(memory), 0)


def ask(
    memory: Memory,
    job: JobKind,
    instructions: str,
    text: str,
    shape: type[T],
    *,
    web_search: bool = False,
    deadline: float | None = None,
) -> T:
    """Asks the job's model. `deadline`, in seconds, shortens the configured timeout."""
    backend = backend_for(memory, job)
    if backend is None:
        raise ModelFailure("none", _NO_MODEL)
    pause = memory.values.get(MODEL_PAUSE)
    if pause and pause.until > time.time() and pause.backend in ("", backend):
        raise ModelFailure(cast(Cause, pause.cause), pause.text, retry_after=pause.until - time.time())
    text = f"{OWN_CALL_MARK}\n\n{redact(clean(text))}"
    instructions = redact_secrets(clean(instructions))
    call = _call(context.fitted(memory), job, backend, instructions, text, answers.schema_of(shape))
    call = call._replace(web_search=web_search, timeout=min(filter(None, (call.timeout, deadline)), default=None))
    question = fingerprint(backend, call.model, call.instructions, call.text)
    reply = model_wait.reply_to(memory, question, lambda: _complete(memory, backend, call))
    return answers.parse(reply, shape, call.schema)


def _complete(memory: Memory, backend: Backend, call: Call) -> str:
    _count(memory, +1)  # beforehand, so that a call which kills the worker is counted too
    try:
        reply: str = _module(backend).complete(call)
    except ContextOverflow as overflow:
        raise context.shrink(memory, call, overflow) from None
    except ModelFailure as failure:
        _record_failure(memory, backend, failure)
        raise
    _clear_alerts(memory)
    return reply


def drop_moot_alerts(memory: Memory) -> bool:
    """Clears the model's alerts if no model is wanted any more, since no later call would. The worker runs it."""
    if memory.config.backend == "none" and not any(backend_for(memory, job) for job in get_args(JobKind)):
        _clear_alerts(memory)
    return False


def _clear_alerts(memory: Memory) -> None:
    for cause in _ALERTS:
        health.clear_alert(memory.places, cause)


def _module(backend: Backend) -> ModuleType:
    return importlib.import_module(f"lib.model.{backend}")


def _call(config: Config, job: JobKind, backend: Backend, instructions: str, text: str, schema: dict[str, Any]) -> Call:
    choices = [config.jobs.get(job, JobChoice()), config.backends.get(backend, ModelChoice())]
    if config.backend in (backend, "none") or not config.jobs.get(job, JobChoice()).backend:
        choices.append(ModelChoice(config.model, config.base_url))  # never another back end's model or server
    if backend == "codex":
        choices.insert(0, ModelChoice(os.environ.get("CODEX_RECORDING_MODEL", "")))
    seconds = config.session_codex_timeout_seconds if job == "session" else config.wiki_codex_timeout_seconds
    return Call(
        instructions=instructions,
        text=text,
        schema=schema,
        model=next((choice.model for choice in choices if choice.model), ""),
        base_url=next((choice.base_url for choice in choices if choice.base_url), ""),
        timeout=seconds or None,
        web_search=False,
        config=config,
    )


def _record_failure(memory: Memory, backend: Backend, failure: ModelFailure) -> None:
    if not failure.spent:
        _count(memory, -1)
    if isinstance(failure, KeyNotSet) and os.environ.get(TIMER_VARIABLE):
        return  # the timer never has the shell's keys, and a hook's worker may
    if failure.cause in ("login", "quota", "offline"):
        until = time.time() + (failure.retry_after or PAUSE_SECONDS)
        memory.values.set(MODEL_PAUSE, ModelPause(until, failure.cause, health.sentence(failure), backend))
    if failure.cause in _ALERTS:
        health.raise_alert(memory.places, failure.cause, failure)


def _today(memory: Memory) -> str:
    return clock.day(time.time(), memory.zone)


def _count(memory: Memory, change: int) -> None:
    with database.transaction(memory.values.db):
        made, limit = calls_today(memory), memory.config.daily_call_limit
        if change > 0 and limit and made >= limit:
            raise ModelFailure("limit", f"Today's {limit} model calls are used up; wait, or raise `daily_call_limit`.")
        memory.values.set(_CALLS_BY_DAY, {_today(memory): max(0, made + change)})
