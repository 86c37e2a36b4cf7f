"""Turns the hooks' payloads into timers on the queue. Payloads hold prompts, so each is deleted once read."""

import json
import os
import time
from pathlib import Path
from typing import Any

import msgspec

from lib import health
from lib.memory import Memory
from lib.store import local_state
from lib.work import wake
from session import repository
from session.capture import keys, sweep
from session.capture.source import IDLE_SECONDS, RECORD, Source
from session.readers.values import tables

_SETTLE_SECONDS = 0.5  # Stop can fire before the last reply reaches the file
_WRITING_SECONDS = 5
_FINISHED = ("completed", "failed", "killed", "stopped", "cancelled", "done")


def collect(memory: Memory) -> bool:
    """Handles and deletes every payload in the inbox. Returns whether there was any."""
    if memory.local.is_main:
        sweep.agents(memory)  # the first run fixes since when sessions are recorded
    taken = False
    for file in sorted(memory.places.inbox.glob("[!.]*"), key=_arrival):
        event, modified = file.name.partition(".")[0], file.stat().st_mtime
        try:
            payload = json.loads(file.read_bytes().decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            if abs(time.time() - modified) < _WRITING_SECONDS:
                continue
            payload = None
        if isinstance(payload, dict):
            _route(memory, file, payload, min(modified, time.time()))
        else:
            health.log.warning("A %s hook's payload was not a JSON object", event)
        file.unlink()
        store_file(file).unlink(missing_ok=True)
        taken = True
    return taken


def store_file(event: Path) -> Path:
    """Returns the file that holds the value of MEMORIES_DIR, if the event's hook had one."""
    return event.with_name(f".{event.name}")


def _route(memory: Memory, file: Path, payload: dict[str, Any], at: float) -> None:
    """Queues the event for the store that its hook was given, whichever store this process works on."""
    event, named = file.name.partition(".")[0], store_file(file)
    if memory.local.is_main and not named.exists():
        accept(memory, event, payload, at)
        return
    with Memory(memory.places, agent=False, store=local_state.main_root(memory.places)) as main:
        store = os.fsdecode(named.read_bytes()) if named.exists() else str(main.root)
        with Memory(memory.places, agent=False, store=store) as target:
            if not target.local.is_main and (source := source_of(payload)):
                main.values.set(keys.ELSEWHERE.of(source.key), target.local.key)
            accept(target, event, payload, at)
            if target.local.key != memory.local.key:
                wake.ask_for(memory.places, store)


def _arrival(file: Path) -> tuple[int, int, str]:
    """Sorts payloads by arrival. File times are coarse, so the process id in the name breaks a tie."""
    return file.stat().st_mtime_ns, len(file.suffix), file.suffix


def _text(payload: dict[str, Any], key: str) -> str:
    value = payload.get(key)
    return value.encode(errors="replace").decode().replace("\0", "") if isinstance(value, str) else ""


def source_of(payload: dict[str, Any]) -> Source | None:
    """Returns the transcript that a payload names. The repository is found now, since a worktree may go soon."""
    transcript, cwd = _text(payload, "transcript_path"), _text(payload, "cwd")
    if not transcript or payload.get("agent_id"):
        return None
    path = Path(cwd, os.path.expanduser(transcript))
    return Source(str(path), cwd=cwd, repository=repository.find(cwd) if cwd else None)


def _has_work_running(payload: dict[str, Any]) -> bool:
    running = any(task.get("status") not in _FINISHED for task in tables(payload.get("background_tasks")))
    return running or any(not cron.get("recurring") for cron in tables(payload.get("session_crons")))


def accept(memory: Memory, event: str, payload: dict[str, Any], at: float) -> None:
    """Queues a transcript for recording, after a delay that depends on the hook's event."""
    memory.values.set(keys.LAST_HOOK, keys.HookCall(at, event))
    if event == "SessionStart":
        _recover(memory)
    if event == "SessionStart" or not (source := source_of(payload)):
        return
    if earlier := memory.queue.get(RECORD, source.key):
        known = Source.of(earlier)
        source = msgspec.structs.replace(source, cwd=known.cwd, repository=known.repository) if known.cwd else source
        source.worked, source.again = known.worked, known.again
    debounce = max(memory.config.stop_debounce_seconds, _SETTLE_SECONDS)
    if event == "SessionEnd":
        source.ended, delay = True, _SETTLE_SECONDS
    elif event == "UserPromptSubmit":  # the Stop may never come, so the timer becomes a long one
        source.worked, source.quiet, delay = True, IDLE_SECONDS, IDLE_SECONDS
    else:  # the Stop that follows a background task's end cuts the longer wait short
        source.worked, delay = True, debounce * (1 + memory.config.stop_defer_max * _has_work_running(payload))
    source.queue(memory, delay - (time.time() - at))


def _recover(memory: Memory) -> None:
    """Shortens the wait of sessions that never got their Stop, since a new session may follow a crash or a reboot."""
    sweep.request_sweep(memory)
    for job in memory.queue.all():
        if job.kind == RECORD and job.state == "waiting" and (source := Source.of(job)).quiet:
            source.quiet = memory.config.stop_debounce_seconds
            source.queue(memory)
