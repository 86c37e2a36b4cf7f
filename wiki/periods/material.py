"""A period's episodes as the text that a model reads, and its division into calls."""

from collections.abc import Iterator
from typing import NamedTuple

from lib import model
from lib.catalog.timeline import Timeline, stretches, type_of
from lib.dates import clock
from lib.dates.buckets import Period
from lib.formats import segments
from lib.formats.episode import Episode
from lib.formats.periods import Content
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.text import clip, fingerprint, one_line

WEB_CHARACTERS = 1500
"""That a page was read matters to a day; the rest of someone else's article does not."""
_NUMBERING_TOKENS = 4
_CUT = "\n[… left out …]\n"


class Excerpt(NamedTuple):
    """One numbered part of the model's input. It is cited as a whole, and never divided between calls."""

    text: str
    sources: tuple[str, ...]

    @property
    def indented(self) -> str:
        """The text with its later lines indented, so that none can pass for the start of another excerpt."""
        return "\n ".join(self.text.splitlines())

    @property
    def tokens(self) -> int:
        return model.tokens(self.indented) + _NUMBERING_TOKENS


def segments_in(memory: Memory, episode: Episode, period: Period) -> list[Segment]:
    return [segment for segment in segments.of(memory.db, episode) if period.meets(segment.start, segment.end)]


def records(memory: Memory, timeline: Timeline, period: Period) -> list[Excerpt]:
    """Returns an excerpt for each of a session's segments in the period, and for each other episode."""
    found: dict[Excerpt, float] = {}
    for episode, _ in timeline.visits(period):
        parts = [(s.start, s.summary.title, _segment_text(s)) for s in segments_in(memory, episode, period)]
        if not parts:
            start = next((s.start for s in stretches(episode, memory.zone) if period.meets(*s)), episode.start)
            parts = [(start, episode.title, _body(episode, period))]
        for start, title, text in parts:
            about = [type_of(episode), episode.project, *episode.items("participants"), *_tags(episode)]
            head = f"{clock.local(start, memory.zone):%Y-%m-%d %H:%M} ({', '.join(filter(None, about))})"
            whole = f"{head} {text}" if title.rstrip("…") in text else f"{head} {title}\n{text}"
            found[Excerpt(whole, (episode.id,))] = start
    return sorted(found, key=found.__getitem__)


def _tags(episode: Episode) -> list[str]:
    return episode.items("tags") if episode.kind == "entry" else []


def _body(episode: Episode, period: Period) -> str:
    body = redact(episode.body.strip())  # before any cut, since half a secret is no longer known for one
    body = clip(body, WEB_CHARACTERS) if episode.kind == "web" else body
    is_inside = period.start <= episode.start and episode.end <= period.end
    return body if is_inside else f"(This record also tells of work outside the period.)\n{body}"


def _segment_text(segment: Segment) -> str:
    summary = segment.summary
    lines = [
        *(f"done: {text}" for text in summary.done),
        *(f"decided: {d.what}" + f" (reason: {d.reason})" * bool(d.reason) for d in summary.decisions),
        *(f"learned: {lesson.text}" for lesson in summary.knowledge),
        *(f"note: {text}" for text in summary.notes),
        *(f"open: {text}" for text in summary.open_threads),
    ]
    return "\n".join(lines) or summary.overview  # the overview also tells of earlier days


def lines_of(content: Content, label: str = "") -> list[Excerpt]:
    """Turns a summary into input for another, line by line, so that citations still lead to their episodes."""
    lines = [
        Excerpt(one_line(f"{label} {section}: {line.text}"), line.sources)
        for section, found in content.sections.items()
        for line in found
    ]
    return [Excerpt(one_line(f"{label} overview: {content.overview}"), ()), *lines]


def checksum(items: list[Excerpt]) -> str:
    return fingerprint(*(part for item in items for part in (item.text, *item.sources)))


def shortened(item: Excerpt, room: int) -> Excerpt:
    """Cuts the middle out of an excerpt that is too long for one call."""
    if item.tokens <= room:
        return item
    data = item.text.encode()
    keep = len(data) * room // item.tokens
    while True:
        text = data[: keep * 2 // 3].decode(errors="ignore") + _CUT + data[-(keep // 3) :].decode(errors="ignore")
        if (cut := Excerpt(text, item.sources)).tokens <= room:
            return cut
        keep = keep * 9 // 10


def batches(items: list[Excerpt], room: int) -> Iterator[list[Excerpt]]:
    batch: list[Excerpt] = []
    used = 0
    for item in (shortened(item, room) for item in items):
        if batch and used + item.tokens > room:
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += item.tokens
    yield batch


def numbered(batch: list[Excerpt]) -> str:
    return "\n".join(f"[{number}] {item.indented}" for number, item in enumerate(batch, 1))
