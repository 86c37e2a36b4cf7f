"""Keyword scores: BM25 over passages and over whole documents, with rarity measured among the allowed ones.

FTS5 says only where each term occurs. Its own bm25() counts what the filters left out, and gives nothing for a word
that is in half of the rows, as most are while a memory is young.
"""

import math
import sqlite3
from collections import Counter, defaultdict
from typing import NamedTuple

import msgspec

from recall.search.query import Term
from recall.search.tables import DOCUMENT_SHIFT, PART_SHIFT, passage_id

_IN_DOCUMENT = (1 << DOCUMENT_SHIFT) - 1


class Scores(NamedTuple):
    documents: dict[int, float]
    """About 1 for a document that holds all of the query in one passage."""
    passages: dict[int, float]


def _occurrences(db: sqlite3.Connection, term: Term) -> list[int]:
    query = "SELECT json_group_array(rowid) FROM search_words WHERE search_words MATCH ?"
    return msgspec.json.decode(db.execute(query, (term.match,)).fetchone()[0], type=list[int])


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def score(db: sqlite3.Connection, terms: list[Term], sizes: dict[int, int]) -> Scores:
    """`sizes` has the number of passages in each allowed document."""
    total = sum(sizes.values())
    passages: dict[int, float] = defaultdict(float)
    wholes: dict[int, float] = defaultdict(float)
    admitted: set[int] = set()
    ideal = ideal_whole = 1e-9
    for term in terms:
        found = [key for key in _occurrences(db, term) if key >> DOCUMENT_SHIFT in sizes]
        counts = Counter(key >> DOCUMENT_SHIFT for key in found)
        weight = term.weight * _rarity(len(found), total)
        whole = term.weight * _rarity(len(counts), len(sizes))
        if term.admits:
            admitted.update(counts)
            ideal, ideal_whole = ideal + weight, ideal_whole + whole
        for key in found:
            passages[key] += weight
        for document, count in counts.items():
            wholes[document] += (
                whole * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * sizes[document] * len(sizes) / total))
            )
    best: dict[int, float] = defaultdict(float)
    for key, value in passages.items():
        best[key >> DOCUMENT_SHIFT] = max(best[key >> DOCUMENT_SHIFT], value)
    return Scores({d: 0.6 * best[d] / ideal + 0.4 * wholes[d] / ideal_whole for d in admitted}, passages)
