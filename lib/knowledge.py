"""What a project's sessions have taught: a pure fold of their segments, oldest first."""

from typing import Literal

import msgspec

from lib import segments
from lib.memory import Memory
from lib.text import fingerprint, fold


class Item(msgspec.Struct, kw_only=True):
    id: str
    project: str
    kind: segments.KnowledgeKind | Literal["thread"]
    text: str
    status: Literal["active", "resolved", "retired"] = "active"
    sources: list[str]
    """The episodes that stated or confirmed it; each is one witness."""
    updated: float


def item_id(project: str, kind: str, text: str) -> str:
    return fingerprint(project, kind, fold(text))[:10]


def items(memory: Memory, project: str) -> list[Item]:
    """Every item and thread of a project, whatever its status."""
    found: dict[str, Item] = {}
    read = [(s, e) for e in memory.public.find(kinds=["session"], project=project) for s in segments.of(memory.db, e)]
    for segment, episode in sorted(read, key=lambda pair: (pair[0].end, pair[1].id)):
        stated = [(lesson.kind, lesson.text) for lesson in segment.summary.knowledge]
        for kind, text in [*stated, *(("thread", text) for text in segment.summary.open_threads)]:
            key = item_id(project, kind, text)
            new = Item(id=key, project=project, kind=kind, text=text, sources=[], updated=0)  # type: ignore[arg-type]
            item = found.setdefault(key, new)
            item.sources, item.updated = list(dict.fromkeys([*item.sources, episode.id])), segment.end
        for verdict in segment.summary.verdicts:
            if verdict.id in found and verdict.action != "confirm":
                found[verdict.id].status = "resolved" if verdict.action == "resolve" else "retired"
    return list(found.values())


def related(memory: Memory, project: str, text: str, limit: int = 30) -> list[Item]:
    """The open threads and active items that a model should see beside `text`."""
    active = [item for item in items(memory, project) if item.status == "active"]
    return sorted(active, key=lambda item: -item.updated)[:limit]
