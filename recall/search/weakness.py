"""Decides whether even the best results are a weak match.

A score cannot tell: common words add up to a high one. What tells is that no exchange holds the query's rare words.
"""

from recall.search import tables, weights
from recall.search.query import Query
from recall.search.ranking import Ranking
from recall.search.tables import Part

_MOST_NAMED = 5
_SPOKEN = (Part.SAID, Part.RAN)


def missing(query: Query, ranked: Ranking, best: list[int]) -> list[str] | None:
    """Returns the rare words that the best documents lack, or None if one of those documents fits the query."""
    if query.is_only_a_date or query.pages or not best:
        return None
    best = best[: weights.WEAK_JUDGED]
    if any(ranked.nearness.get(document, 0) >= weights.NEAR_ENOUGH for document in best):
        return None
    evidence = ranked.evidence
    share, lacking = max(
        (evidence.coverage(ranges) for document in best for ranges in _exchanges(document, ranked)),
        key=lambda coverage: coverage[0],
    )
    is_unheard_of = any(not evidence.terms[term].documents for term in lacking)
    if share >= (weights.ENOUGH_WITH_UNKNOWN_WORD if is_unheard_of else weights.ENOUGH):
        return None
    absent = [term for term in lacking if evidence.terms[term].documents.isdisjoint(best)]
    return _as_typed([term.shown[0] for term in absent], query.text)[:_MOST_NAMED]


def _exchanges(document: int, ranked: Ranking) -> list[list[tuple[int, int]]]:
    """Returns the ranges of passages that are read together: all the written text, or the title with one turn."""
    head = tables.passage_id(document)
    matched = ranked.passages.get(document, {})
    best = sorted(matched, key=lambda key: -matched[key])[: weights.WEAK_PASSAGES]
    turns = {turn for key in best if (turn := tables.turn_of(key)) is not None}
    spoken = [[(head, head), *(tables.turn_bounds(document, part, turn) for part in _SPOKEN)] for turn in sorted(turns)]
    return [[(head, tables.passage_id(document, Part.SAID) - 1)], *spoken]


def _as_typed(pieces: list[str], text: str) -> list[str]:
    """Returns the stretches of the text that these words cover, so that overlapping CJK pairs read as one word."""
    folded = text.lower()
    covered = {at + step for piece in pieces if (at := folded.find(piece)) >= 0 for step in range(len(piece))}
    return "".join(character if at in covered else " " for at, character in enumerate(folded)).split()
