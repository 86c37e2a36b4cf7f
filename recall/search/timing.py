"""How the times that a query speaks of change its scores: the periods that it names, or the present."""

import sqlite3
from collections.abc import Iterable

import msgspec

from lib.database import as_json
from lib.dates.buckets import Period
from recall.search import weights

_EPISODES = "kind NOT IN ('wiki', 'knowledge')"


def during(db: sqlite3.Connection, periods: Iterable[Period]) -> set[int]:
    """Returns the episodes that overlap any of the periods."""
    query = f"SELECT json_group_array(id) FROM search_documents WHERE end >= ? AND start < ? AND {_EPISODES}"
    return set[int]().union(*(msgspec.json.decode(db.execute(query, period).fetchone()[0]) for period in periods))


def around(db: sqlite3.Connection, periods: list[Period]) -> set[int]:
    """Returns the episodes in or near any of the periods."""
    before, after = weights.SECONDS_BEFORE_PERIOD, weights.SECONDS_AFTER_PERIOD
    return during(db, (Period(start - before, end + after) for start, end in periods))


def fits(db: sqlite3.Connection, documents: Iterable[int], periods: list[Period]) -> dict[int, float]:
    """Rates each episode: 1 if it was worked on inside a period, fading to 0 outside it."""
    query = "SELECT id, start, end, spans FROM search_documents WHERE id IN (SELECT value FROM json_each(?))"
    found = {}
    for document, start, end, spans in db.execute(query, (as_json(documents),)):
        worked = msgspec.json.decode(spans) if spans else [(start, end)]
        found[document] = max(_fit(first, last, period) for first, last in worked for period in periods)
    return found


def _fit(start: float, end: float, period: Period) -> float:
    if end >= period.start and start < period.end:
        return 1
    early = (period.start - end) / weights.SECONDS_BEFORE_PERIOD
    late = (start - period.end) / weights.SECONDS_AFTER_PERIOD
    return max(0, weights.NEAR_PERIOD * (1 - max(early, late)))


def lift_timely(scores: dict[int, float], timely: dict[int, float], is_only_a_date: bool) -> None:
    """Raises the matches in the period, and adds its other episodes below a full match from another time."""
    best = max(scores.values(), default=0) or weights.BEST_WITHOUT_MATCH
    for document, fit in timely.items():
        if is_only_a_date:
            scores[document] = scores.get(document, 0) + (fit == 1)
        elif document in scores or fit == 1:
            scores[document] = scores.get(document, 0) * (1 + fit * weights.IN_PERIOD) + fit * best * weights.IN_PERIOD


def lift_latest(db: sqlite3.Connection, scores: dict[int, float]) -> None:
    """Raises the newest of the episodes that are about the subject, since it says how things stand."""
    least = weights.ON_THE_SUBJECT * max(scores.values(), default=0)
    close = as_json(document for document, score in scores.items() if score >= least)
    query = f"""SELECT id FROM search_documents WHERE id IN (SELECT value FROM json_each(?)) AND {_EPISODES}
                ORDER BY end DESC"""
    for place, (document,) in enumerate(db.execute(query, (close,)).fetchall()):
        scores[document] *= 1 + weights.LATEST * weights.LATEST_DECAY**place
