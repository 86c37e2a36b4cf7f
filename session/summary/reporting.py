"""The job that brings a session's report up to date, at the cost of its new turns only."""

import itertools
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lib import desktop, model
from lib.errors import BadInput
from lib.formats import facts
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.model.call import ModelFailure
from lib.privacy.gate import Gate
from lib.work.queue import Job
from session import project, readers
from session.capture import exclusions, gate, history, keys, recorder, snapshot, state, writer
from session.capture.outline import Outline
from session.capture.source import SUMMARIZE
from session.capture.state import SessionState
from session.events import Transcript
from session.summary import condense, summarizer
from session.summary.condense import Piece


class Reading(NamedTuple):
    outline: Outline
    chain: dict[str, Segment]
    """The segments that still hold, by name."""
    pieces: list[Piece]
    """What they do not cover."""


_unfinished: dict[str, tuple[object, Reading]] = {}
"""What is left of a long session between two calls, and the rules it was read under. It spares reading it again."""


def _transcript(memory: Memory, current: SessionState) -> Transcript | None:
    """Opens the session's turns. The snapshot comes first: it does not grow, and the original may be deleted."""
    if memory.config.snapshots and (packed := writer.stored_snapshot(memory, current.path)):
        return snapshot.load(packed)
    with suppress(BadInput, OSError):
        original = readers.open_transcript(Path(current.transcript), current.session)
        return history.joined(original, history.snapshots(memory, current.id))
    episode = memory.episodes.get(current.id)
    inherited = episode and memory.episodes.snapshot(episode)
    return snapshot.load(inherited) if inherited else None


def _chain(memory: Memory, current: SessionState) -> dict[str, Segment]:
    episode = memory.episodes.get(current.id)
    names = current.segments if current.segments is not None else episode.items("segments") if episode else []
    known = facts.about(memory.db, Segment, current.id)
    # Each segment's overview builds on those before it, so none after a missing one can stand.
    return {name: known[name].answer for name in itertools.takewhile(known.__contains__, names)}


def _read(memory: Memory, current: SessionState, transcript: Transcript, chain: dict[str, Segment]) -> Reading:
    covered: dict[str, int] = {}
    for segment in chain.values():
        covered |= dict.fromkeys(segment.turns, sys.maxsize) | dict.fromkeys(segment.turns[-1:], segment.events)
    outline, pieces, plans, taken_back = Outline(), [], set[str](), set[str]()
    for turn in map(outline.add, gate.admitted(memory, transcript, current.id, current.repository)):
        if turn.taken_back:
            taken_back.add(turn.id)
        if piece := condense.piece(turn, covered.get(turn.id, 0), memory.zone, plans):
            pieces.append(piece)
    gone = covered.keys() - set(outline.turns)

    def holds(name: str) -> bool:
        return gone.isdisjoint(chain[name].turns) and not chain[name].misreads(taken_back)

    intact = {name: chain[name] for name in itertools.takewhile(holds, chain)}
    if len(intact) < len(chain):
        return _read(memory, current, transcript, intact)
    return Reading(outline, chain, pieces)


def read(memory: Memory, current: SessionState) -> Reading | None:
    """Reads what is left to summarize. Returns None if the session may no longer be recorded, or is empty."""
    rules, chain = _rules(memory, current), _chain(memory, current)
    earlier_rules, reading = _unfinished.pop(current.id, (None, None))
    if not reading or (earlier_rules, reading.chain) != (rules, chain):
        transcript = _transcript(memory, current)
        if not transcript or not Gate.load(memory).admits_episode(current.id):
            return None
        reading = _read(memory, current, transcript, chain)
    if gate.may_be_excluded(memory, current.agent, reading.outline.cwd or current.repository.root):
        return None
    is_wanted = exclusions.is_recorded(memory, reading.outline.cwd, current.repository)
    return reading if is_wanted and not reading.outline.is_empty else None


def _rules(memory: Memory, current: SessionState) -> object:
    """Returns a value that changes when the session grows, or when something is paused, forgotten or excluded."""
    return current.signature, Gate.load(memory), memory.config, memory.settings


def size(memory: Memory, reading: Reading) -> tuple[int, int]:
    """Returns the calls, and roughly the tokens, that bringing it up to date would take."""
    groups = condense.plan(reading.pieces, summarizer.budget(memory), memory.zone)
    text = sum(model.tokens(piece.text) for group in groups for piece in group)
    return len(groups), text + len(groups) * model.tokens(summarizer.INSTRUCTIONS)


def run(memory: Memory, job: Job) -> None:
    """Makes one call, and queues itself again while turns are left, so that capture can go first."""
    _summarize(memory, job)
    if not (queued := memory.queue.get(SUMMARIZE, job.key)) or queued.serial == job.serial:
        memory.values.delete(keys.UNREPORTED.of(job.key))


def _summarize(memory: Memory, job: Job) -> None:
    if not (current := state.load(memory, job.key)):
        return
    rules = _rules(memory, current)
    if not (reading := read(memory, current)):
        return
    outline, chain, pieces = reading
    if job.tries or not recorder.can_summarize(memory):
        writer.write_digest(memory, current, outline)
    if not recorder.can_summarize(memory):
        return
    made, halved = job.payload.get("calls", 0), job.payload.get("halved", 0)
    budget = summarizer.budget(memory) // 2**halved
    groups = condense.plan(pieces, budget, memory.zone, max(1, condense.MAX_CALLS - made))
    if groups:
        try:
            name = project.claim(memory, current.repository)
            chain.update([summarizer.read(memory, current.id, name, chain, groups[0], current.salt)])
        except ModelFailure as failure:
            writer.write_digest(memory, current, outline)
            if failure.cause != "too-long" or budget < 2 * summarizer.LEAST_TOKENS:
                raise
            memory.queue.put(SUMMARIZE, job.key, {"calls": made, "halved": halved + 1}, rank=job.rank)
            return
    if len(groups) > 1:
        current.segments = list(chain)
        current.save(memory)
        _unfinished[current.id] = rules, Reading(outline, chain, pieces[len(groups[0]) :])
        memory.queue.put(SUMMARIZE, job.key, {"calls": made + 1, "halved": halved}, rank=job.rank)
    elif chain:
        _finish(memory, current, outline, chain)


def _finish(memory: Memory, current: SessionState, outline: Outline, chain: dict[str, Segment]) -> None:
    title = writer.write_report(memory, current, outline, chain)
    current.segments = None
    if title:
        current.reports, current.reported_at = current.reports + 1, time.time()
    current.save(memory)
    if title:
        desktop.notify(memory.config, f"{project.name_of(memory, current.repository)} — {title}")
