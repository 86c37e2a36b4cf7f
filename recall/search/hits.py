"""A search's results, made from the ranked documents and checked against the catalog as it is now."""

from typing import Any

import msgspec

from lib import markdown
from lib.catalog import pages
from lib.dates import clock
from lib.formats.episode import text_of
from lib.memory import Memory
from recall.search.snippets import Marks
from recall.search.tables import DOCUMENT_SHIFT, OPENING, Part


class Hit(msgspec.Struct, kw_only=True):
    id: str
    """What `show` takes: an episode's or a knowledge item's id, or the path of a page or an old revision."""
    kind: str
    """The episode's kind, `wiki` or `knowledge`."""
    title: str
    path: str
    """A store path. For a knowledge item, that of the latest episode behind it."""
    project: str
    status: str
    start: float | None
    """None for a page."""
    days: str
    """Its day or, if it was resumed, its first and last."""
    meta: dict[str, Any]
    """The front matter; for a knowledge item, its kind, status, project and sources."""
    cites: list[str] = []
    """The paths of the episodes that a page or an item was made from."""
    score: float = 0.0
    snippet: str = ""
    """Plain text."""
    marks: Marks = ()
    """Where the query's words are in the snippet."""
    from_transcript: bool = False
    """The snippet was said in the session, and need not be in its report."""
    passage: str = ""
    """Plain text: what matched and what came of it. From a transcript, a line for each message."""
    offset: int | None = None
    """Of the message that matched, in the session's transcript."""
    weak: bool = False
    """Even the best hit of this search is a weak match."""
    missing: list[str] = []
    """For a weak match, the query's rare words that it lacks."""
    explanation: dict[str, float] = {}
    """The parts of the score, which add up to it."""
    matched: dict[str, float] = {}
    """The query's words that it holds, each with its share of the query's weight."""

    def highlighted(self) -> str:
        """The snippet as one line of Markdown, with the query's words in bold."""
        text = self.snippet.replace("`", "'")
        for start, end in reversed(self.marks):
            text = f"{text[:start]}\ue000{text[start:end]}\ue000{text[end:]}"
        return markdown.inline(text).replace("\ue000", "**")


def describe(memory: Memory, document: int) -> Hit | None:
    """Returns a document as a hit, or None if it has gone or become private since it was indexed."""
    query = "SELECT * FROM search_documents JOIN search_details USING (id) WHERE id = ?"
    if not (row := memory.db.execute(query, (document,)).fetchone()):
        return None
    name, meta, cites = row["name"], msgspec.json.decode(row["meta"]), msgspec.json.decode(row["cites"])
    common = {key: row[key] for key in ("kind", "title", "project", "start")}
    edges = () if row["start"] is None else (row["start"], row["end"])
    common["days"] = " – ".join(dict.fromkeys(clock.day(edge, memory.zone) for edge in edges))
    if row["area"] == "episode":
        episode = memory.visible.at(name)
        if not episode:
            return None
        is_newest = memory.episodes.has(paths=[name], current=True)
        status = episode.status if is_newest else "superseded"
        return Hit(id=episode.id if is_newest else name, path=name, status=status, meta=episode.meta, **common)
    if row["area"] == "page":
        path, is_there = name, pages.get(memory.db, name) is not None
    else:
        path, is_there = cites and cites[-1], cites and _all_exist(memory, cites)
    status = text_of(meta, "status") or "active"
    if is_there and row["area"] == "knowledge" and (note := _note_on_code(memory, document, meta)):
        status, meta = f"{status}; {note}", meta | {"code": note}
    return Hit(id=name, path=path, status=status, meta=meta, cites=cites, **common) if is_there else None


def _note_on_code(memory: Memory, document: int, meta: dict[str, Any]) -> str:
    """Returns a warning if the code behind a knowledge item is gone."""
    from recall.why import staleness  # these imports would slow every search
    from wiki.knowledge import Item

    query = "SELECT text FROM search_passages WHERE id = ? << ? | ?"
    text = "".join(text for (text,) in memory.db.execute(query, (document, DOCUMENT_SHIFT, OPENING)))
    item = Item(id="", project=meta["project"], kind=meta["kind"], text=text, sources=meta["sources"], updated=0)
    return staleness.NOTE if staleness.Checker(memory).is_stale(item) else ""


def may_quote(memory: Memory, hit: Hit, part: Part, passage: str) -> bool:
    """Whether a passage may be shown: no episode behind it has gone or become private since it was indexed."""
    if part is Part.READING and hit.kind != "session":
        from wiki.extraction import answers

        return bool((episode := memory.visible.at(hit.path)) and answers.extraction(memory, episode, published=False))
    return hit.kind != "wiki" or _all_exist(memory, markdown.cited(passage))


def text_of_item(memory: Memory, item_id: str) -> str:
    """Returns the words of an active knowledge item, or "" if there is none that the asker may see."""
    query = """SELECT d.id, text FROM search_documents d JOIN search_passages p ON p.id = d.id << ? | ?
               WHERE name = ? AND +area = 'knowledge' AND NOT retired"""
    rows = memory.db.execute(query, (DOCUMENT_SHIFT, OPENING, item_id)).fetchall()
    return next((text for document, text in rows if describe(memory, document)), "")


def _all_exist(memory: Memory, paths: list[str]) -> bool:
    return len(memory.episodes.fields("path", paths=paths, retired=True)) == len(set(paths))
