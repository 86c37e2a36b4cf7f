"""`"source": "retry"`: has a session's report written afresh. The old one stands until the new one is ready."""

import os
from typing import Any

from lib.errors import BadInput
from lib.memory import Memory
from lib.work.model_pause import MODEL_PAUSE
from lib.work.queue import Job
from session.capture import inbox, recorder, state
from session.capture.source import SUMMARIZE


def request(memory: Memory, payload: dict[str, Any]) -> str:
    """Queues it to run at once, from the transcript or else from the snapshot. Returns the episode's id."""
    memory.values.delete(MODEL_PAUSE)
    source = inbox.source_of(payload)
    if not source or not os.path.isfile(source.path):
        return _of_recorded(memory, str(payload.get("session_id") or ""))
    source.again = source.ended = source.worked = True
    outcome, recorded = recorder.record(memory, source, summarize=True)
    if not recorded:
        raise BadInput(f"The session in {source.path} is {outcome}, so it has no report.")
    return recorded.id


def run(memory: Memory, job: Job) -> None:
    if memory.episodes.get(job.key):
        _of_recorded(memory, job.key)


def _of_recorded(memory: Memory, session: str) -> str:
    episode = memory.resolve(session)
    is_left = memory.episodes.snapshot(episode) or os.path.isfile(episode.text("source_jsonl"))
    if episode.kind != "session" or not is_left:
        raise BadInput(f"Session {session} has no transcript or snapshot left, so its report cannot be written again.")
    current = state.load(memory, episode.id) or state.of_episode(episode)
    current.start_again()
    current.save(memory)
    memory.queue.put(SUMMARIZE, episode.id)
    return episode.id
