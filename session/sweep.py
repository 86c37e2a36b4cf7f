"""Finds sessions that no hook announced: Codex stops trusting hooks after an update, and some agents have none."""

import threading
import time

from lib import wake
from lib.memory import Memory
from lib.places import Places
from session import readers
from session.source import IDLE_SECONDS, RECORD, SWEEP_SECONDS, Source


def installed_at(memory: Memory) -> float:
    """Transcripts that have been still since before this are the past, which only `import` reads."""
    if (moment := memory.notes.get("installed")) is None:
        memory.notes.set("installed", moment := time.time())
    return float(moment)


def agents(memory: Memory) -> dict[str, float]:
    """The agents that are recorded, each with the time since when."""
    return {**dict.fromkeys(readers.HOOKED, installed_at(memory)), **memory.notes.get("connected", {})}


def sweep(memory: Memory) -> bool:
    """The worker's chore."""
    since, seen, queued = agents(memory), memory.notes.under("seen/"), False
    for found in readers.discover(list(since)):
        source = Source.found(found, quiet=IDLE_SECONDS)
        has_grown = found.modified > since[found.agent] and seen.get(source.key) != found.stamp
        if has_grown and not memory.queue.get(RECORD, source.key):
            source.queue(memory, min(IDLE_SECONDS, found.modified + IDLE_SECONDS - time.time()))
            queued = True
    return queued


def keep_watch(places: Places) -> None:
    """For the MCP server, which a client starts even while it distrusts our hooks: wakes the worker for each sweep."""

    def watch() -> None:
        while True:
            wake.wake(places)
            time.sleep(SWEEP_SECONDS + 30)

    threading.Thread(target=watch, daemon=True).start()
