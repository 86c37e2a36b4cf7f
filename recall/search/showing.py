"""Finds the one thing that an id or a path means."""

from typing import Any, NamedTuple

from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.stored import without_secrets
from lib.store.freshness import freshen
from lib.text import clean, nfc
from recall.search import index, pages


class Shown(NamedTuple):
    id: str
    kind: str
    title: str
    path: str
    meta: dict[str, Any]
    body: str


def find(memory: Memory, reference: str) -> Shown:
    """An episode, a wiki page or a knowledge item that the asker may see; else BadInput."""
    freshen(memory)
    reference = nfc(clean(reference).strip())
    if page := _page(memory, reference):
        return without_secrets(page)
    try:
        return _episode(memory.resolve(reference))
    except BadInput:
        if not memory.visible.starting_with(reference) and (item := _knowledge(memory, reference)):
            return without_secrets(item)
        raise


def _episode(episode: Episode) -> Shown:
    episode = without_secrets(episode)
    return Shown(episode.id, episode.kind, episode.title, episode.path, episode.meta, episode.body)


def _page(memory: Memory, reference: str) -> Shown | None:
    name = memory.store_path(reference).removeprefix("wiki/").removesuffix(".md")
    path = f"wiki/{name}.md"
    try:
        page = pages.read(memory, path)
    except BadInput as error:
        raise BadInput(f"{path} cannot be read, since {error}; mend it.") from None
    if not page or not all(map(memory.visible.allows, page.kinds)):
        return None
    return Shown(path, "wiki", page.title, path, page.meta, page.body)


def _knowledge(memory: Memory, reference: str) -> Shown | None:
    from recall.why import staleness
    from wiki import knowledge

    index.prepare_for_search(memory)
    query = """SELECT DISTINCT name FROM search_documents
               WHERE +area = 'knowledge' AND name >= ?1 AND name < ?1 || 'z' LIMIT 10"""
    names = [name for (name,) in memory.db.execute(query, (reference.lower(),))] if reference else []
    items = [item for name in names or [reference] if (item := knowledge.find(memory, name))]
    if len(items) > 1:
        raise BadInput(f"{reference!r} fits several items ({', '.join(item.id for item in items)}); give more of it.")
    for item in items:
        meta = {key: getattr(item, key) for key in ("kind", "project", "status", "sources", "successor")}
        meta["code"] = staleness.NOTE if staleness.Checker(memory).is_stale(item) else ""
        source = memory.resolve(item.sources[-1])
        body = "\n\n".join(filter(None, (item.text, item.reason))) + "\n"
        return Shown(item.id, "knowledge", item.text, source.path, {k: v for k, v in meta.items() if v}, body)
    return None
