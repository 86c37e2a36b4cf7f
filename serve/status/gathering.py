"""Finds out the status. It answers with a broken config or a hung share too."""

import json
import math
import time
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

import msgspec

from lib import launcher, model
from lib.catalog import files, vanished
from lib.errors import BadSettings, StoreAway
from lib.health import LAST_ERROR
from lib.local_values import LocalValues
from lib.memory import Memory
from lib.places import Places
from lib.privacy import pauses
from lib.store import staging
from lib.store.freshness import last_scan
from lib.work.model_pause import MODEL_PAUSE
from lib.work.queue import Queue
from lib.work.queue_file import open_database
from lib.work.running import worker_pid
from recall.hints import given
from recording.activity.state import DENIED
from session.capture.keys import LAST_HOOK, UNKNOWN_RECORDS, UNREADABLE

_STORE_PATIENCE_SECONDS = 2
Fields = dict[str, Any]


class MachineStatus(msgspec.Struct):
    """The keys of `--format json`. Times are ISO 8601; what a broken config hides is null."""

    version: str
    settings_error: str | None = None
    store: Fields | None = None
    paused: Fields | None = None
    last_hook: Fields | None = None
    last_episode: Fields | None = None
    episodes: int | None = None
    worker_running: bool = False
    inbox: int = 0
    queue: list[Fields] = []
    staged: int = 0
    dead_letters: list[Fields] = []
    backend: str | None = None
    calls_today: int | None = None
    daily_call_limit: int | None = None
    hints: Fields | None = None
    model_pause: Fields | None = None
    last_error: Fields | None = None
    alerts: list[str] = []
    unparsable_files: list[Fields] = []
    vanished_files: list[Fields] = []
    unreadable_transcripts: list[str] = []
    denied: list[str] = []
    unknown_records: int = 0


def gather(home: Places) -> MachineStatus:
    found, waiting_in = _local(home), home.data / "raw-staging"
    try:
        _read_pause(found, home)
        with Memory(home) as memory:
            waiting_in = memory.staging
            if not memory.local.is_main:  # it has a queue of its own
                found.queue, found.dead_letters, found.last_error = [], [], None
                _read_queue(found, home._replace(state=memory.local.queue_folder))
            _read_store(found, memory)
            _read_memory(found, memory)
    except BadSettings as error:
        found.settings_error = str(error)
    found.staged = len(staging.waiting(waiting_in))
    return found


def glance(memory: Memory) -> MachineStatus:
    """Returns the status quickly: the store is not reached, and episodes are not counted."""
    found = _local(memory.places)
    _read_pause(found, memory.places)
    _read_memory(found, memory)
    scanned = last_scan(memory)
    found.store = {"path": str(memory.root), "error": None, "read": scanned and _iso(scanned)}
    found.staged = len(staging.waiting(memory.staging))
    return found


def _local(home: Places) -> MachineStatus:
    found = MachineStatus(
        launcher.version(), worker_running=bool(worker_pid(home)), inbox=len(list(home.inbox.glob("[!.]*")))
    )
    _read_queue(found, home)
    for alert in sorted(home.state.glob("alert-*")):
        with suppress(OSError, ValueError, KeyError):
            found.alerts.append(json.loads(alert.read_bytes())["systemMessage"].removeprefix("episodic: "))
    return found


def _read_pause(found: MachineStatus, home: Places) -> None:
    if pause := pauses.current(home):
        found.paused = {"since": _iso(pause[0]), "until": None if pause[1] == math.inf else _iso(pause[1])}


def _read_queue(found: MachineStatus, home: Places) -> None:
    with closing(open_database(home.state)) as db:
        values = LocalValues(db)
        for job in Queue(db).all():
            fields = {"kind": job.kind, "key": job.key, "state": job.state, "tries": job.tries, "error": job.error}
            listed = found.dead_letters if job.state == "dead" else found.queue
            listed.append(fields | {"queued": _iso(job.queued), "due": _iso(job.due)})
        if hook := values.get(LAST_HOOK):
            found.last_hook = {"at": _iso(hook.at), "event": hook.event}
        if error := values.get(LAST_ERROR):
            found.last_error = {"at": _iso(error.at), "text": error.text}
        if (pause := values.get(MODEL_PAUSE)) and pause.until > time.time():
            found.model_pause = {"until": _iso(pause.until), "cause": pause.cause, "text": pause.text}
        found.unreadable_transcripts = list(values.under(UNREADABLE))
        found.denied = [problem for problems in values.under(DENIED).values() for problem in problems]
        found.unknown_records = sum(values.under(UNKNOWN_RECORDS).values())


def _read_store(found: MachineStatus, memory: Memory) -> None:
    found.store = {"path": str(memory.root), "present": True, "error": None}
    try:
        memory.share(give_up_at=time.monotonic() + _STORE_PATIENCE_SECONDS)
    except (StoreAway, BadSettings) as error:
        found.store |= {"present": False, "error": str(error)}
    found.episodes = sum(memory.visible.count_by("kind", current=True).values())
    for episode in memory.visible.find(limit=1):
        found.last_episode = {"id": episode.id, "title": episode.title, "at": _iso(episode.end)}
        found.last_episode["path"] = str(memory.file_of(episode.path))


def _read_memory(found: MachineStatus, memory: Memory) -> None:
    for path, reason in files.unreadable(memory.db).items():
        if memory.visible.allows(path.split("/")[1]):
            found.unparsable_files.append({"path": path, "error": reason})
    for file in vanished.every(memory.db):
        shown = "a file of a private kind" if file.is_of(memory.visible.hidden) else file.path
        found.vanished_files.append({"path": shown, "kept_until": _iso(file.expires)})
    found.backend = model.backend_for(memory, "session") or "none"
    found.calls_today, found.daily_call_limit = model.calls_today(memory), memory.config.daily_call_limit
    hints = given.recent(memory, time.time())
    sizes = {"given": len(hints), "characters": sum(hint.characters for hint in hints)}
    found.hints = {"kinds": list(memory.config.hints), "days": given.KEPT_DAYS, **sizes}


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment)).astimezone().isoformat()
