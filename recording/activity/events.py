"""What every source yields, and the arithmetic of its times."""

import bisect
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

Span = tuple[float, float]


class Event(NamedTuple):
    """Something that was on the screen. A visit in a browser's history has no length."""

    start: float
    end: float
    app: str
    title: str = ""
    url: str = ""
    kind: Literal["window", "tab", "visit", "away"] = "window"
    private: bool | None = None
    """None where the source does not say."""

    @property
    def span(self) -> Span:
        return self.start, self.end


def merged(spans: Iterable[Span], gap: float = 0) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined


def outside(events: Iterable[Event], spans: Iterable[Span]) -> Iterator[Event]:
    """Yields the parts of the events that lie in none of the spans. A span holds its start, and not its end."""
    closed = merged(span for span in spans if span[0] < span[1])
    for event in events:
        start = event.start
        at = bisect.bisect_right(closed, start, key=lambda span: span[1])
        while at < len(closed) and (closed[at][0] < event.end or closed[at][0] <= start):
            if start < closed[at][0]:
                yield event._replace(start=start, end=closed[at][0])
            start, at = closed[at][1], at + 1
            if start >= event.end:
                break
        else:
            yield event._replace(start=start)
