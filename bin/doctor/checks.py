"""The checks of this machine.

Each tries one real operation, and yields results or raises a Problem that names the cure.
"""

import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import msgspec

from bin.demo.rehearsal import EXAMPLE, rehearsal
from bin.install import clients, semantic, settings
from lib import health, model
from lib.errors import Problem
from lib.files import TEMPORARY, write_atomic
from lib.memory import Memory
from lib.model import context
from lib.privacy import pauses
from lib.work import wake
from lib.work.model_pause import MODEL_PAUSE
from serve import status
from session.readers import accounts

Severity = Literal["ok", "warning", "failed"]
Results = Iterator[tuple[Severity, str]]
Check = Callable[[Memory], Results]
_STALE_EVENT_SECONDS = 3600
_MODEL_SECONDS = 120


class CheckResult(NamedTuple):
    check: str
    verdict: Severity
    text: str


class Readiness(msgspec.Struct):
    ready: bool


def configuration(memory: Memory) -> Results:
    pauses.intervals(memory.places)
    yield "ok", str(memory.places.config)
    for warning in (*settings.config_warnings(memory), *accounts.notices(memory.config)):
        yield "warning", warning


def folders(memory: Memory) -> Results:
    for folder in (memory.places.state, memory.staging):
        probe = folder / f"{TEMPORARY}doctor"
        try:
            write_atomic(probe, b"probe")
            probe.unlink()
        except OSError as error:
            raise Problem(f"{folder} cannot be written ({error.strerror}); mend its rights or space.") from None
    yield "ok", f"{memory.places.state} and {memory.staging} can be written"


def store(memory: Memory) -> Results:
    share, probe = memory.share(), f"{TEMPORARY}{secrets.token_hex(6)}"
    share.write(probe, b"probe")
    share.remove(probe)
    yield "ok", f"{memory.root} took a file and gave it back"


def hooks(memory: Memory) -> Results:
    with rehearsal({"backend": "none"}) as stage:
        stage.play(min(EXAMPLE.glob("sessions/*.jsonl")))
    yield "ok", "an example session went through the hooks and the worker into a throwaway store"
    if any(event.stat().st_mtime < time.time() - _STALE_EVENT_SECONDS for event in memory.places.inbox.glob("*")):
        yield "failed", "Hook events have lain unread for over an hour; `episodic flush` takes them in or says why not."


def plugins(memory: Memory) -> Results:
    present = clients.present(memory.config)
    if not present:
        yield "warning", "Neither Claude Code nor Codex was found; install one, then run `episodic setup`."
    for client in present:
        enabled = [plugin for plugin in client.plugins() if plugin.enabled]
        for plugin in enabled:
            if plugin.is_version3:
                cure = f"run `{client.how_to_remove(plugin)}`, then `episodic setup`"
                yield "failed", f"{client.title} runs version 3, which writes the same file names; {cure}."
            else:
                yield "ok", f"{client.title} has {plugin.id} {plugin.version}"
        if not enabled:
            yield "warning", f"{client.title} has no episodic plugin turned on; run `episodic setup`."


def summarizer(memory: Memory) -> Results:
    if model.backend_for(memory, "session") is None:
        if memory.config.backend == "none":
            yield "ok", "none is wanted, so sessions are kept as digests"
        else:
            yield "warning", "No model was found, so sessions are kept as digests; install Codex or set `backend`."
        return
    was_paused = memory.values.get(MODEL_PAUSE)
    memory.values.delete(MODEL_PAUSE)  # the user may have logged in since
    test = "This is a connection test. Answer with ready set to true."
    model.ask(memory, "session", test, "Ready?", Readiness, deadline=_MODEL_SECONDS)
    yield "ok", f"one small call was answered by {model.account(memory)}"
    if (held := context.fitted(memory).context_tokens) < memory.config.context_tokens:
        context.forget(memory)  # the user may have raised it since
        cure = "give it a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH=16384)"
        yield "warning", f"The server last held only {held:,} tokens, so summaries were made from less text; {cure}."
    if was_paused:
        wake.wake(memory.places)


def search(memory: Memory) -> Results:
    if memory.config.semantic:
        from recall.search.semantic.model import is_ready

        if semantic.is_installed() and is_ready(memory):
            yield "ok", f"by keywords, and by meaning with {memory.config.embedding_model}"
        else:
            yield "warning", "`semantic` is on but its packages or model are missing; run `episodic setup --semantic`."


def backlog(memory: Memory) -> Results:
    found = status.gather(memory.places)
    if found.paused:
        yield "warning", "Recording is paused; `episodic resume` ends that."
    if found.dead_letters:
        yield "warning", f"Jobs that failed for good: {len(found.dead_letters)}; `episodic retry` queues them again."
    if count := len(found.unparsable_files) + len(found.unreadable_transcripts):
        yield "warning", f"Files that cannot be read: {count}; `episodic status` names them."
    yield "ok", f"jobs waiting: {len(found.queue)}; staged files: {found.staged}"


MACHINE: dict[str, Check] = {
    "settings": configuration,
    "folders": folders,
    "store": store,
    "hooks": hooks,
    "plugin": plugins,
    "model": summarizer,
    "search": search,
    "queue": backlog,
}


def examine(checks: dict[str, Check]) -> Iterator[CheckResult]:
    try:
        memory = Memory(ignore_timers=True)
    except Problem as problem:
        yield CheckResult("settings", "failed", str(problem))
        return
    with memory:
        for name, check in checks.items():
            yield from findings(name, check(memory))


def findings(name: str, results: Results) -> Iterator[CheckResult]:
    try:
        for verdict, text in results:
            yield CheckResult(name, verdict, text)
    except (Problem, OSError, sqlite3.Error) as error:
        yield CheckResult(name, "failed", health.sentence(error))
