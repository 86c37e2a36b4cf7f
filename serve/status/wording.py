"""The status in words, for the command and the console alike."""

import time
from collections.abc import Iterator
from datetime import datetime

from lib.formats import layout
from serve.status.gathering import MachineStatus

_LISTED = 10


def _when(iso: str) -> str:
    moment = datetime.fromisoformat(iso)
    age = int(time.time() - moment.timestamp())
    units = [
        f"{age // size} {unit}" for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if age >= size
    ]
    return f"{moment:%Y-%m-%d %H:%M}" + (f", {units[0]} ago" if units else "")


def lines(found: MachineStatus) -> list[tuple[str, str]]:
    """Returns the status as pairs of label and text. A line with no label continues the one above."""
    return [*_overview(found), *_troubles(found)]


def _overview(found: MachineStatus) -> Iterator[tuple[str, str]]:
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
    if (hints := found.hints) and (hints["kinds"] or hints["given"]):
        kinds = ", ".join(hints["kinds"]) or "off now"
        yield "Hints", f"{hints['given']} in {hints['days']} days, {hints['characters']:,} characters ({kinds})"


def _troubles(found: MachineStatus) -> Iterator[tuple[str, str]]:
    if pause := found.model_pause:
        yield "Model paused", f"until {_when(pause['until'])}, or `episodic retry`. {pause['text']}"
    error = found.last_error
    yield "Last error", f"{error['text']} ({_when(error['at'])})" if error else "none"
    yield from _list("Alert", found.alerts)
    if files := found.vanished_files:
        until = min(file["kept_until"] for file in files)[:10]
        yield "Vanished", f"{len(files)} of the store's files, kept here until {until}; see `episodic restore`"
        yield from _list("", sorted((file["path"] for file in files), key=lambda path: layout.area(path) != "episode"))
    yield from _list("Cannot parse", [f"{file['path']}: {file['error']}" for file in found.unparsable_files])
    yield from _list("Cannot read", found.unreadable_transcripts)
    yield from _list("Denied", found.denied)
    if found.unknown_records:
        yield (
            "Skipped",
            f"{found.unknown_records} of the transcripts' lines, as damaged or new to us; the rest was read",
        )


def _list(label: str, items: list[str]) -> Iterator[tuple[str, str]]:
    for number, item in enumerate(items[:_LISTED]):
        yield "" if number else label, item
    if len(items) > _LISTED:
        yield "", f"and {len(items) - _LISTED} more, which `episodic status --format json` lists"
