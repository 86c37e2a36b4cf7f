"""One search, from the query to its hits."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from lib.errors import BadInput
from lib.freshness import freshen
from lib.memory import Memory
from lib.text import clean
from recall.search import hits, index, keywords, query, snippets, tables
from recall.search.filters import Filters, where
from recall.search.hits import Hit

__all__ = ["Filters", "Hit", "search"]

MAX_QUERY_CHARACTERS = 20_000


def search(memory: Memory, text: str, filters: Filters = Filters(), top: int = 10, *, dedupe: bool = True) -> list[Hit]:
    """The best hits that the asker may see, best first. Without `dedupe`, each matching passage is a hit."""
    if not text.strip():
        raise BadInput("The query is empty; give some words, or use `episodic recent`.")
    freshen(memory)
    index.prepare_for_search(memory)
    condition, values = where(memory, filters)
    sizes = dict(
        map(tuple, memory.db.execute(f"SELECT id, size FROM search_documents WHERE size AND {condition}", values))
    )
    terms = query.terms(clean(text))
    scores = keywords.score(memory.db, terms, sizes)
    found, texts = [], []
    for document in sorted(scores.documents, key=lambda d: -scores.documents[d])[:top]:
        for hit in hits.describe(memory, document):
            rows = memory.db.execute(
                "SELECT id, text FROM search_passages WHERE id BETWEEN ? AND ?", tables.bounds(document)
            )
            texts.append(max(rows, key=lambda row: scores.passages.get(row[0], 0))[1])
            hit.score = scores.documents[document]
            found.append(hit)
    for hit, made in zip(found, snippets.make(texts, {w for t in terms for w in t.shown}), strict=True):
        hit.snippet, hit.marks = made
    return found
