"""Has a model summarize past sessions, on request."""

from collections.abc import Sequence
from typing import NamedTuple

from lib import database
from lib.memory import Memory
from session.capture import state
from session.capture.importing import Unsaved
from session.capture.source import SUMMARIZE
from session.summary import reporting

_AFTER_LIVE_SESSIONS = 2
"""The least rank of a past session's job. Its end is added, so that older sessions go first, each to its last call."""


class Backlog(NamedTuple):
    ends: dict[str, float]
    """When each session ended, by episode id."""
    calls: int
    tokens: int


def choose(memory: Memory, episode_ids: Sequence[str] | None, most: int, unsaved: Sequence[Unsaved] = ()) -> Backlog:
    """Returns the newest sessions that have only a digest, and what summarizing them would cost.

    With no `episode_ids`, it chooses among all the sessions that this machine recorded. `unsaved` ones count too.
    """
    ids = state.every_id(memory) if episode_ids is None else episode_ids
    episodes = memory.episodes.find(ids=set(ids), current=True, automated=False)
    digests = (episode for episode in episodes if episode.is_digest or episode.is_withdrawn)
    stored = [(one.end, known) for one in digests if (known := state.load(memory, one.id))]
    ends, calls, tokens = dict[str, float](), 0, 0
    for end, current in sorted([*stored, *unsaved], key=lambda one: (-one[0], one[1].id))[:most]:
        if reading := reporting.read(memory, current):
            size = reporting.size(memory, reading)
            ends[current.id], calls, tokens = end, calls + size[0], tokens + size[1]
    return Backlog(ends, calls, tokens)


def queue(memory: Memory, backlog: Backlog) -> None:
    with database.transaction(memory.queue.db):
        for episode_id, end in backlog.ends.items():
            if not (job := memory.queue.get(SUMMARIZE, episode_id)) or job.state == "dead":
                memory.queue.put(SUMMARIZE, episode_id, rank=_AFTER_LIVE_SESSIONS + int(end))


def waiting(memory: Memory) -> list[str]:
    """Returns the ids of the past sessions that are queued. Live sessions are not among them."""
    return [job.key for job in memory.queue.all() if job.kind == SUMMARIZE and job.rank >= _AFTER_LIVE_SESSIONS]


def cancel(memory: Memory) -> int:
    """Takes the past sessions off the queue, and returns how many there were."""
    with database.transaction(memory.queue.db):
        for episode_id in (episode_ids := waiting(memory)):
            memory.queue.cancel(SUMMARIZE, episode_id)
    return len(episode_ids)
