"""Keyword scores: a document's best passage, and BM25 over the whole of it.

FTS5 says only where each term occurs. Its own bm25() counts what the filters left out, and gives nothing for a word
that is in half of the rows, as most are while a memory is young.

Each step costs more for a document than the last, so each gets fewer: sets choose a pool among all that match, BM25
chooses a shortlist from the pool, and only the shortlist's passages are weighed.
"""

import math
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from heapq import nlargest
from itertools import chain
from typing import NamedTuple

import msgspec

from recall.search.filters import Allowed
from recall.search.query import Query
from recall.search.tables import DOCUMENT_SHIFT, WITHIN_DOCUMENT, Part, part_of, passage_id
from recall.search.terms import Term

_WHOLE = 0.4
"""The share of the whole document's score; the rest is its best passage's."""
_SATURATION, _LENGTH = 1.2, 0.5  # BM25's k1 and b
_IN_TITLE = 0.1
_PART_WEIGHTS = {Part.HEAD: 1.0, Part.BODY: 1.0, Part.READING: 0.9, Part.SAID: 0.85, Part.RAN: 0.8}
"""What a report says counts for more than what was said in passing."""
_ADJACENT = 0.3
"""What a term counts for in the passages next to it, since a cut may fall within a thought."""
_RELATIVES, _COMMON = 0.25, 1000
"""What a word's relatives count for. Those of a word in this many passages are slow to find, and not needed."""
_POOL = 1000


class Matches(NamedTuple):
    scores: dict[int, float]
    """By document: about 1 where one passage holds the whole query."""
    passages: dict[int, dict[int, float]]
    """By document, what each passage itself holds of the query."""
    everywhere: set[str]
    """The query's words that nearly every document holds, such as the user's own name."""


class _Found(NamedTuple):
    """Where one term occurs."""

    weight: float
    passages: list[int]
    """In order, and those of documents that are not allowed too."""
    documents: set[int]

    def within(self, document: int) -> list[int]:
        first = bisect_left(self.passages, document << DOCUMENT_SHIFT)
        return self.passages[first : bisect_left(self.passages, (document + 1) << DOCUMENT_SHIFT, first)]

    def in_titles(self) -> set[int]:
        return {key >> DOCUMENT_SHIFT for key in self.passages if not key & WITHIN_DOCUMENT}


def match(db: sqlite3.Connection, query: Query, allowed: Allowed, limit: int, favoured: list[set[int]]) -> Matches:
    """The `limit` most promising documents. Each `favoured` group has a start in making that list, but not in score."""
    found = [_look_up(db, term, allowed) for term in query.terms]
    asked = list(zip(query.terms, found, strict=True))
    essential = [one for term, one in asked if term.admits]
    usual = [term for term, one in asked if len(one.documents) > 0.9 * len(allowed.sizes) + 1]
    roots = dict.fromkeys(term.root for term, one in asked if term.root and len(one.passages) < _COMMON)
    found += [_look_up(db, Term(f'"{root}"*', _RELATIVES), allowed) for root in roots]
    ideal = sum(one.weight for one in essential) or 1.0
    if query.is_only_a_date:  # the date is part of what was asked, though no word need match it
        ideal = max(ideal, _rarity(1, len(allowed.sizes)))
    matching, room = set[int]().union(*(one.documents for one in essential)), max(_POOL, limit)
    pool = _pool(matching, found, allowed, room)
    for group in favoured:
        pool = pool | _pool(matching := matching & group, found, allowed, room)
    whole, promise = _bm25(pool, found, allowed)
    for group in favoured:
        promise |= {document: 2 * promise[document] for document in pool & group}
    matches = Matches({}, {}, {word for term in usual for word in term.shown})
    for document in nlargest(limit, promise, key=promise.__getitem__):
        best, own = _best_passage(document, found)
        matches.passages[document] = {key: weight / ideal for key, weight in own.items()}
        matches.scores[document] = (_WHOLE * whole[document] + (1 - _WHOLE) * best) / ideal
    return matches


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _look_up(db: sqlite3.Connection, term: Term, allowed: Allowed) -> _Found:
    query = "SELECT json_group_array(rowid) FROM search_words WHERE search_words MATCH ?"
    passages = sorted(msgspec.json.decode(db.execute(query, (term.match,)).fetchone()[0]))
    documents = allowed.sizes.keys() & [key >> DOCUMENT_SHIFT for key in passages]
    if not documents and term.beginning:
        return _look_up(db, Term(f'"{term.beginning}"*', term.weight), allowed)
    return _Found(term.weight * _rarity(len(documents) or 1, len(allowed.sizes)), passages, documents)


def _pool(candidates: set[int], found: list[_Found], allowed: Allowed, room: int) -> set[int]:
    """At most `room` of them: those with the weightiest terms, then those with them in the title, then the newest."""
    if len(candidates) <= room:
        return candidates
    found, taken = sorted(found, key=lambda one: -one.weight), set[int]()
    for preferred in chain((one.documents for one in found), (one.in_titles() for one in found)):
        if len(holders := candidates & preferred) > room - len(taken):
            candidates = holders
        else:
            taken |= holders
            candidates = candidates - holders
    return taken | allowed.newest(candidates, room - len(taken))


def _bm25(pool: set[int], found: list[_Found], allowed: Allowed) -> tuple[dict[int, float], dict[int, float]]:
    """Each document's BM25, and the score that it would have if all of its terms met in one passage."""
    whole = dict.fromkeys(pool, 0.0)
    promise = whole.copy()
    for one in found:
        for document in one.documents & pool:
            count, length = len(one.within(document)), allowed.sizes[document] / allowed.mean_size
            gain = one.weight * count * (_SATURATION + 1) / (count + _SATURATION * (1 - _LENGTH + _LENGTH * length))
            whole[document] += gain
            promise[document] += _WHOLE * gain + (1 - _WHOLE) * one.weight
    return whole, promise


def _best_passage(document: int, found: list[_Found]) -> tuple[float, dict[int, float]]:
    """Its score, and what each passage itself holds. A term in the title counts in every passage."""
    titled = 0.0
    own: dict[int, float] = defaultdict(float)
    near: dict[int, float] = defaultdict(float)
    for one in found:
        keys = one.within(document) if document in one.documents else []
        for key in keys:
            own[key] += one.weight
        if passage_id(document) in keys:
            titled += one.weight
            continue
        for key in keys:
            near[key] += one.weight
        for key in {key + step for key in keys for step in (-1, 1)}.difference(keys):
            near[key] += one.weight * _ADJACENT
    best = max(near[key] * _PART_WEIGHTS[part_of(key)] for key in own)
    return best + titled * (1 + _IN_TITLE), own
