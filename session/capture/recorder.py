"""Records a transcript as a snapshot, then writes a digest or queues a summary. No model is called here."""

import os
import time
from pathlib import Path
from typing import Any, Literal

import msgspec

from lib import database, model
from lib.catalog import mirror
from lib.dates import clock
from lib.errors import BadInput, BadSettings
from lib.formats import layout, segments
from lib.formats.episode import Episode
from lib.local_values import Key
from lib.memory import Memory
from lib.privacy.gate import Gate
from lib.store import saving
from lib.text import slug
from lib.work.queue import Job
from lib.work.tasks import Later
from session import readers
from session.capture import exclusions, gate, history, keys, paused_turns, snapshot, split_sessions, state, writer
from session.capture.outline import Outline
from session.capture.source import SUMMARIZE, Source
from session.capture.state import SessionState
from session.events import Place, ToolCall, Transcript, Turn
from session.readers import lines
from session.repository import Repository, lineage

Outcome = Literal["recorded", "unchanged", "empty", "excluded", "unreadable"]
SIZEABLE_BYTES = 512 * 1024
"""A client stores its prompts and tools too, so a session with nothing in it can come near this."""
_MOST_GAP = 6


def run(memory: Memory, job: Job) -> None:
    """Records the job's transcript once it has been unchanged for long enough."""
    source = Source.of(job)
    if not os.path.isfile(source.path):  # a session that never had a prompt has no file
        return
    still_for = time.time() - os.path.getmtime(source.path)
    if not memory.ignore_timers and 0 <= still_for < source.quiet:
        raise Later(source.quiet - still_for)
    record(memory, source, summarize=not source.imported)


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


def record(
    memory: Memory, source: Source, *, summarize: bool, found: readers.Found | None = None
) -> tuple[Outcome, SessionState | None]:
    """Records one session. With `summarize`, a session that is new or has grown is queued for the model.

    A caller that has `found` the session already passes it, which saves looking again.
    """
    try:
        found = found or readers.find(Path(source.path), source.session)
        transcript = readers.read(found)
        outcome, recorded = _record(memory, source, transcript, summarize)
        unknown = len(transcript.unknown) if outcome not in ("excluded", "unreadable") else 0
    except BadSettings:
        raise
    except BadInput:
        outcome, recorded, unknown = "unreadable", None, 0
    is_unreadable = outcome == "unreadable" and os.path.getsize(source.path) > 0
    problems: dict[Key[Any], float] = {
        keys.UNREADABLE.of(source.path): time.time() if is_unreadable else 0,
        keys.UNKNOWN_RECORDS.of(source.key): unknown,
    }
    with database.transaction(memory.values.db):  # one commit, since each waits for the disk
        if recorded:
            recorded.save(memory)
        memory.values.set(keys.SEEN.of(source.key), found.stamp if found else "")
        for key, value in problems.items():
            if value:
                memory.values.set(key, value)
            else:
                memory.values.delete(key)
    return outcome, recorded


def _copies(memory: Memory, episode_id: str, transcript: Transcript) -> list[Transcript]:
    """Returns the session's snapshots.

    If another machine wrote the last one, it may have added turns, so the store is read. That can raise StoreAway.
    """
    owners = (episode_id, *split_sessions.part_ids(transcript))
    copies = [copy for owner in owners for copy in history.snapshots(memory, owner)]
    if (episode := memory.episodes.get(episode_id)) and episode.host not in ("", memory.host):
        path = layout.plain(episode.path)
        latest = memory.share().read(layout.snapshot_path(path), mirror.MAX_SNAPSHOT_BYTES)
        if latest and latest != writer.stored_snapshot(memory, path):
            copies.append(snapshot.load(latest))
    return copies


