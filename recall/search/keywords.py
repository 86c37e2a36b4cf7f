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

from recall.search import weights
from recall.search.filters import Allowed
from recall.search.query import Query
from recall.search.tables import DOCUMENT_SHIFT, WITHIN_DOCUMENT, part_of, passage_id, turn_of
from recall.search.terms import Term


class Matches(NamedTuple):
    scores: dict[int, float]
    """By document: about 1 where one passage holds the whole query."""
    passages: dict[int, dict[int, float]]
    """By document, what each passage itself holds of the query."""
    everywhere: set[str]
    """The query's words that nearly every document holds, such as the user's own name."""
    evidence: "Evidence"


class _Found(NamedTuple):
    """Where one term occurs."""

    weight: float
    passages: list[int]
    """In order, and those of documents that are not allowed too."""
    documents: set[int]
    stands_for: str = ""

    def between(self, first: int, last: int) -> list[int]:
        start = bisect_left(self.passages, first)
        return self.passages[start : bisect_left(self.passages, last + 1, start)]

    def within(self, document: int) -> list[int]:
        return self.between(document << DOCUMENT_SHIFT, document << DOCUMENT_SHIFT | WITHIN_DOCUMENT)

    def in_titles(self) -> set[int]:
        return {key >> DOCUMENT_SHIFT for key in self.passages if not key & WITHIN_DOCUMENT}


class Evidence(NamedTuple):
    """What the keyword scores were made from."""

    terms: dict[Term, _Found]
    related: list[_Found]
    """Synonyms, and words with the same root."""
    ideal: float
    """The weight of the whole query."""
    shares: dict[int, tuple[float, float]]
    """By document, the parts of its score that come from BM25 and from its best passage."""

    def coverage(self, first: int, last: int) -> float:
        """Returns the share of the query that the passages from `first` to `last` hold between them."""
        held = (one for term, one in self.terms.items() if term.selects and one.between(first, last))
        return sum(one.weight for one in held) / self.ideal


def match(db: sqlite3.Connection, query: Query, allowed: Allowed, limit: int, favoured: list[set[int]]) -> Matches:
    """Scores the `limit` most promising documents. Those in a `favoured` group make that list more easily."""
    found = [_look_up(db, term, allowed) for term in query.terms]
    asked = list(zip(query.terms, found, strict=True))
    essential = [one for term, one in asked if term.selects]
    usual = [term for term, one in asked if len(one.documents) > weights.UBIQUITOUS_SHARE * len(allowed.sizes) + 1]
    roots = dict.fromkeys(term.root for term, one in asked if term.root and len(one.passages) < weights.COMMON_PASSAGES)
    found += [_look_up_synonyms(db, term, allowed) for term in query.synonyms]
    found += [_look_up(db, Term(f'"{root}"*', weights.SAME_ROOT), allowed) for root in roots]
    ideal = sum(one.weight for one in essential) or 1.0
    if query.is_only_a_date:  # the date is part of what was asked, though no word need match it
        ideal = max(ideal, _rarity(1, len(allowed.sizes)))
    matching, room = set[int]().union(*(one.documents for one in essential)), max(weights.POOL, limit)
    pool = _pool(matching, found, allowed, room)
    for group in favoured:
        pool = pool | _pool(matching := matching & group, found, allowed, room)
    whole, estimate = _bm25(pool, found, allowed)
    for group in favoured:
        estimate |= {document: weights.FAVOURED * estimate[document] for document in pool & group}
    everywhere = {word for term in usual for word in term.shown}
    matches = Matches({}, {}, everywhere, Evidence(dict(asked), found[len(asked) :], ideal, {}))
    for document in nlargest(limit, estimate, key=estimate.__getitem__):
        best, own = _best_passage(document, found)
        matches.passages[document] = {key: weight / ideal for key, weight in own.items()}
        shares = weights.WHOLE_DOCUMENT * whole[document] / ideal, (1 - weights.WHOLE_DOCUMENT) * best / ideal
        matches.evidence.shares[document], matches.scores[document] = shares, sum(shares)
    return matches


def verbatim(db: sqlite3.Connection, query: Query, allowed: Allowed) -> dict[int, float]:
    """Returns the passages that hold a pasted line word for word, each with that line's share of the query."""
    shares: dict[int, float] = defaultdict(float)
    for phrase, share in query.pasted.items():
        found = _look_up(db, Term(phrase), allowed)
        for key in found.passages:
            if key >> DOCUMENT_SHIFT in found.documents:
                shares[key] = min(1, shares[key] + share)
    return shares


def _look_up_synonyms(db: sqlite3.Connection, term: Term, allowed: Allowed) -> _Found:
    found, typed = _look_up(db, term, allowed), _look_up(db, Term(term.stands_for, term.weight), allowed)
    return found._replace(weight=min(found.weight, typed.weight), stands_for=term.stands_for)


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _look_up(db: sqlite3.Connection, term: Term, allowed: Allowed) -> _Found:
    query = "SELECT json_group_array(rowid) FROM search_words WHERE search_words MATCH ?"
    passages = sorted(msgspec.json.decode(db.execute(query, (term.match,)).fetchone()[0]))
    documents = allowed.sizes.keys() & [key >> DOCUMENT_SHIFT for key in passages]
    if not documents and term.beginning:
        return _look_up(db, Term(f'"{term.beginning}"*', term.weight), allowed)
    rarity = _rarity(len(documents) or 1, len(allowed.sizes))
    if weights.PASSAGE_RARITY:
        total = allowed.mean_size * len(allowed.sizes)
        rarity += weights.PASSAGE_RARITY * (_rarity(min(len(passages) or 1, total), total) - rarity)
    return _Found(term.weight * rarity, passages, documents)


def _pool(candidates: set[int], found: list[_Found], allowed: Allowed, room: int) -> set[int]:
    """Chooses at most `room` candidates: by the heaviest terms, then by those terms in the title, then newest."""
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
    estimate = whole.copy()
    k1, b = weights.BM25_K1, weights.BM25_B
    for one in found:
        for document in one.documents & pool:
            count, length = len(one.within(document)), allowed.sizes[document] / allowed.mean_size
            gain = one.weight * count * (k1 + 1) / (count + k1 * (1 - b + b * length))
            whole[document] += gain
            estimate[document] += weights.WHOLE_DOCUMENT * gain + (1 - weights.WHOLE_DOCUMENT) * one.weight
    return whole, estimate


def _best_passage(document: int, found: list[_Found]) -> tuple[float, dict[int, float]]:
    """Returns the best passage's score, and each passage's own. A term in the title counts in every passage."""
    titled = 0.0
    own: dict[int, float] = defaultdict(float)
    near: dict[int, float] = defaultdict(float)
    in_turn: dict[int | None, float] = defaultdict(float)
    for one in found:
        keys = one.within(document) if document in one.documents else []
        for key in keys:
            own[key] += one.weight
        if keys and keys[0] == passage_id(document):
            titled += one.weight
            continue
        turns = set(map(turn_of, keys)) - {None}
        for turn in turns:
            in_turn[turn] += one.weight * weights.SAME_TURN
        for key in keys:
            near[key] += one.weight * (1 - weights.SAME_TURN * (turn_of(key) is not None))
        for key in {key + step for key in keys for step in (-1, 1)}.difference(keys):
            near[key] += one.weight * weights.ADJACENT_PASSAGE
    best = max((near[key] + in_turn[turn_of(key)]) * weights.PARTS[part_of(key)] for key in own)
    return best + titled * (1 + weights.IN_TITLE), own
