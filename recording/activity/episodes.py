"""A stretch as an episode. Its front matter holds the documents, so that some can be forgotten and others stay."""

import time
from collections import defaultdict
from datetime import tzinfo
from typing import NamedTuple

import msgspec

from lib import clock, front_matter, layout, saving
from lib.episode import Episode
from lib.markdown import inline
from lib.memory import Memory
from lib.text import clip, fingerprint
from recording.activity.sightings import merged
from recording.activity.stretches import Document

KIND = "activity"
_WORK_GAP_SECONDS = 300
_HEADINGS = {
    "en": ("Apps", "Documents and pages"),
    "ja": ("アプリ", "文書とページ"),
    "zh": ("应用", "文档和网页"),
}


class Summary(NamedTuple):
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
    """None for a file that was written or damaged by hand."""
    try:
        stored = msgspec.convert(episode.meta.get("documents"), list[_Stored], strict=False)
    except msgspec.ValidationError:
        return []
    at = episode.start
    return [Document(s.app, s.title, s.url, tuple((at + a, at + b) for a, b in s.used)) for s in stored if s.used]


def summary_of(episode: Episode) -> Summary | None:
    return None if episode.is_digest else Summary(episode.title, episode.text("overview"), episode.text("summary_of"))


def mark(documents: list[Document]) -> str:
    """Changes when a document comes or goes, and not when one is used for longer."""
    return fingerprint(*sorted(f"{document.app} {document.url or document.title}" for document in documents))


def save(memory: Memory, episode_id: str, host: str, documents: list[Document], summary: Summary | None = None) -> None:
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
    """A title and an overview that only name what was used most."""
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
