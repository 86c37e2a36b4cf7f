"""A stretch of work: the events of up to an hour, kept as one episode that lists its documents.

Adding the same events again changes nothing, so sources can be read twice. The documents are in the front matter, so
that some can be forgotten and others stay.
"""

import bisect
import heapq
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from typing import NamedTuple

import msgspec

from lib.dates import clock
from lib.formats import front_matter, layout
from lib.formats.episode import Episode
from lib.markdown import inline
from lib.memory import Memory
from lib.store import saving
from lib.text import clip, fingerprint
from recording.activity.events import Event, Span, merged

KIND = "activity"
BREAK_SECONDS = 600
LONGEST_SECONDS = 3600
MAX_DOCUMENTS = 120
_RETURN_SECONDS = 120
"""Coming back to a document this soon is the same use of it."""
_WEIGHT_OF_OPENING = 30
_WORK_GAP_SECONDS = 300
_HEADINGS = {
    "en": ("Apps", "Documents and pages"),
    "ja": ("アプリ", "文書とページ"),
    "zh": ("应用", "文档和网页"),
}


class Document(NamedTuple):
    """A window, a page, or an app whose titles are not kept."""

    app: str
    title: str
    url: str
    uses: tuple[Span, ...]

    @property
    def weight(self) -> float:
        return sum(end - start + _WEIGHT_OF_OPENING for start, end in self.uses)


def documents(events: Iterable[Event]) -> list[Document]:
    """Groups events into documents, in the order of their first use. A page keeps the first title that it had."""
    groups: dict[tuple[str, str], list[Event]] = {}
    for one in events:
        groups.setdefault((one.app, one.url or one.title), []).append(one)
    found = [
        Document(
            app=group[0].app,
            title=next((one.title for one in group if one.title), ""),
            url=group[0].url,
            uses=tuple(merged((one.span for one in group), _RETURN_SECONDS)),
        )
        for group in groups.values()
    ]
    most_used = sorted(found, key=lambda document: (-document.weight, document))[:MAX_DOCUMENTS]
    return sorted(most_used, key=lambda document: (document.uses[0], document))


def events_of(found: Iterable[Document]) -> list[Event]:
    return [Event(*use, document.app, document.title, document.url) for document in found for use in document.uses]


class Stretch:
    def __init__(self, events: list[Event], episode_id: str = "") -> None:
        self.events, self.episode_id = events, episode_id
        self.start = min(one.start for one in events)
        self.end = max(one.end for one in events)

    def takes(self, moment: float) -> bool:
        return moment - self.end < BREAK_SECONDS and moment < self.start + LONGEST_SECONDS


def gather(events: Iterable[Event], recorded: Iterable[Stretch] = ()) -> list[Stretch]:
    """Returns the recorded stretches with the events that belong to them, and new stretches for the other events."""
    stretches = sorted(recorded, key=lambda stretch: stretch.start)
    waiting = sorted(events)
    while waiting:
        one = heapq.heappop(waiting)
        at = bisect.bisect_right(stretches, one.start, key=lambda stretch: stretch.start)
        if not at or not stretches[at - 1].takes(one.start):
            stretches.insert(at, Stretch([one._replace(end=one.start)]))
            at += 1
        home = stretches[at - 1]
        limit = min([home.start + LONGEST_SECONDS, *(later.start for later in stretches[at : at + 1])])
        if one.end > limit:
            heapq.heappush(waiting, one._replace(start=limit))
        home.events.append(one._replace(end=min(one.end, limit)))
        home.end = max(home.end, home.events[-1].end)
    return stretches


class WrittenSummary(NamedTuple):
    title: str
    overview: str
    of: str
    """The `mark` of the documents that the model read."""


class _Stored(msgspec.Struct, omit_defaults=True):
    app: str
    used: list[tuple[int, int]]
    """In seconds from `started_at`."""
    title: str = ""
    url: str = ""


def documents_of(episode: Episode) -> list[Document]:
    """Returns a stretch's documents. There are none in a file that was written or damaged by hand."""
    try:
        stored = msgspec.convert(episode.meta.get("documents"), list[_Stored], strict=False)
    except msgspec.ValidationError:
        return []
    at = episode.start
    return [Document(s.app, s.title, s.url, tuple((at + a, at + b) for a, b in s.used)) for s in stored if s.used]


def summary_of(episode: Episode) -> WrittenSummary | None:
    return (
        None
        if episode.is_digest
        else WrittenSummary(episode.title, episode.text("overview"), episode.text("summary_of"))
    )


def mark(documents: list[Document]) -> str:
    """Returns a hash that changes when a document comes or goes, and not when one is used for longer."""
    return fingerprint(*sorted(f"{document.app} {document.url or document.title}" for document in documents))


def save(
    memory: Memory, episode_id: str, host: str, documents: list[Document], summary: WrittenSummary | None = None
) -> None:
    zone = memory.zone
    worked = merged((use for document in documents for use in document.uses), _WORK_GAP_SECONDS)
    start, end = worked[0][0], worked[-1][1]
    title, overview = summary[:2] if summary else _digest(documents)
    stored = [
        _Stored(d.app, [(round(a - start), round(b - start)) for a, b in d.uses], d.title, d.url) for d in documents
    ]
    meta = {
        "kind": KIND,
        "id": episode_id,
        "title": title,
        "status": "active",
        "host": host,
        "started_at": clock.local(start, zone),
        "ended_at": clock.local(end, zone),
        "updated_at": clock.local(time.time() if summary else end, zone),
        "worked": [f"{clock.iso(a, zone)}/{clock.iso(b, zone)}" for a, b in worked],
        "summary": "model" if summary else "digest",
        **({"summary_of": summary.of, "overview": overview} if summary else {}),
        "apps": _apps(documents),
        "documents": msgspec.to_builtins(stored),
    }
    earlier = memory.episodes.get(episode_id)
    path = earlier.path if earlier else layout.record_path(KIND, clock.local(start, zone), KIND, episode_id)
    saving.stage(memory, path, front_matter.dump(meta, _body(memory, title, overview, documents)))


def _apps(documents: list[Document]) -> list[str]:
    weights = defaultdict[str, float](float)
    for document in documents:
        weights[document.app] += document.weight
    return sorted(weights, key=lambda app: -weights[app])


def _digest(documents: list[Document]) -> tuple[str, str]:
    """Returns a title and an overview that only name what was used most."""
    by_use = sorted(documents, key=lambda document: -document.weight)
    names = list(dict.fromkeys(name for document in by_use if (name := document.title or document.url)))
    apps = ", ".join(_apps(documents)[:3])
    overview = " · ".join(clip(name, 80) for name in names[:5])
    return (f"{apps}: {clip(names[0], 60)}", overview) if names else (apps, "")


def times(document: Document, zone: tzinfo) -> str:
    edges = (document.uses[0][0], document.uses[-1][1])
    return "–".join(dict.fromkeys(f"{clock.local(edge, zone):%H:%M}" for edge in edges))


def _body(memory: Memory, title: str, overview: str, documents: list[Document]) -> str:
    apps, pages = _HEADINGS[memory.settings.language]
    lines = [
        " ".join(
            filter(None, ("-", times(d, memory.zone), inline(d.title), f"({inline(d.app)})", d.url and f"<{d.url}>"))
        )
        for d in documents
        if d.title or d.url
    ]
    blocks = [f"# {inline(title)}", inline(overview), f"## {apps}", inline(", ".join(_apps(documents)))]
    blocks += [f"## {pages}", "\n".join(lines)] if lines else []
    return "\n\n".join(filter(None, blocks)) + "\n"
