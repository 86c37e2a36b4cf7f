"""Imports past transcripts as digests, which cost nothing. A model summarizes them only on request."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from rich.console import Console
from rich.progress import track

from lib import locks
from lib.errors import BadInput, StoreAway
from lib.memory import Memory
from lib.store import publishing, scanning
from session import readers, repository
from session.capture import exclusions, gate, keys, recorder, state, sweep
from session.capture.recorder import Outcome
from session.capture.source import SUMMARIZE, Source
from session.readers import lines
from session.summary import reporting

_AFTER_LIVE_SESSIONS = 2
_CLIENTS_LISTS = ("history.jsonl", "session_index.jsonl")
"""Files that Claude Code and Codex keep beside their transcripts."""


class Imported(NamedTuple):
    counts: Counter[Outcome]
    episodes: list[str]
    """The ids of the sessions' episodes, whether new or known."""
    unreadable: list[Path]
    unknown: list[int]
    """For each transcript that has any, how many records were skipped as unknown or damaged."""


class Backlog(NamedTuple):
    episodes: list[str]
    calls: int
    tokens: int


def _found(memory: Memory, paths: Sequence[Path]) -> list[readers.Found]:
    if missing := [path for path in paths if not path.exists()]:
        raise BadInput(f"{missing[0]} does not exist; name a transcript or a folder of them.")
    named = readers.under(*(path.absolute() for path in paths))
    every = named if paths else (one for one, _ in sweep.sessions(memory))
    # A parent usually comes before its fork, which then keeps only its own turns.
    return sorted(every, key=lambda one: (one.modified, one.path))


def _foreign(paths: Sequence[Path], found: list[readers.Found]) -> Iterator[Path]:
    """Yields the files that no reader knows, if they were named or may well be transcripts."""
    below = (file for path in paths for file in path.rglob("[!.]*.jsonl") if file.is_file() and file.stat().st_size)
    likely = (file for file in below if file.name not in _CLIENTS_LISTS and "subagents" not in file.parts)
    files = {file.absolute() for file in [*filter(Path.is_file, paths), *likely]}
    for file in sorted(files - {one.path for one in found}):
        try:
            readers.agent_of(file)
        except BadInput:
            yield file


def _note_exclusions(memory: Memory, found: list[readers.Found]) -> None:
    """Looks at every session's folder first, since any of them may show that a removed worktree was excluded."""
    places = set()
    for one in found:
        with suppress(BadInput, OSError):
            if place := gate.first_place(readers.read(one, outputs=False)):
                places.add((place.cwd, place.remote))
    for cwd, remote in places:
        exclusions.is_excluded(memory, cwd, repository.find(cwd, remote))


def import_transcripts(memory: Memory, paths: Sequence[Path] = ()) -> Imported:
    """Records each session in these files and folders or, with none, in every known source."""
    found = _found(memory, paths)
    resaved = {one.path for one in found if lines.is_garbled(one.path)}
    foreign = [*_foreign(paths, found), *sorted(resaved)]
    found = [one for one in found if one.path not in resaved]
    result = Imported(Counter("unreadable" for _ in foreign), [], foreign, [])
    with locks.hold(memory.places.state, "work"):
        with suppress(StoreAway):
            scanning.scan(memory)  # another machine, or version 3, may have recorded or forgotten them
        _note_exclusions(memory, found)
        is_watched = found and sys.stderr.isatty()
        for one in track(found, "Importing", console=Console(stderr=True), disable=not is_watched):
            source = Source.found(one)
            try:
                outcome, recorded = recorder.record(memory, source, summarize=False, found=one)
            except StoreAway as away:  # another machine has recorded it, and its newest turns cannot be read now
                memory.away, outcome, recorded = away, "unchanged", None
                msgspec.structs.replace(source, imported=True).queue(memory)
            result.counts[outcome] += 1
            if recorded:
                result.episodes.append(recorded.id)
            if outcome == "unreadable":
                result.unreadable.append(one.path)
            if unknown := memory.values.get(keys.UNKNOWN_RECORDS.of(source.key)):
                result.unknown.append(unknown)
        with suppress(StoreAway):
            while publishing.publish_waiting(memory):
                pass
    return result


def backlog(memory: Memory, episode_ids: Sequence[str] | None, most: int) -> Backlog:
    """Returns the newest sessions that have only a digest, and what summarizing them would cost.

    With no `episode_ids`, it chooses among all the sessions that this machine recorded.
    """
    ids = state.every_id(memory) if episode_ids is None else episode_ids
    episodes = memory.episodes.find(ids=set(ids), current=True, automated=False)
    digests = [episode for episode in episodes if episode.is_digest or episode.is_withdrawn]
    sizes = {}
    for episode in sorted(digests, key=lambda episode: -episode.end)[:most]:
        if (current := state.load(memory, episode.id)) and (reading := reporting.read(memory, current)):
            sizes[episode.id] = reporting.size(memory, reading)
    return Backlog(list(sizes), sum(size[0] for size in sizes.values()), sum(size[1] for size in sizes.values()))


def summarize_later(memory: Memory, episode_ids: Sequence[str]) -> None:
    for episode_id in episode_ids:
        memory.queue.put(SUMMARIZE, episode_id, rank=_AFTER_LIVE_SESSIONS)
