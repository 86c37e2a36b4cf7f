"""Is recording alive, and what waits? It answers with a broken config or a hung share too."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

import msgspec

from lib import launcher, model, pauses, staging
from lib.errors import BadSettings, StoreAway
from lib.freshness import last_scan
from lib.memory import Memory
from lib.places import Places
from lib.queue import Notes, Queue, open_database
from lib.running import worker_pid

_STORE_PATIENCE_SECONDS = 2
_LISTED = 10
Fields = dict[str, Any]


class Status(msgspec.Struct):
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
    model_pause: Fields | None = None
    last_error: Fields | None = None
    alerts: list[str] = []
    unparsable_files: list[Fields] = []
    unreadable_transcripts: list[str] = []


def gather(home: Places) -> Status:
    found, waiting_in = _local(home), home.data / "raw-staging"
    try:
        _read_pause(found, home)
        with Memory(home) as memory:
            waiting_in = memory.staging
            _read_store(found, memory)
            _read_memory(found, memory)
    except BadSettings as error:
        found.settings_error = str(error)
    found.staged = len(staging.waiting(waiting_in))
    return found


def glance(memory: Memory) -> Status:
    """As `gather`, less what takes time: the store is not reached, and episodes are not counted."""
    found = _local(memory.places)
    _read_pause(found, memory.places)
    _read_memory(found, memory)
    scanned = last_scan(memory)
    found.store = {"path": str(memory.root), "error": None, "read": scanned and _iso(scanned)}
    found.staged = len(staging.waiting(memory.staging))
    return found


def _local(home: Places) -> Status:
    found = Status(launcher.version(), worker_running=bool(worker_pid(home)), inbox=len(list(home.inbox.glob("[!.]*"))))
    _read_queue(found, home)
    for alert in sorted(home.state.glob("alert-*")):
        with suppress(OSError, ValueError, KeyError):
            found.alerts.append(json.loads(alert.read_bytes())["systemMessage"].removeprefix("episodic: "))
    return found


def _read_pause(found: Status, home: Places) -> None:
    if pause := pauses.current(home):
        found.paused = {"since": _iso(pause[0]), "until": None if pause[1] == math.inf else _iso(pause[1])}


def _read_queue(found: Status, home: Places) -> None:
    with closing(open_database(home.state)) as db:
        notes = Notes(db)
        for job in Queue(db).all():
            fields = {"kind": job.kind, "key": job.key, "state": job.state, "tries": job.tries, "error": job.error}
            listed = found.dead_letters if job.state == "dead" else found.queue
            listed.append(fields | {"queued": _iso(job.queued), "due": _iso(job.due)})
        if hook := notes.get("last-hook"):
            found.last_hook = {"at": _iso(hook["at"]), "event": hook["event"]}
        if error := notes.get("last-error"):
            found.last_error = {"at": _iso(error["at"]), "text": error["text"]}
        if (pause := notes.get("model-pause")) and pause["until"] > time.time():
            found.model_pause = {"until": _iso(pause["until"]), "cause": pause["cause"], "text": pause["text"]}
        found.unreadable_transcripts = list(notes.under("unreadable/"))


def _read_store(found: Status, memory: Memory) -> None:
    found.store = {"path": str(memory.root), "present": True, "error": None}
    try:
        memory.share(give_up_at=time.monotonic() + _STORE_PATIENCE_SECONDS)
    except (StoreAway, BadSettings) as error:
        found.store |= {"present": False, "error": str(error)}
    hidden = memory.visible.hidden
    kinds = memory.db.execute("SELECT kind, count(*) FROM episodes WHERE current GROUP BY kind")
    found.episodes = sum(count for kind, count in kinds if kind not in hidden)
    for episode in memory.visible.find(limit=1):
        found.last_episode = {"id": episode.id, "title": episode.title, "at": _iso(episode.end)}
        found.last_episode["path"] = str(memory.file_of(episode.path))


def _read_memory(found: Status, memory: Memory) -> None:
    for path, reason in memory.db.execute("SELECT path, error FROM files WHERE error IS NOT NULL ORDER BY path"):
        if path.split("/")[1] not in memory.visible.hidden:
            found.unparsable_files.append({"path": path, "error": reason})
    found.backend = model.backend_for(memory, "session") or "none"
    found.calls_today, found.daily_call_limit = model.calls_today(memory), memory.config.daily_call_limit


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment)).astimezone().isoformat()


def _when(iso: str) -> str:
    moment = datetime.fromisoformat(iso)
    age = int(time.time() - moment.timestamp())
    units = [
        f"{age // size} {unit}" for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if age >= size
    ]
    return f"{moment:%Y-%m-%d %H:%M}" + (f", {units[0]} ago" if units else "")


def lines(found: Status) -> list[tuple[str, str]]:
    """Labels with their text. A line with no label continues the one above."""
    return [*_overview(found), *_troubles(found)]


def _overview(found: Status) -> Iterator[tuple[str, str]]:
    if found.settings_error:
        yield "Recording", f"on hold. {found.settings_error}"
    elif found.paused:
        until = found.paused["until"]
        yield "Recording", f"paused until {_when(until) if until else '`episodic resume`'}"
    if store := found.store:
        yield "Store", store["error"] or store["path"]
        if "read" in store:
            yield "Last read", _when(store["read"]) if store["read"] else "never; `episodic doctor` checks the store"
    hook, last = found.last_hook, found.last_episode
    yield "Last hook", f"{hook['event']} ({_when(hook['at'])})" if hook else "none yet"
    if found.episodes is not None:
        yield "Last episode", f"{last['title']} ({_when(last['at'])}); {found.episodes} in all" if last else "none yet"
    queue = f"{len(found.queue)} waiting (oldest {_when(found.queue[0]['queued'])})" if found.queue else "empty"
    unread = f"; hook events not yet read: {found.inbox}" if found.inbox else ""
    yield "Queue", queue + unread + ("; the worker is running" if found.worker_running else "")
    yield "Staged files", str(found.staged)
    yield (
        "Dead letters",
        f"{len(found.dead_letters)}" + ("; `episodic retry` queues them" if found.dead_letters else ""),
    )
    yield from _list("", [f"{job['kind']} {job['key']}: {job['error']}" for job in found.dead_letters])
    if found.backend:
        limit = f" of {found.daily_call_limit}" if found.daily_call_limit else ""
        yield "Calls today", f"{found.calls_today}{limit} (back end: {found.backend})"


def _troubles(found: Status) -> Iterator[tuple[str, str]]:
    if pause := found.model_pause:
        yield "Model paused", f"until {_when(pause['until'])}, or `episodic retry`. {pause['text']}"
    error = found.last_error
    yield "Last error", f"{error['text']} ({_when(error['at'])})" if error else "none"
    yield from _list("Alert", found.alerts)
    yield from _list("Cannot parse", [f"{file['path']}: {file['error']}" for file in found.unparsable_files])
    yield from _list("Cannot read", found.unreadable_transcripts)


def _list(label: str, items: list[str]) -> Iterator[tuple[str, str]]:
    for number, item in enumerate(items[:_LISTED]):
        yield "" if number else label, item
    if len(items) > _LISTED:
        yield "", f"and {len(items) - _LISTED} more, which `episodic status --format json` lists"