def _repository(memory: Memory, source: Source, place: Place | None, episode_id: str) -> Repository:
    known, episode = state.load(memory, episode_id), memory.episodes.get(episode_id)
    cwd = place.cwd if place else source.cwd
    has_stayed = cwd in lineage(source.cwd) or source.cwd in lineage(cwd)  # or the hook saw another repository
    earlier = known.repository if known else None, source.repository if has_stayed else None
    repo = gate.repository_of(memory, place, *earlier, cwd=cwd)
    if episode and not (repo.is_git or repo.remote) and episode.text("repository") not in ("", repo.key):
        return msgspec.structs.replace(repo, remote=episode.text("repository"))  # its folder is on another machine
    return repo


def _is_covered(episode: Episode, transcript: Transcript, outline: Outline) -> bool:
    """Whether the transcript should leave the episode as it is.

    It should if version 3 recorded all of it, or if the episode has later turns than the transcript.
    """
    if not episode.host:
        return episode.status != "superseded" and outline.end < episode.end + 1
    return outline.end < episode.end and max(event.at for event in transcript.events()) < episode.end


def _ran_here(memory: Memory, source: Source, episode: Episode | None) -> bool:
    """Whether a hook announced the session, or the sweep found it and no other machine has recorded it."""
    is_swept = bool(source.quiet) and not (episode and episode.host not in ("", memory.host))
    return source.worked or source.ended or is_swept


def _is_foreign(transcript: Transcript) -> bool:
    """Whether a file that gave no message is in a format that we do not know, as opposed to empty."""
    if transcript.path.stat().st_size > SIZEABLE_BYTES:
        return True
    return bool(transcript.unknown) and 2 * len(transcript.unknown) >= sum(1 for _ in lines.read(transcript.path))


class _Conduct:
    """Notes whether a session used a tool, and which turns were taken back."""

    def __init__(self) -> None:
        self.used_tool = False
        self.taken_back: set[str] = set()

    def add(self, turn: Turn) -> Turn:
        calls = (event for event in turn.events if isinstance(event, ToolCall))
        # A script's answer in JSON is written as a call of StructuredOutput.
        self.used_tool = self.used_tool or any(call.name != "StructuredOutput" for call in calls)
        if turn.taken_back:
            self.taken_back.add(turn.id)
        return turn


def _record(
    memory: Memory, source: Source, transcript: Transcript, summarize: bool
) -> tuple[Outcome, SessionState | None]:
    episode_id = layout.session_id(transcript.agent, transcript.session)
    if not Gate.load(memory).admits_episode(episode_id):
        return "excluded", None
    known, episode = state.load(memory, episode_id), memory.episodes.get(episode_id)
    transcript = history.joined(transcript, _copies(memory, episode_id, transcript))
    place = gate.first_place(transcript)
    repo = _repository(memory, source, place, episode_id)
    if not exclusions.is_recorded(memory, place.cwd if place else source.cwd, repo):
        return "excluded", None

    outline, paused = Outline(), set[str]()
    turns = gate.admitted(memory, transcript, episode_id, repo, paused_ids=paused)
    conduct = _Conduct()
    packed = snapshot.dump(transcript, map(conduct.add, map(outline.add, turns)))
    if _ran_here(memory, source, episode):
        paused_turns.save(memory, paused)
    if outline.is_empty:
        has_no_messages = all(isinstance(event, Place) for event in transcript.events())
        return "unreadable" if has_no_messages and _is_foreign(transcript) else "empty", None
    if episode and not source.again and _is_covered(episode, transcript, outline):
        return "unchanged", None

    path = known.path if known else _path(memory, episode_id, transcript.session, outline.start)
    first = SessionState(id=episode_id, agent=transcript.agent, session=transcript.session, path=path, repository=repo)
    parts = split_sessions.part_ids(transcript)
    current = msgspec.structs.replace(known or first, transcript=source.path, repository=repo, parts=parts)
    current.is_automated = transcript.is_unattended and not conduct.used_tool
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
    is_outdated = _withdraw_outdated(memory, current, outline, conduct.taken_back)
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
