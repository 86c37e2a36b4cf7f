"""Keyword scores: a document's best passage, and BM25 over the whole of it.

FTS5 says only where each term occurs. Its own bm25() counts what the filters left out, and gives nothing for a word
that is in half of the rows, as most are while a memory is young.
"""

import math
import sqlite3
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container
from heapq import nlargest
from typing import NamedTuple

import msgspec

from recall.search.query import Query, Term
from recall.search.tables import DOCUMENT_SHIFT, PART_SHIFT, passage_id

_WHOLE = 0.4
"""The share of the whole document's score; the rest is its best passage's."""
_SATURATION, _LENGTH = 1.2, 0.5  # BM25's k1 and b
_IN_TITLE = 0.1
_PART_WEIGHTS = (1.0, 1.0, 0.85, 0.8)
"""By Part: what a report says counts for more than what was said in passing."""
_ADJACENT = 0.3
"""What a term counts for in the passages next to it, since a cut may fall within a thought."""
_RELATIVES, _COMMON = 0.25, 1000
"""What a word's relatives count for. Those of a word in this many passages are slow to find, and not needed."""


class Matches(NamedTuple):
    scores: dict[int, float]
    """By document: about 1 where one passage holds the whole query."""
    passages: dict[int, dict[int, float]]
    """By document, what each passage itself holds of the query."""
    everywhere: set[str]
    """The query's words that nearly every document holds, such as the user's own name."""


class _Found(NamedTuple):
    weight: float
    passages: list[int]
    counts: dict[int, int]


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _look_up(db: sqlite3.Connection, term: Term, sizes: dict[int, int]) -> _Found:
    query = "SELECT json_group_array(rowid) FROM search_words WHERE search_words MATCH ?"
    passages = sorted(msgspec.json.decode(db.execute(query, (term.match,)).fetchone()[0]))
    everywhere = Counter([key >> DOCUMENT_SHIFT for key in passages])
    counts = {document: everywhere[document] for document in everywhere.keys() & sizes.keys()}
    if not counts and term.beginning:
        return _look_up(db, Term(f'"{term.beginning}"*', term.weight), sizes)
    return _Found(term.weight * _rarity(len(counts) or 1, len(sizes)), passages, counts)


def _best_passage(document: int, found: list[_Found]) -> tuple[float, dict[int, float]]:
    """A term in the title counts in every passage."""
    head, titled = passage_id(document), 0.0
    own: dict[int, float] = defaultdict(float)
    near: dict[int, float] = defaultdict(float)
    for weight, passages, counts in found:
        if count := counts.get(document):
            first = bisect_left(passages, head)
            keys = passages[first : first + count]
            for key in keys:
                own[key] += weight
            if keys[0] == head:
                titled += weight
                continue
            for key in keys:
                near[key] += weight
            for key in {key + step for key in keys for step in (-1, 1)}.difference(keys):
                near[key] += weight * _ADJACENT
    best = max(near[key] * _PART_WEIGHTS[key >> PART_SHIFT & 3] for key in own)
    return best + titled * (1 + _IN_TITLE), own


def match(db: sqlite3.Connection, query: Query, sizes: dict[int, int], limit: int, favoured: Container[int]) -> Matches:
    """The `limit` most promising of the allowed documents, whose numbers of passages are in `sizes`.

    The `favoured` have a start in making that list, but not in their scores.
    """
    found = [_look_up(db, term, sizes) for term in query.terms]
    asked = list(zip(query.terms, found, strict=True))
    essential = [one for term, one in asked if term.admits]
    usual = [term for term, one in asked if len(one.counts) > 0.9 * len(sizes) + 1]
    roots = dict.fromkeys(term.root for term, one in asked if term.root and len(one.passages) < _COMMON)
    found += [_look_up(db, Term(f'"{root}"*', _RELATIVES), sizes) for root in roots]
    # A date is part of what was asked, though no word need match it.
    ideal = sum(one.weight for one in essential) or 1.0
    ideal = max(ideal, _rarity(1, len(sizes))) if query.is_only_a_date else ideal
    fixed, per_passage = _SATURATION * (1 - _LENGTH), _SATURATION * _LENGTH * len(sizes) / sum(sizes.values())
    whole = dict.fromkeys(set[int]().union(*(one.counts for one in essential)), 0.0)
    at_best = whole.copy()
    for weight, _, counts in found:
        gain = weight * (_SATURATION + 1) * _WHOLE
        for document in counts.keys() & whole.keys():
            count = counts[document]
            whole[document] += gain * count / (count + fixed + per_passage * sizes[document])
            at_best[document] += weight
    matches = Matches({}, {}, {word for term in usual for word in term.shown})
    promise = {d: (whole[d] + (1 - _WHOLE) * at_best[d]) * (3 if d in favoured else 1) for d in whole}
    for document in nlargest(limit, promise, key=promise.__getitem__):
        best, own = _best_passage(document, found)
        matches.passages[document] = {key: weight / ideal for key, weight in own.items()}
        matches.scores[document] = (whole[document] + (1 - _WHOLE) * best) / ideal
    return matches
