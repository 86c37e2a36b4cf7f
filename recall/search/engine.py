"""One search, from the query to its hits."""

import heapq
from collections.abc import Iterator
from itertools import islice

import msgspec

from lib.errors import BadInput
from lib.freshness import freshen
from lib.memory import Memory
from lib.text import fold, one_line
from recall.search import hits, index, links, ranking, snippets, tables
from recall.search.filters import Filters
from recall.search.hits import Hit
from recall.search.query import parse
from recall.search.ranking import Ranking
from recall.search.tables import Part

__all__ = ["Filters", "Hit", "search"]

MAX_QUERY_CHARACTERS = 20_000
_EVERYTHING = Filters()
_ECHO = 0.6
"""A page or an item that repeats a matching episode scores at most this share of that episode's score."""


def search(memory: Memory, text: str, filters: Filters = _EVERYTHING, top: int = 10, dedupe: bool = True) -> list[Hit]:
    """The best hits that the asker may see, best first. Without `dedupe`, each matching passage is a hit."""
    if not text.strip():
        raise BadInput("The query is empty; give some words, or use `episodic recent`.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise BadInput(f"The query is longer than {MAX_QUERY_CHARACTERS:,} characters; give its telling part.")
    freshen(memory)
    index.prepare_for_search(memory)
    query = parse(text, memory.zone)
    ranked = ranking.rank(memory, query, filters, top)
    found: list[tuple[Hit, str]] = []
    for document, hit in _in_order(memory, ranked, text):
        found += islice(_quoted(memory, document, hit, ranked.passages.get(document, {})), 1 if dedupe else top)
        if len(found) >= top:
            break
    found = sorted(found, key=lambda pair: -pair[0].score)[:top]
    texts = [one_line(passage) if hit.from_transcript else snippets.plain(passage) for hit, passage in found]
    for (hit, _), snippet in zip(found, snippets.make(texts, query.terms), strict=True):
        hit.snippet, hit.marks = snippet
    return [hit for hit, _ in found]


def _in_order(memory: Memory, ranked: Ranking, text: str) -> Iterator[tuple[int, Hit]]:
    """Best first and, of equals, newest first. A page steps back behind what it cites, unless asked for by name."""
    query = "SELECT id, name, coalesce(end, 0) FROM search_documents WHERE id IN (SELECT value FROM json_each(?))"
    rows = memory.db.execute(query, (msgspec.json.encode(list(ranked.scores)).decode(),)).fetchall()
    by_path = {name: ranked.scores[document] for document, name, _ in rows}
    waiting = sorted((-ranked.scores[document], -end, name, document) for document, name, end in rows)
    while waiting:
        loss, age, name, document = heapq.heappop(waiting)
        if not (hit := hits.describe(memory, document)):
            continue
        hit.score = -loss
        original = max((by_path.get(path, 0) for path in hit.cites), default=0)
        if 0 < original * _ECHO < hit.score and fold(hit.title) != fold(text):
            heapq.heappush(waiting, (-original * _ECHO, age, name, document))
        else:
            yield document, hit


def _quoted(memory: Memory, document: int, hit: Hit, matched: dict[int, float]) -> Iterator[tuple[Hit, str]]:
    """The hit with each passage that matched, best first; where only the title did, with its opening."""
    head = tables.passage_id(document)
    in_text = sorted((key for key in matched if key != head), key=lambda key: (-matched[key], key))
    is_in_labels = head in matched and "\n" in _text(memory, head)
    openings = [tables.passage_id(document, part) for part in (Part.BODY, Part.SAID, Part.HEAD)]
    for key in in_text or [head if is_in_labels else next((key for key in openings if _text(memory, key)), head)]:
        passage = _text(memory, key)
        if hit.kind != "wiki" or hits.all_exist(memory, links.cited(passage)):
            score = hit.score * (matched[key] / matched[in_text[0]] if in_text else 1)
            yield msgspec.structs.replace(hit, score=score, from_transcript=tables.part_of(key) >= Part.SAID), passage


def _text(memory: Memory, passage: int) -> str:
    row = memory.db.execute("SELECT text FROM search_passages WHERE id = ?", (passage,)).fetchone()
    return row[0] if row else ""
