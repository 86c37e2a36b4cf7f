"""Records a transcript as a snapshot, then writes a digest or queues a summary. No model is called here."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from lib import database, model
from lib.dates import clock
from lib.errors import BadInput
from lib.formats import layout, segments
from lib.local_values import Key
from lib.memory import Memory
from lib.store import saving
from lib.text import slug
from lib.work.queue import Job
from lib.work.tasks import Later
from session import readers
from session.capture import (
    keys,
    preparing,
    snapshot,
    state,
    writer,
)
from session.capture.outline import Outline
from session.capture.preparing import Content, Outcome, Prepared
from session.capture.source import SUMMARIZE, Source
from session.capture.state import SessionState

_MOST_GAP = 6


def run(memory: Memory, job: Job) -> None:
    """Records the job's transcript once it has been unchanged for long enough."""
    source = Source.of(job)
    if not os.path.isfile(source.path):  # a session that never had a prompt has no file
        return
    still_for = time.time() - _modified(source)
    if not memory.ignore_timers and 0 <= still_for < source.quiet:
        raise Later(source.quiet - still_for)
    record(memory, source, summarize=not source.imported)


def _modified(source: Source) -> float:
    """Returns when the session last changed. A database that holds many is never still while its agent runs."""
    if source.session and source.quiet:
        with suppress(BadInput):
            return readers.find(Path(source.path), source.session).modified
    return os.path.getmtime(source.path)


def _short_id(session: str) -> str:
    digits = slug(session, "session", limit=200).replace("-", "")
    is_time_ordered = len(digits) == 32 and digits[12] == "7"  # those begin alike for a minute
    return digits[-8:] if is_time_ordered else digits[:8]


def _path(memory: Memory, episode_id: str, session: str, start: float) -> str:
    if known := memory.episodes.get(episode_id):
        return layout.plain(known.path)
    stem = f"raw/session/{clock.local(start, memory.zone):%Y-%m-%d/%H%M%S}_{memory.host}_"
    usual = f"{stem}{_short_id(session)}.md"
    stored = writer.stored_snapshot(memory, usual)  # it may be this session's own, if queue.db was lost
    taken = memory.episodes.at(usual) or (stored and snapshot.load(stored).session != session)
    return f"{stem}{episode_id[:8]}.md" if taken else usual


def record(memory: Memory, source: Source, *, summarize: bool) -> tuple[Outcome, SessionState | None]:
    """Records one session. With `summarize`, a session that is new or has grown is queued for the model."""
    try:
        found = readers.find(Path(source.path), source.session)
    except BadInput:
        return save(memory, source, Prepared("unreadable"), "")
    return save(memory, source, preparing.prepare(memory, source, found), found.stamp, summarize=summarize)


def save(
    memory: Memory, source: Source, prepared: Prepared, stamp: str, *, summarize: bool = False
) -> tuple[Outcome, SessionState | None]:
    """Saves a prepared session, and notes that its transcript was read at this `stamp`."""
    outcome, unknown, content = prepared
    recorded = None
    if content:
        outcome, recorded = _save(memory, source, content, summarize)
    is_unreadable = outcome == "unreadable" and os.path.getsize(source.path) > 0
    problems: dict[Key[Any], float] = {
        keys.UNREADABLE.of(source.path): time.time() if is_unreadable else 0,
        keys.UNKNOWN_RECORDS.of(source.key): unknown,
    }
    with database.transaction(memory.values.db):  # one commit, since each waits for the disk
        if recorded:
            recorded.save(memory)
        memory.values.set(keys.SEEN.of(source.key), stamp)
        for key, value in problems.items():
            if value:
                memory.values.set(key, value)
            else:
                memory.values.delete(key)
    return outcome, recorded


def state_of(memory: Memory, source: Source, content: Content) -> SessionState:
    """Returns the state that the session has once it is saved, with its earlier signature."""
    episode_id, outline, repo = content.id, content.outline, content.repository
    known = state.load(memory, episode_id)
    path = known.path if known else _path(memory, episode_id, content.session, outline.start)
    first = SessionState(id=episode_id, agent=content.agent, session=content.session, path=path, repository=repo)
    current = msgspec.structs.replace(known or first, transcript=source.path, repository=repo, parts=content.parts)
    current.is_automated = content.is_automated
    return current


def _save(memory: Memory, source: Source, content: Content, summarize: bool) -> tuple[Outcome, SessionState]:
    episode_id, outline, packed = content.id, content.outline, content.snapshot
    current, episode = state_of(memory, source, content), memory.episodes.get(episode_id)
    path = current.path
    grown = outline.signature != current.signature or not episode
    with database.transaction(memory.values.db):
        current.save(memory)  # before the snapshot, so that a crash cannot give it a second path
        for turn_id in outline.turns:
            memory.values.set(keys.TURN_OWNER.of(turn_id), episode_id)
    stored = writer.stored_snapshot(memory, path)
    if (grown or stored) and _keeps_snapshot(memory, outline.end) and packed != stored:
        saving.stage(memory, layout.snapshot_path(path), packed)
    if source.again:
        current.start_again()
    is_outdated = _withdraw_outdated(memory, current, outline, content.taken_back)
    is_due = grown or is_outdated or source.worked or memory.queue.get(SUMMARIZE, episode_id)
    if summarize and is_due and (source.again or not current.is_automated) and can_summarize(memory):
        delay = 0 if source.ended or is_outdated else _wait(memory, current)
        memory.values.set(keys.UNREPORTED.of(episode_id), True)
        memory.queue.put(SUMMARIZE, episode_id, delay=delay, rank=not source.ended)
    else:
        writer.write_digest(memory, current, outline)
    current.signature = outline.signature
    return "recorded" if grown else "unchanged", current


def _withdraw_outdated(memory: Memory, current: SessionState, outline: Outline, taken_back: set[str]) -> bool:
    """Replaces a summary with a digest if one of its turns was taken back since. Returns whether it did.

    So the turn stops counting at once, even if no model follows. The segments before it are not paid for again.
    """
    episode = memory.episodes.get(current.id)
    if not episode or not any(one.misreads(taken_back) for one in segments.of(memory.db, episode)):
        return False
    if current.segments is None:
        current.segments = episode.items("segments")
    writer.write_digest(memory, current, outline, is_outdated=True)
    return True


def can_summarize(memory: Memory) -> bool:
    return model.backend_for(memory, "session") is not None and memory.public.allows("session")


def _keeps_snapshot(memory: Memory, end: float) -> bool:
    days = memory.config.snapshot_retention_days
    return memory.config.snapshots and not (days and end < time.time() - days * 86400)


def _wait(memory: Memory, current: SessionState) -> float:
    """Returns the seconds until a live session's next summary. The gap doubles each time."""
    if not current.reports:
        return 0
    gap: int = memory.config.resummarize_seconds * min(2 ** (current.reports - 1), _MOST_GAP)
    return max(0, min(gap, current.reported_at + gap - time.time()))
