"""Keyword scores: a document's best passage, and BM25 over its best exchange and over the whole of it.

FTS5 says only where each term occurs. Its own bm25() counts what the filters left out, and gives nothing for a word
that is in half of the rows, as most are while a memory is young.

Each step costs more for a document than the last, so each gets fewer: sets choose a pool among all that match, BM25
chooses a shortlist from the pool, and only the shortlist's passages are weighed.
"""

import math
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from itertools import chain
from typing import NamedTuple

import msgspec

from lib.database import as_json
from recall.search import weights
from recall.search.allowed import Allowed
from recall.search.query import Query
from recall.search.tables import DOCUMENT_SHIFT, PART_SHIFT, WITHIN_DOCUMENT, Part, exchanges, passage_id
from recall.search.terms import Term, is_incidental

_Held = list[tuple[float, list[int]]]
"""For each term that a document holds, its weight and its passages there."""
_decode_sizes = msgspec.json.Decoder(dict[int, int]).decode
_PARTS = [weights.PARTS[part] for part in Part]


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

    def between(self, first: int, last: int) -> list[int]:
        start = bisect_left(self.passages, first)
        return self.passages[start : bisect_left(self.passages, last + 1, start)]

    def is_in(self, ranges: list[tuple[int, int]]) -> bool:
        return any(self.between(first, last) for first, last in ranges)

    def within(self, document: int) -> list[int]:
        return self.between(document << DOCUMENT_SHIFT, document << DOCUMENT_SHIFT | WITHIN_DOCUMENT)

    def in_titles(self) -> set[int]:
        return {key >> DOCUMENT_SHIFT for key in self.passages if not key & WITHIN_DOCUMENT}


class Evidence(NamedTuple):
    """What the keyword scores were made from."""

    terms: dict[Term, _Found]
    synonyms: dict[str, _Found]
    """By the word that was typed."""
    ideal: float
    """The weight of the whole query."""
    shares: dict[int, tuple[float, ...]]
    """By document, the parts of its score that come from its whole text, best exchange and best passage."""

    def coverage(self, ranges: list[tuple[int, int]]) -> tuple[float, list[Term]]:
        """Returns the share of the query's subject that these ranges of passages hold, and the terms that they lack.

        A synonym will do, and an incidental word is not missed.
        """
        asked = {term: one for term, one in self.terms.items() if term.selects and term.is_subject and term.shown}
        held = {term for term, one in asked.items() if one.is_in(ranges) or self._has_synonym(term, ranges)}
        characters = {character for term in held for character in term.shown[0] if not character.isascii()}
        lacking = [term for term in asked if term not in held and not is_incidental(term.shown[0], characters)]
        have, lack = (sum(asked[term].weight for term in terms) for terms in (held, lacking))
        return have / (have + lack or 1), lacking

    def _has_synonym(self, term: Term, ranges: list[tuple[int, int]]) -> bool:
        return term.shown[0] in self.synonyms and self.synonyms[term.shown[0]].is_in(ranges)


def match(db: sqlite3.Connection, query: Query, allowed: Allowed, limit: int, favoured: list[set[int]]) -> Matches:
    """Scores the `limit` most promising documents. Those in a `favoured` group make that list more easily.

    Automated sessions get only the places that are left, since one program can leave thousands that are alike.
    """
    found = [_look_up(db, term, allowed) for term in query.terms]
    asked = list(zip(query.terms, found, strict=True))
    essential = [one for term, one in asked if term.selects]
    usual = [term for term, one in asked if len(one.documents) > weights.UBIQUITOUS_SHARE * allowed.count + 1]
    roots = dict.fromkeys(term.root for term, one in asked if term.root and len(one.passages) < weights.COMMON_PASSAGES)
    similar = {term: _look_up_synonyms(db, term, allowed) for term in query.synonyms}
    found += similar.values()
    found += [_look_up(db, Term(f'"{root}"*', weights.SAME_ROOT), allowed) for root in roots]
    ideal = sum(one.weight for one in essential) or 1.0
    if query.is_only_a_date:  # the date is part of what was asked, though no word need match it
        ideal = max(ideal, _term_rarity(0, 0, allowed))
    matching, room = set[int]().union(*(one.documents for one in essential)), max(weights.POOL, limit)
    pool = _pool(matching, found, allowed, room)
    for group in favoured:
        pool = pool | _pool(matching := matching & group, found, allowed, room)
    whole, estimate = _bm25(pool, found, allowed)
    for group in favoured:
        estimate |= {document: weights.FAVOURED * estimate[document] for document in pool & group}
    everywhere = {word for term in usual for word in term.shown}
    synonyms = {word: one for term, one in reversed(similar.items()) for word in term.shown}
    matches = Matches({}, {}, everywhere, Evidence(dict(asked), synonyms, ideal, {}))
    last = automated(db, pool)
    shortlist = nlargest(limit, estimate, key=lambda document: (document not in last, estimate[document]))
    sizes, budget = _exchange_sizes(db, shortlist), weights.MOST_OCCURRENCES
    for place, document in enumerate(shortlist):
        if budget < 0 and place >= limit - weights.SHORTLIST + weights.SHORTEST_LIST:
            break
        held = [(one.weight, one.within(document)) for one in found if document in one.documents]
        budget -= sum(len(keys) for _, keys in held)
        best, own = _best_passage(document, held)
        matches.passages[document] = {key: weight / ideal for key, weight in own.items()}
        lengths = _decode_sizes(sizes.get(document, b"{}"))
        discount = max(1, sum(lengths.values()) / weights.LONG_DOCUMENT) ** -weights.LENGTH_POWER
        shares = (
            weights.WHOLE_DOCUMENT * whole[document] / ideal,
            weights.BEST_EXCHANGE * _best_exchange(held, lengths) * discount / ideal,
            weights.BEST_PASSAGE * best * discount / ideal,
        )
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


