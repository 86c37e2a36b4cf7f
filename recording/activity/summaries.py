"""Has a model give a stretch its title and overview, within a fixed number of calls for each day."""

import time
from pathlib import Path

import msgspec

from lib import model
from lib.dates import clock
from lib.errors import Problem
from lib.formats.episode import Episode
from lib.formats.store_settings import LANGUAGE_NAMES
from lib.local_values import Key
from lib.memory import Memory
from lib.privacy.gate import Gate
from lib.text import clip, one_line
from lib.work.queue import Job
from lib.work.tasks import Later
from recording.activity import state, stretches
from recording.activity.jobs import SUMMARIZE
from recording.activity.stretches import Document

CALLS_A_DAY = 16
"""For the stretches that one machine began on one day, failed calls included."""
_CALLS = Key[int]("activity-calls/", int, 0)
_SHORTEST_SECONDS = 120
_FEWEST_DOCUMENTS = 3
_RECENT_SECONDS = 7 * 86400


class StretchSummary(msgspec.Struct, frozen=True):
    title: str
    summary: str


def has_model(memory: Memory) -> bool:
    return memory.public.allows(stretches.KIND) and model.backend_for(memory, "activity") is not None


def _calls_key(memory: Memory, episode: Episode) -> Key[int]:
    return _CALLS.of(clock.day(episode.start, memory.zone))


def _is_wanted(memory: Memory, episode: Episode) -> bool:
    documents = stretches.documents_of(episode)
    named = sum(bool(document.title or document.url) for document in documents)
    return (
        episode.host == memory.host
        and episode.text("summary_of") != stretches.mark(documents)
        and named >= (1 if episode.end - episode.start >= _SHORTEST_SECONDS else _FEWEST_DOCUMENTS)
        and memory.values.get(_calls_key(memory, episode)) < CALLS_A_DAY
    )


def queue_wanted(memory: Memory, since: float) -> None:
    """Queues summaries for the stretches just read and for the last week's digests, longest first."""
    if has_model(memory):
        for episode in memory.public.find(kinds=[stretches.KIND], since=min(since, time.time() - _RECENT_SECONDS)):
            if _is_wanted(memory, episode) and not memory.queue.get(SUMMARIZE, episode.id):
                memory.queue.put(SUMMARIZE, episode.id, rank=round(episode.start - episode.end))


def _current(memory: Memory, episode_id: str) -> Episode | None:
    return memory.public.get(episode_id) if Gate.load(memory).admits_episode(episode_id) else None


def run(memory: Memory, job: Job) -> None:
    episode = _current(memory, job.key)
    if not episode or not state.load(memory) or not has_model(memory) or not _is_wanted(memory, episode):
        return
    if time.time() - episode.end > 2 * 86400 and 0 < memory.config.daily_call_limit <= 2 * model.calls_today(memory):
        raise Later(6 * 3600)  # reading the past must leave calls for today's sessions
    documents = stretches.documents_of(episode)
    answer = _ask(memory, documents, _calls_key(memory, episode))
    title, overview = clip(one_line(answer.title), 100), clip(one_line(answer.summary), 800)
    if not title or not overview:
        raise Problem("The model's summary of a stretch was empty; `episodic retry` tries again.")
    with state.lock(memory):
        if (now := _current(memory, job.key)) and now.fingerprint == episode.fingerprint:  # not forgotten meanwhile
            summary = stretches.WrittenSummary(title, overview, stretches.mark(documents))
            stretches.save(memory, episode.id, episode.host, documents, summary)


def _ask(memory: Memory, documents: list[Document], calls: Key[int]) -> StretchSummary:
    prompt = Path(__file__).with_name("prompt.md").read_text("utf-8")
    instructions = prompt.format(language=LANGUAGE_NAMES[memory.settings.language])
    room, lines = model.room(memory, instructions, StretchSummary), {}
    for document in sorted(documents, key=lambda document: -document.weight):
        row = {"time": stretches.times(document, memory.zone), "app": document.app, "title": document.title}
        line = msgspec.json.encode(row | {"url": clip(document.url, 200)}).decode()
        if (room := room - model.tokens(line) - 1) >= 0:
            lines[document] = line
    before = model.calls_today(memory)
    try:
        return model.ask(
            memory, "activity", instructions, "\n".join(lines[d] for d in documents if d in lines), StretchSummary
        )
    finally:
        memory.values.set(calls, memory.values.get(calls) + (model.calls_today(memory) != before))
