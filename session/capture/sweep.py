"""Finds sessions that no hook announced: Codex stops trusting hooks after an update, and some agents have none."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lib.errors import Problem
from lib.files import write_atomic
from lib.memory import Memory
from lib.work import wake
from lib.work.tasks import LAST_RUN
from session import readers
from session.capture import keys
from session.capture.source import IDLE_SECONDS, RECORD, SUMMARIZE, SWEEP_SECONDS, Source
from session.readers import accounts

_BACKUP = "recorded-since.json"
"""A copy of `agents` outside queue.db. Without it, losing that file would make waiting sessions part of the past."""


def installed_at(memory: Memory) -> float:
    """Returns when recording began. Only `import` reads a transcript that has not changed since then."""
    if (moment := memory.values.get(keys.INSTALLED)) is None:
        saved: dict[str, float] = {}
        with suppress(OSError, msgspec.DecodeError):
            saved = msgspec.json.decode((memory.places.state / _BACKUP).read_bytes(), type=dict[str, float])
        if connected := {agent: since for agent, since in saved.items() if agent not in readers.HOOKED}:
            memory.values.set(keys.CONNECTED, connected | memory.values.get(keys.CONNECTED))
        moment = saved.get(readers.HOOKED[0], time.time())
        memory.values.set(keys.INSTALLED, moment)
    return moment


def agents(memory: Memory) -> dict[str, float]:
    """Returns the agents that are recorded, each with the time since when."""
    since = {**dict.fromkeys(readers.HOOKED, installed_at(memory)), **memory.values.get(keys.CONNECTED)}
    backup, data = memory.places.state / _BACKUP, msgspec.json.encode(since)
    with suppress(OSError):  # a full disk must not stop `status`
        if not backup.exists() or backup.read_bytes() != data:
            write_atomic(backup, data)
    return since


def sessions(memory: Memory) -> Iterator[tuple[readers.Found, float]]:
    """Yields every session with the time since when it is recorded. An account's past is left to `import`."""
    since, known = agents(memory), memory.values.get(keys.ACCOUNTS)
    added = {str(folder): known.get(str(folder), time.time()) for folder in accounts.added(memory.config)}
    if added != known:
        memory.values.set(keys.ACCOUNTS, added)
    yield from ((found, since[found.agent]) for found in readers.discover(list(since)))
    for folder, moment in added.items():
        yield from ((found, moment) for found in accounts.sessions(Path(folder)))


def _unannounced(memory: Memory) -> Iterator[tuple[Source, float]]:
    """Yields each session that has grown and has no job, with the seconds until it counts as quiet."""
    if not memory.local.is_main:  # any other store gets only the sessions whose hooks name it
        return
    seen = memory.values.under(keys.SEEN)
    elsewhere = {key for key, store in memory.values.under(keys.ELSEWHERE).items() if store != memory.local.key}
    for found, since in sessions(memory):
        source = Source.found(found, quiet=IDLE_SECONDS)
        has_grown = found.modified > since and seen.get(source.key) != found.stamp
        if has_grown and source.key not in elsewhere and not memory.queue.get(RECORD, source.key):
            yield source, min(IDLE_SECONDS, found.modified + IDLE_SECONDS - time.time())


def sweep(memory: Memory) -> bool:
    """Queues unannounced sessions, and summaries whose jobs were lost. Returns whether it queued any."""
    found = list(_unannounced(memory))
    for source, delay in found:
        source.queue(memory, delay)
    lost = [key for key in memory.values.under(keys.UNREPORTED) if not memory.queue.get(SUMMARIZE, key)]
    for episode_id in lost:
        memory.queue.put(SUMMARIZE, episode_id)
    return bool(found or lost)


def request_sweep(memory: Memory) -> None:
    """Makes the worker sweep when it next wakes, however recently it did."""
    memory.values.delete(LAST_RUN.of(f"{__name__}:sweep"))


def keep_watch() -> None:
    """Starts a thread in the MCP server that watches for missed sessions.

    Codex starts the server even while it distrusts our hooks. A server gets few of the user's environment variables, so
    it starts a worker only once a session has really been missed.
    """

    def watch() -> None:
        while True:
            with suppress(Problem, OSError, sqlite3.Error), Memory(agent=False) as memory:  # `doctor` reports those
                if any(delay <= 0 for _, delay in _unannounced(memory)):
                    request_sweep(memory)
                    wake.wake(memory.places)
            time.sleep(SWEEP_SECONDS)

    threading.Thread(target=watch, daemon=True).start()
