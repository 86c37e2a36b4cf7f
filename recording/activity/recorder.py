"""Reads the sources from where it left off, and records stretches. No raw event is ever written down."""

import math
import time

import msgspec

from lib.errors import Problem
from lib.local_values import Key
from lib.memory import Memory
from lib.privacy.gate import Gate
from lib.text import fingerprint
from lib.work.queue import Job
from recording.activity import forgetting, sources, state, stretches, summaries
from recording.activity.events import Event, Span, outside
from recording.activity.jobs import READ
from recording.activity.lists import Lists
from recording.activity.privacy import keepable
from recording.activity.sources import browser_history
from recording.activity.state import Cursor, Progress

_SLICE_SECONDS = 7 * 86400
_AGAIN_SECONDS = 2 * 3600
"""How far back sources are read a second time: a watcher or a browser may report late."""
_AGAIN_IN_FLUSH_SECONDS = 86400
_RECORDED = Key[Span]("activity-stretch/", Span, (0, 0))
"""The time of each stretch that this machine recorded, by episode id."""


def run(memory: Memory, _: Job) -> None:
    if read(memory, to_the_end=memory.ignore_timers):
        memory.queue.put(READ)


def read(memory: Memory, *, to_the_end: bool) -> bool:
    """Reads up to a week, and returns True if there is more. A stretch still going on waits, unless `to_the_end`."""
    with state.lock(memory):
        if not (progress := state.load(memory)):
            return False
        now, gate, lists = time.time(), Gate.load(memory), Lists.of(memory)
        if progress.lists != (lists_hash := fingerprint(msgspec.json.encode(lists))):
            # What an earlier list kept out must not come in on a second reading.
            progress.cursors = {
                name: Cursor(cursor.reached, cursor.reached) for name, cursor in progress.cursors.items()
            }
            progress.lists = lists_hash
        found, reached = _ask_sources(memory, progress, gate, now)
        kept = forgetting.spared(keepable(found, lists, gate.closed), forgetting.unrecordable(memory))
        held_from = _record(memory, gate, kept, math.inf if to_the_end else now)
        for name, until in reached.items():
            old = progress.cursor(name)
            progress.cursors[fingerprint(name)] = Cursor(old.floor, max(old.reached, min(until, held_from)))
        state.save(memory, progress)
    summaries.queue_wanted(memory, min([now, *(one.start for one in kept)]))
    return any(until < now - 2 * stretches.LONGEST_SECONDS for until in reached.values())


def _ask_sources(memory: Memory, progress: Progress, gate: Gate, now: float) -> tuple[list[Event], dict[str, float]]:
    """Returns the sources' events, and how far each was read.

    One that is away keeps its place, and `status` names it.
    """
    found: list[Event] = []
    reached, denied = {}, []
    for source in sources.every(memory):
        if isinstance(source, browser_history.History):
            source = source._replace(unwatched=gate.closed)
        cursor = progress.cursor(source.name)
        since = max(
            cursor.floor, cursor.reached - (_AGAIN_IN_FLUSH_SECONDS if memory.ignore_timers else _AGAIN_SECONDS)
        )
        until = min(now, cursor.reached + _SLICE_SECONDS)
        try:
            # A server trims events to the range that it is asked for, which would look like a tab being opened.
            events = list(source.read(min(since, until) - 1, until))
        except Problem as problem:
            if isinstance(problem, browser_history.Denied):
                denied.append(str(problem))
            continue
        found += outside(events, [(-math.inf, since), (until, math.inf)])
        reached[source.name] = until
    state.note_denied(memory, denied)
    return found, reached


def _deleted(memory: Memory, gate: Gate, since: float, standing: list[stretches.Stretch]) -> list[Span]:
    """Returns the times of stretches that we recorded and that are gone, so that they do not come back.

    One that left a remainder was only cut, perhaps by a machine that did not know all of it, and so may grow again.
    """
    recent = ((name, span) for name, span in memory.values.under(_RECORDED).items() if span[1] >= since)
    gone = (span for name, span in recent if not gate.admits_episode(name) or not memory.episodes.get(name))
    return [(start, end + 1) for start, end in gone if not any(start <= one.start < end for one in standing)]


def _record(memory: Memory, gate: Gate, kept: list[Event], now: float) -> float:
    """Saves the events as stretches. Returns the start of the one left for later, or infinity."""
    if not kept:
        return math.inf
    since, until = min(one.start for one in kept), max(one.end for one in kept)
    near = memory.episodes.find(kinds=[stretches.KIND], since=since - stretches.BREAK_SECONDS, until=until + 1)
    ours = {episode.id: episode for episode in near if episode.host == memory.host and gate.admits_episode(episode.id)}
    known = {name: documents for name, episode in ours.items() if (documents := stretches.documents_of(episode))}
    recorded = [stretches.Stretch(stretches.events_of(documents), name) for name, documents in known.items()]
    for stretch in stretches.gather(outside(kept, _deleted(memory, gate, since - 1, recorded)), recorded):
        if stretch.takes(now):
            return stretch.start - 1
        name = stretch.episode_id or fingerprint(stretches.KIND, memory.host, f"{stretch.start:.0f}")
        documents = stretches.documents(stretch.events)
        if gate.admits_episode(name) and set(documents) != set(known.get(name, ())):
            stretches.save(
                memory, name, memory.host, documents, stretches.summary_of(ours[name]) if name in ours else None
            )
            memory.values.set(_RECORDED.of(name), (stretch.start, stretch.end))
    return math.inf
