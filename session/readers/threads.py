"""Puts subagents' work in its place in the main thread."""

import heapq
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from session.events import Event, Notice, Place, Prompt

ThreadOpener = Callable[[], Iterator[Event]]

STARTED = "Subagent started."
"""A subagent's first event, which ties its work to the turn that started it."""
INTERRUPTED = "[Request interrupted by user]"
_TASK = re.compile(r"Background task (\S+): ")


def task_notice(origin: str, text: str) -> str:
    """Returns the text of a Notice about background work. `origin` is the call or the subagent that did it."""
    return f"Background task {origin or '?'}: {text}"


def task_origin(text: str) -> str:
    return match[1] if (match := _TASK.match(text)) else ""


def delegated(subagent: str, events: Iterable[Event]) -> Iterator[Event]:
    """Turns a conversation into a subagent's thread. Its prompts came from the agent, so they are left out."""
    for number, event in enumerate(event for event in events if not isinstance(event, Place)):
        if number == 0:
            yield Notice(id=f"{subagent}^", at=event.at, subagent=subagent, text=STARTED)
        if not isinstance(event, Prompt):
            yield replace(event, subagent=subagent)


def merge_subagents(main: Iterator[Event], subagents: Iterable[ThreadOpener]) -> Iterator[Event]:
    """Merges subagents' events into the main thread by time, keeping each file's own order."""
    waiting = _Waiting(subagents)
    return _merged(main, waiting) if waiting.heap else main


def _merged(main: Iterator[Event], waiting: "_Waiting") -> Iterator[Event]:
    for event in main:
        if waiting.heap and waiting.heap[0][0] < event.at:
            yield from waiting.before(event.at)
        yield event
    yield from waiting.before(math.inf)


def after_calls(main: Iterable[Event], work: Mapping[str, Iterable[Event]]) -> Iterator[Event]:
    """Puts undated subagents' events after the call whose id they have in `work`, and gives them its time."""
    for event in main:
        yield event
        yield from (replace(own, at=event.at) for own in work.get(event.id, ()))


class _Waiting:
    """Each subagent's next event. A file is open only while its subagent runs, since there can be hundreds."""

    def __init__(self, threads: Iterable[ThreadOpener]) -> None:
        streams = (self._stream(thread) for thread in threads)
        firsts = ((next(stream, None), stream) for stream in streams)
        self.heap = [(first.at, order, first, rest) for order, (first, rest) in enumerate(firsts) if first]
        heapq.heapify(self.heap)

    @staticmethod
    def _stream(thread: ThreadOpener) -> Iterator[Event]:
        with suppress(OSError):
            if first := next(thread(), None):
                yield first
                yield from islice(thread(), 1, None)

    def before(self, moment: float) -> Iterator[Event]:
        while self.heap and self.heap[0][0] < moment:
            _, order, event, rest = heapq.heappop(self.heap)
            yield event
            if following := next(rest, None):
                heapq.heappush(self.heap, (following.at, order, following, rest))
