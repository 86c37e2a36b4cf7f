"""How the times that a query speaks of change its scores: the periods that it names, or the present."""

import sqlite3
from collections.abc import Iterable

import msgspec

from lib.dates.buckets import Period
from recall.search.tables import as_json

_DAY = 86400
_BEFORE, _AFTER = _DAY, 7 * _DAY
"""How far a period reaches: things are often written down some days after they happened."""
_ON_THE_SUBJECT = 0.6
"""The share of the best score from which a newer episode may overtake it."""
_EPISODES = "kind NOT IN ('wiki', 'knowledge')"


def during(db: sqlite3.Connection, periods: Iterable[Period]) -> set[int]:
    """The episodes that began before one of them ended, and ended after it began."""
    query = f"SELECT json_group_array(id) FROM search_documents WHERE end >= ? AND start < ? AND {_EPISODES}"
    return set[int]().union(*(msgspec.json.decode(db.execute(query, period).fetchone()[0]) for period in periods))


def around(db: sqlite3.Connection, periods: list[Period]) -> set[int]:
    return during(db, (Period(start - _BEFORE, end + _AFTER) for start, end in periods))


def fits(db: sqlite3.Connection, documents: Iterable[int], periods: list[Period]) -> dict[int, float]:
    """1 for an episode that was worked on inside a period, fading to 0 outside it."""
    query = "SELECT id, start, end, spans FROM search_documents WHERE id IN (SELECT value FROM json_each(?))"
    found = {}
    for document, start, end, spans in db.execute(query, (as_json(documents),)):
        worked = msgspec.json.decode(spans) if spans else [(start, end)]
        found[document] = max(_fit(first, last, period) for first, last in worked for period in periods)
    return found


def _fit(start: float, end: float, period: Period) -> float:
    if end >= period.start and start < period.end:
        return 1
    return max(0, 0.9 * (1 - max((period.start - end) / _BEFORE, (start - period.end) / _AFTER)))


def lift_timely(scores: dict[int, float], timely: dict[int, float], is_only_a_date: bool) -> None:
    """A date lifts what matches, and brings in the rest of its period below a full match from another time."""
    best = max(scores.values(), default=0) or 0.4
    for document, fit in timely.items():
        if is_only_a_date:
            scores[document] = scores.get(document, 0) + (fit == 1)
        elif document in scores or fit == 1:
            scores[document] = scores.get(document, 0) * (1 + fit / 2) + fit * best / 2


def lift_latest(db: sqlite3.Connection, scores: dict[int, float]) -> None:
    """Of the episodes that are about the subject, the newest says how it stands."""
    least = _ON_THE_SUBJECT * max(scores.values(), default=0)
    close = as_json(document for document, score in scores.items() if score >= least)
    query = f"""SELECT id FROM search_documents WHERE id IN (SELECT value FROM json_each(?)) AND {_EPISODES}
                ORDER BY end DESC"""
    for place, (document,) in enumerate(db.execute(query, (close,)).fetchall()):
        scores[document] *= 1 + 0.6 * 0.3**place
