"""Finds the one thing that an id or a path means."""

from typing import Any, NamedTuple

from lib.episode import Episode, text_of
from lib.errors import BadInput
from lib.freshness import freshen
from lib.memory import Memory
from lib.text import clean, nfc
from recall.search import hits, index, links, tables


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
        return page
    try:
        return _episode(memory.resolve(reference))
    except BadInput:
        if not memory.visible.starting_with(reference) and (item := _knowledge(memory, reference)):
            return item
        raise


def _episode(episode: Episode) -> Shown:
    return Shown(episode.id, episode.kind, episode.title, episode.path, episode.meta, episode.body)


def _page(memory: Memory, reference: str) -> Shown | None:
    name = memory.store_path(reference).removeprefix("wiki/").removesuffix(".md")
    path = f"wiki/{name}.md"
    if not (row := memory.db.execute("SELECT data FROM pages WHERE path = ?", (path,)).fetchone()):
        return None
    from lib import front_matter

    try:
        meta, body = front_matter.parse(row[0])
    except BadInput as error:
        raise BadInput(f"{path} cannot be read, since {error}; mend it.") from None
    if links.kinds_behind(path, body).intersection(memory.visible.hidden):
        return None
    return Shown(path, "wiki", text_of(meta, "title") or name, path, meta, body)


def _knowledge(memory: Memory, reference: str) -> Shown | None:
    if not reference or "session" in memory.visible.hidden:
        return None
    index.prepare_for_search(memory)
    query = "SELECT id FROM search_documents WHERE +area = 'knowledge' AND name >= ?1 AND name < ?1 || 'z' LIMIT 10"
    rows = memory.db.execute(query, (reference.lower(),)).fetchall()
    found = [(number, hit) for (number,) in rows for hit in hits.describe(memory, number)]
    if len(found) > 1:
        raise BadInput(f"{reference!r} fits several items ({', '.join(hit.id for _, hit in found)}); give more of it.")
    for number, hit in found:
        query = "SELECT text FROM search_passages WHERE id BETWEEN ? AND ? ORDER BY id"
        text = " ".join(text for (text,) in memory.db.execute(query, tables.bounds(number)))
        return Shown(hit.id, hit.kind, hit.title, hit.path, hit.meta, text + "\n")
    return None
