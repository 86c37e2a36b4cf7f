"""Decides whether even the best result is a weak match."""

from recall.search.query import Query
from recall.search.ranking import Ranking


def missing(query: Query, ranked: Ranking, best: list[int]) -> list[str] | None:
    return None