def automated(db: sqlite3.Connection, documents: Iterable[int]) -> set[int]:
    """Returns those of the documents that are sessions which a program ran, with no person there."""
    query = "SELECT id FROM search_documents WHERE id IN (SELECT value FROM json_each(?)) AND automated"
    return {document for (document,) in db.execute(query, (as_json(documents),))}


def _look_up_synonyms(db: sqlite3.Connection, term: Term, allowed: Allowed) -> _Found:
    found, typed = _look_up(db, term, allowed), _look_up(db, Term(term.stands_for, term.weight), allowed)
    return found._replace(weight=min(found.weight, typed.weight))


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _term_rarity(documents: int, passages: int, allowed: Allowed) -> float:
    """Mixes a term's rarity among the allowed documents with its rarity among their passages."""
    total = round(allowed.mean_size * allowed.count)
    in_documents, in_passages = _rarity(documents or 1, allowed.count), _rarity(passages or 1, total)
    return in_documents + weights.PASSAGE_RARITY * (in_passages - in_documents)


def _look_up(db: sqlite3.Connection, term: Term, allowed: Allowed) -> _Found:
    query = "SELECT json_group_array(rowid) FROM search_words WHERE search_words MATCH ?"
    passages = sorted(msgspec.json.decode(db.execute(query, (term.match,)).fetchone()[0]))
    owners = [key >> DOCUMENT_SHIFT for key in passages]
    holders = set(owners)
    documents = allowed.among(holders)
    if not documents and term.beginning:
        return _look_up(db, Term(f'"{term.beginning}"*', term.weight), allowed)
    count = len(owners) if len(documents) == len(holders) else sum(map(documents.__contains__, owners))
    return _Found(term.weight * _term_rarity(len(documents), count, allowed), passages, documents)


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
    sizes = allowed.sizes(pool)
    whole = dict.fromkeys(pool, 0.0)
    estimate = whole.copy()
    k1, b = weights.BM25_K1, weights.DOCUMENT_B
    for one in found:
        for document in one.documents & pool:
            count, length = len(one.within(document)), sizes.get(document, 1) / allowed.mean_size
            gain = one.weight * count * (k1 + 1) / (count + k1 * (1 - b + b * length))
            whole[document] += gain
            estimate[document] += weights.WHOLE_DOCUMENT * gain + (1 - weights.WHOLE_DOCUMENT) * one.weight
    return whole, estimate


def _exchange_sizes(db: sqlite3.Connection, documents: list[int]) -> dict[int, bytes]:
    query = "SELECT id, sizes FROM search_exchanges WHERE id IN (SELECT value FROM json_each(?))"
    return dict(map(tuple, db.execute(query, (as_json(documents),))))


def _best_exchange(held: _Held, sizes: dict[int, int]) -> float:
    """Returns the BM25 of a document's best exchange. A question's words are often spread over a whole turn."""
    k1, b = weights.BM25_K1, weights.BM25_B
    scores: dict[int, float] = defaultdict(float)
    for weight, keys in held:
        for exchange, count in exchanges(keys).items():
            length = sizes.get(exchange, count) / weights.USUAL_EXCHANGE
            scores[exchange] += weight * count * (k1 + 1) / (count + k1 * (1 - b + b * length))
    return max(scores.values())


def _best_passage(document: int, held: _Held) -> tuple[float, dict[int, float]]:
    """Returns the best passage's score, and each passage's own. A term in the title counts in every passage."""
    head, said = passage_id(document), passage_id(document, Part.SAID)
    own: dict[int, float] = defaultdict(float)
    near: dict[int, float] = defaultdict(float)
    for weight, keys in held:
        for key in keys:
            own[key] += weight
        if keys[0] != head:
            for key in keys:
                near[key] += weight
            written = keys[: bisect_left(keys, said)]
            for key in {key + step for key in written for step in (-1, 1)}.difference(written):
                near[key] += weight * weights.ADJACENT_PASSAGE
    best = max(near[key] * _PARTS[(key & WITHIN_DOCUMENT) >> PART_SHIFT] for key in own)
    return best + own.get(head, 0) * (1 + weights.IN_TITLE), own
