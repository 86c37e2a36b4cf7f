"""Results as the commands print them. The JSON keys are a promise to outside programs."""

from typing import Any

import msgspec

from lib import markdown
from lib.dates import clock
from lib.formats.episode import Episode, items_of
from lib.memory import Memory
from lib.text import clip
from recall.search.hits import Hit


def _as_text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return f"[{', '.join(value)}]"
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()


def hit_json(memory: Memory, hit: Hit, explain: bool = False) -> dict[str, Any]:
    return {
        "score": round(hit.score, 4),
        "id": hit.id,
        "kind": hit.kind,
        "title": hit.title,
        "project": hit.project,
        "date": "" if hit.start is None else clock.day(hit.start, memory.zone),
        "path": str(memory.file_of(hit.path)),
        "snippet": hit.snippet,
        "highlights": hit.marks,
        "from_transcript": hit.from_transcript,
        "passage": hit.passage,
        "offset": hit.offset,
        "weak": hit.weak,
        "frontmatter": {key: _as_text(value) for key, value in hit.meta.items()},
        **({"explanation": {"score": hit.explanation, "words": hit.matched}} if explain else {}),
    }


def weak_notice(hits: list[Hit]) -> str:
    """Returns the line that opens a result in which nothing fits, or "" for any other."""
    if not hits or not hits[0].weak:
        return ""
    lacking = f" The best results do not mention: {', '.join(hits[0].missing)}." if hits[0].missing else ""
    return f"Weak match: the answer may not be on record.{lacking}"


def _fields(**values: str) -> str:
    return "- " + "  ".join(f"**{name}**: {value}" for name, value in values.items() if value)


def _title(title: str) -> str:
    """Returns a clipped title as Markdown. A code span that was cut is closed, or its backtick would be shown."""
    title = clip(title, 120)
    return markdown.inline(title + "`" * (title.endswith("…") and title.count("`") % 2))


def _tags(meta: dict[str, Any]) -> str:
    return markdown.inline(clip(", ".join(items_of(meta, "tags")), 120))


def hit_markdown(memory: Memory, number: int, hit: Hit, explain: bool = False) -> str:
    kind = markdown.inline(hit.kind) + " (transcript)" * hit.from_transcript
    lines = [
        f"### {number}. {_title(hit.title)}" + f"  _(score: {hit.score:.3f})_" * bool(hit.score),
        _fields(id=markdown.code(hit.id), kind=kind, date=hit.days, project=markdown.inline(hit.project)),
        _fields(path=markdown.code(str(memory.file_of(hit.path)))),
        _fields(status=markdown.inline(hit.status), tags=_tags(hit.meta), offset=_as_text(hit.offset)),
        _fields(snippet=hit.highlighted() or "…"),
    ]
    if explain and hit.explanation:
        lines.append(_fields(score=" ".join(f"{part:+.3f} {stage}" for stage, part in hit.explanation.items())))
        words = ", ".join(f"{markdown.inline(word)} {share:.0%}" for word, share in hit.matched.items())
        lines.append(_fields(words=words or "none"))
    if hit.passage != hit.snippet:
        lines.append(markdown.fenced(hit.passage, "text"))
    return "\n".join(lines)


def _minutes(episode: Episode) -> str:
    """Returns the minutes worked, without the breaks."""
    return str(round(sum(end - start for start, end in episode.spans) / 60) or "")


def episode_json(memory: Memory, episode: Episode) -> dict[str, str]:
    start = clock.local(episode.start, memory.zone)
    return {
        "id": episode.id,
        "kind": episode.kind,
        "date": f"{start:%Y-%m-%d}",
        "time": f"{start:%H:%M:%S}",
        "started_at": start.isoformat(),
        "ended_at": clock.iso(episode.end, memory.zone),
        "title": episode.title,
        "project": episode.project,
        "duration_minutes": episode.text("duration_minutes") or _minutes(episode),
        "tags": _as_text(episode.items("tags")),
        "status": episode.status,
        "path": str(memory.file_of(episode.path)),
    }


def episode_markdown(memory: Memory, number: int, episode: Episode) -> str:
    length = f", {minutes} min" if (minutes := _minutes(episode)) else ""
    ended = f"{clock.local(episode.end, memory.zone):%Y-%m-%d %H:%M}{length}"
    about = {"kind": markdown.inline(episode.kind), "project": markdown.inline(episode.project)}
    lines = [
        f"### {number}. {_title(episode.title)}  _(ended: {ended})_",
        _fields(id=markdown.code(episode.id), **about, tags=_tags(episode.meta)),
        _fields(path=markdown.code(str(memory.file_of(episode.path)))),
    ]
    return "\n".join(lines)
