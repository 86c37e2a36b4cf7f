"""Imports past transcripts as digests, which cost nothing."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count, filterfalse
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

import msgspec

from lib import locks
from lib.errors import BadInput, StoreAway
from lib.memory import Memory
from lib.output import warn
from lib.store import publishing, saving, scanning
from lib.work import model_wait
from session import readers, repository
from session.capture import exclusions, gate, parallel, preparing, recorder, state, sweep
from session.capture.preparing import Content, Outcome, Prepared
from session.capture.source import Source
from session.capture.state import SessionState
from session.merging.projects import MERGED
from session.readers import lines

_POLL_SECONDS, _QUIET_POLLS = 0.1, 10
_CLIENTS_LISTS = ("history.jsonl", "session_index.jsonl")
"""Files that Claude Code and Codex keep beside their transcripts."""


class Imported(NamedTuple):
    counts: Counter[Outcome]
    episodes: list[str]
    """The ids of the sessions' episodes, whether new or known."""
    unreadable: list[Path]
    unknown: list[int]
    """For each transcript that has any, how many records were skipped as unknown or damaged."""

    def add(self, found: readers.Found, outcome: Outcome, episode_id: str, unknown: int) -> None:
        self.counts[outcome] += 1
        if episode_id:
            self.episodes.append(episode_id)
        if outcome == "unreadable":
            self.unreadable.append(found.path)
        if unknown:
            self.unknown.append(unknown)


class Unsaved(NamedTuple):
    """A session that an import would add."""

    end: float
    state: SessionState


def _found(memory: Memory, paths: Sequence[Path]) -> list[readers.Found]:
    if missing := [path for path in paths if not path.exists()]:
        raise BadInput(f"{missing[0]} does not exist; name a transcript or a folder of them.")
    named = readers.under(*(path.absolute() for path in paths))
    every = named if paths else (one for one, _ in sweep.sessions(memory))
    # A parent usually comes before its fork, which then keeps only its own turns.
    return sorted(every, key=lambda one: (one.modified, one.path))


def _foreign(paths: Sequence[Path], found: list[readers.Found]) -> Iterator[Path]:
    """Yields the files that no reader knows, if they were named or may well be transcripts or damaged exports."""
    below = (file for path in paths for file in path.rglob("[!.]*.jsonl") if file.is_file() and file.stat().st_size)
    likely = (file for file in below if file.name not in _CLIENTS_LISTS and "subagents" not in file.parts)
    archives = (file for path in paths for file in path.rglob("[!.]*.[zZ][iI][pP]") if file.is_file())
    files = {file.absolute() for file in [*filter(Path.is_file, paths), *likely, *filterfalse(is_zipfile, archives)]}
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


@contextmanager
def _worker_kept_out(memory: Memory) -> Iterator[None]:
    """Waits for the worker's other work, and says so, but never waits for its model calls."""
    with ExitStack() as held:
        for waited in count():
            with suppress(locks.Busy):
                held.enter_context(model_wait.keep_worker_out(memory, _POLL_SECONDS))
                break
            if waited == _QUIET_POLLS:
                warn("Waiting for background work to finish; `episodic status` shows it.")
        yield


def _readable(memory: Memory, paths: Sequence[Path]) -> tuple[list[readers.Found], Imported]:
    """Returns the sessions to read, and a result that counts the files which cannot be read."""
    found = _found(memory, paths)
    resaved = {one.path for one in found if lines.is_garbled(one.path)}
    foreign = [*_foreign(paths, found), *sorted(resaved)]
    result = Imported(Counter("unreadable" for _ in foreign), [], foreign, [])
    return [one for one in found if one.path not in resaved], result


def import_transcripts(
    memory: Memory, paths: Sequence[Path] = (), on_progress: Callable[[int, int], object] = lambda done, total: None
) -> Imported:
    """Records each session in these files and folders or, with none, in every known source.

    `on_progress` is called whenever more sessions are durable.
    """
    found, result = _readable(memory, paths)
    with _worker_kept_out(memory):
        with suppress(StoreAway):
            scanning.scan(memory)  # another machine, or version 3, may have recorded or forgotten them
        _note_exclusions(memory, found)
        saver, done = _Saver(memory, result), 0
        for batch in parallel.read_ahead(memory, found):
            saver.save_all(batch)
            MERGED.update(memory)
            on_progress(done := done + len(batch), len(found))
        with suppress(StoreAway):
            while publishing.publish_waiting(memory):
                pass
    return result


def preview(memory: Memory, paths: Sequence[Path] = ()) -> tuple[Imported, list[Unsaved]]:
    """Returns what an import would do, and the sessions that would be new. It records nothing."""
    found, result = _readable(memory, paths)
    _note_exclusions(memory, found)
    new: dict[str, Unsaved] = {}
    for one, prepared in chain.from_iterable(parallel.read_ahead(memory, found)):
        outcome, unknown, content = prepared or Prepared("unchanged")
        if content:
            known, is_stored = state.load(memory, content.id), memory.episodes.get(content.id)
            if content.id in new or (is_stored and known and known.signature == content.outline.signature):
                outcome = "unchanged"
            elif not (is_stored or content.is_automated):
                new[content.id] = Unsaved(content.outline.end, recorder.state_of(memory, Source.found(one), content))
        result.add(one, outcome, content.id if content else "", unknown)
    return result, list(new.values())


class _Saver:
    """Saves sessions that were prepared ahead, in order. New ones are staged and published many at a time."""

    def __init__(self, memory: Memory, result: Imported) -> None:
        self.memory, self.result = memory, result
        self.saved: set[str] = set()

    def save_all(self, batch: parallel.Batch) -> None:
        waiting = deque(batch)
        while waiting:
            if not self._is_new(waiting[0][1]):
                self._save(*waiting.popleft())
                continue
            with saving.batch(self.memory) as files:
                while waiting and self._is_new(waiting[0][1]):
                    self._save(*waiting.popleft())
            with suppress(StoreAway):
                if files:
                    publishing.publish_batch(self.memory, files)

    def _holds(self, content: Content) -> bool:
        """Whether it is still right. The same session may have been saved meanwhile from another copy."""
        return self.saved.isdisjoint([content.id, *content.parts]) and preparing.still_holds(self.memory, content)

    def _is_new(self, prepared: Prepared | None) -> bool:
        """Whether saving it only adds files, and so needs neither the store nor another reading."""
        if not (prepared and (content := prepared.content)):
            return prepared is not None
        return not (content.parts or self.memory.episodes.get(content.id)) and self._holds(content)

    def _save(self, found: readers.Found, prepared: Prepared | None) -> None:
        memory, source = self.memory, Source.found(found)
        try:
            if not prepared or (prepared.content and not self._holds(prepared.content)):
                prepared = preparing.prepare(memory, source, found)
            outcome, recorded = recorder.save(memory, source, prepared, found.stamp)
        except StoreAway as away:  # another machine has recorded it, and its newest turns cannot be read now
            memory.away = away
            msgspec.structs.replace(source, imported=True).queue(memory)
            self.result.add(found, "unchanged", "", 0)
            return
        self.saved.update([recorded.id, *recorded.parts] if recorded else [])
        self.result.add(found, outcome, recorded.id if recorded else "", prepared.unknown)
