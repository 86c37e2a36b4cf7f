"""Joins Codex sessions that 4.0.0 stored as several episodes, because an edited message begins a new file."""

import time
from pathlib import PurePath

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import front_matter, layout
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.store import saving
from session.capture import state
from session.events import Transcript
from session.readers.found import continuation

_SHORTEST_PREFIX = 8


def part_ids(transcript: Transcript) -> list[str]:
    """Returns the episode ids that 4.0.0 would have given to the later files of this session."""
    return [layout.session_id(transcript.agent, name) for name in transcript.continuations]


def _session_of(episode: Episode) -> str:
    """Returns the session's real id. For a later part, only the name of its transcript has that."""
    names = continuation(PurePath(episode.text("source_jsonl")).name)
    return (names[0] if names else episode.text("session_id")).lower()


def _codex_episodes(memory: Memory) -> list[Episode]:
    return [one for one in memory.visible.find(kinds=["session"], retired=True) if one.text("agent") == "codex"]


def resolve_all(memory: Memory, reference: str) -> set[str]:
    """Returns the id of the episode that a reference names, and those of the other parts of its session."""
    try:
        episode = memory.resolve(reference)
    except BadInput:  # the first part may have been forgotten already
        every = _codex_episodes(memory) if len(reference) >= _SHORTEST_PREFIX else []
        parts = [one for one in every if _session_of(one).startswith(reference.lower())]
        if len(set(map(_session_of, parts))) != 1:
            raise
        episode = parts[0]
    every = _codex_episodes(memory) if episode.text("agent") == "codex" else []
    return {episode.id, *(one.id for one in every if _session_of(one) == _session_of(episode))}


def retire_parts(memory: Memory, ids: list[str], whole: Episode) -> None:
    """Marks as superseded the parts that the whole session's episode now covers. A digest does not cover a report."""
    for part in filter(None, map(memory.episodes.get, ids)):
        if part.status == "active" and part.end <= whole.end and (part.is_digest or not whole.is_digest):
            now = clock.local(time.time(), memory.zone)
            retirement = {"status": "superseded", "superseded_by": whole.path, "superseded_at": now, "updated_at": now}
            # Publishing takes two files that differ only in their status for one version, hence `part_of`.
            saving.stage(
                memory, part.path, front_matter.dump(part.meta | retirement | {"part_of": whole.id}, part.body)
            )
            state.delete(memory, part.id)
