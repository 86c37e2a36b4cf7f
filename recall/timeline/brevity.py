"""Chooses how much of a day to show, so that it fits on a screen."""

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from lib import excerpts
from lib.formats.digest import ARROW
from lib.markdown import inline
from recall.timeline.entries import DayEntry

T = TypeVar("T")
SCREEN_LINES = 40


class Detail(NamedTuple):
    """The most that is shown."""

    steps: int
    """Of one entry."""
    points: int
    """Decisions, and likewise open threads, in one list."""
    entries: int = sys.maxsize
    """In one list."""
    columns: int = 160
    """Of one text."""

    def line(self, text: str) -> str:
        return inline(excerpts.shorten(text, self.columns))


FULL = Detail(sys.maxsize, sys.maxsize, columns=10**6)
_LEVELS = [
    Detail(12, 10, columns=240),
    Detail(3, 5),
    Detail(1, 5),
    Detail(1, 3),
    Detail(0, 5),
    *(Detail(0, 3, entries) for entries in range(34, 9, -2)),
    *(Detail(0, entries // 3, entries) for entries in (8, 6, 4, 3, 2, 1)),
]


def fitted(write: Callable[[Detail], str], advice: str) -> str:
    """Returns the fullest text that fits on a screen. If it leaves anything out, it ends with `advice`."""
    text = whole = write(FULL)
    for detail in _LEVELS:
        if (text := write(detail)).count("\n") < SCREEN_LINES - 2 * (text != whole):
            break
    return text if text == whole else f"{text}\n\n{advice}"


def largest(items: Sequence[T], count: int, size: Callable[[T], float]) -> list[T]:
    """Returns the `count` largest items, in their own order."""
    ranked = sorted(range(len(items)), key=lambda at: -size(items[at]))
    return [items[at] for at in sorted(ranked[:count])]


def chosen(entries: Sequence[DayEntry], count: int) -> list[DayEntry]:
    """Returns the entries that matter most: what the person wrote down, then the longest sessions, then the rest."""
    weights = {"session": 1, "activity": 0, "web": 0}
    return largest(entries, count, lambda entry: weights.get(entry.kind, 2) * 10_000 + entry.minutes)


def steps(entry: DayEntry, count: int) -> list[str]:
    """Returns up to `count` lines on what was done. Where one must stand for several, it is the day's overview.

    So it is for a digest, whose steps begin with the request and would be cut before they say what came of it.
    """
    has_requests = any(ARROW in step for step in entry.done)
    is_only_line = count == 1 and (has_requests or (len(entry.done) > 1 and not entry.resumed))
    if entry.overview and (is_only_line or not entry.done):
        return [entry.overview][:count]
    return largest(entry.done, count, len)
