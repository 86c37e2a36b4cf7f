"""Puts keywords, meaning and dates together into one score for each document."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from lib.memory import Memory
from recall.search import keywords
from recall.search.dates import Period
from recall.search.filters import Filters, where
from recall.search.query import Query
from recall.search.tables import passage_id

if TYPE_CHECKING:
    from recall.search.semantic.nearness import Nearness

_SHORTLIST = 200
_MEANING = 1.3
"""The weight of a cosine beside a keyword score."""
_TOGETHER = 0.2
"""The reward for words and meaning that meet in one passage."""
_WORDS_AS_MEANING = 0.6
_LEAST_NEARNESS = 0.2
"""Below this, a document is no hit by meaning alone."""
_HYBRID_SCALE = 1.5
"""Keeps scores near those of keywords alone, so that one threshold serves for both."""
_ON_THE_SUBJECT = 0.6
"""The share of the best score from which a newer episode may overtake it."""
_DAY = 86400
_DAYS_BEFORE, _DAYS_AFTER = 1, 7
"""How far a period reaches: things are often written down some days after they happened."""


class Ranking(NamedTuple):
    scores: dict[int, float]
    """By document."""
    passages: dict[int, dict[int, float]]
    """By document, the passages that matched and how well."""


@lru_cache(maxsize=4)
def _remembered(*_key: object) -> dict[int, int]:
    return {}


def _sizes(memory: Memory, filters: Filters) -> dict[int, int]:
    """The allowed documents' numbers of passages. A server lists them again only when the index has changed."""
    condition, values = where(memory, filters)
    stamp = memory.db.execute("SELECT max(value) FROM search_stamp").fetchone()[0]
    if not (sizes := _remembered(stamp, condition, *values)):
        query = f"SELECT json_group_array(id), json_group_array(size) FROM search_documents WHERE size AND {condition}"
        sizes |= dict(zip(*map(msgspec.json.decode, memory.db.execute(query, values).fetchone()), strict=True))
    return sizes


def rank(memory: Memory, query: Query, filters: Filters, top: int) -> Ranking:
    sizes = _sizes(memory, filters)
    if not sizes:
        return Ranking({}, {})
    timely = {document: fit for document, fit in _timeliness(memory, query.periods).items() if document in sizes}
    matches = keywords.match(memory.db, query, sizes, _SHORTLIST + 3 * top, favoured=timely)
    ranking = Ranking(matches.scores, matches.passages)
    if memory.config.semantic and not query.is_only_a_date:
        from recall.search.semantic import vectors

        if near := vectors.compare(memory, _wordings(query.text, matches.everywhere), sizes):
            ranking = _with_meaning(matches, near, _SHORTLIST + top)
    if query.wants_latest:
        ranking = _with_recency(memory, ranking)
    return _with_dates(ranking, timely, query.is_only_a_date)


def _with_recency(memory: Memory, ranking: Ranking) -> Ranking:
    """Of the episodes that are about the subject, the newest says how it stands."""
    least = _ON_THE_SUBJECT * max(ranking.scores.values(), default=0)
    close = msgspec.json.encode([document for document, score in ranking.scores.items() if score >= least]).decode()
    query = """SELECT id FROM search_documents WHERE area = 'episode' AND id IN (SELECT value FROM json_each(?))
               ORDER BY end DESC"""
    for place, (document,) in enumerate(memory.db.execute(query, (close,)).fetchall()):
        ranking.scores[document] *= 1 + 0.6 * 0.3**place
    return ranking


def _wordings(text: str, everywhere: set[str]) -> list[str]:
    """A name pulls a vector toward everything that mentions it, so one that is everywhere is left out of a second."""
    bare = re.sub(r"(\w+)(?:['’]s)?", lambda word: "" if word[1].casefold() in everywhere else word[0], text)
    return [text, bare] if bare != text and re.search(r"\w", bare) else [text]


def _with_meaning(matches: keywords.Matches, near: "Nearness", limit: int) -> Ranking:
    """Keywords count for less when even their best match is partial, as for a question in another language."""
    trust = min(max(matches.scores.values(), default=0), 1) ** 0.75
    ranking = Ranking({}, {})
    for document in {*matches.scores, *near.documents(limit, _LEAST_NEARNESS)}:
        worded, meant = matches.passages.get(document, {}), near.passages(document)
        both = {key: value + _TOGETHER * worded.get(key, 0) for key, value in meant.items()}
        score = matches.scores.get(document, 0)
        # A passage with no vector, such as a command or a new episode, is taken to mean what its words say.
        lacking = worded.keys() - meant.keys() - ({passage_id(document)} if meant else set())
        unembedded = [_WORDS_AS_MEANING * min(worded[key], 1) for key in lacking]
        meaning = max([0.0, *both.values(), *unembedded])
        ranking.scores[document] = (trust * score + _MEANING * meaning) / _HYBRID_SCALE
        shown = {key: value + max(meant.get(key, 0), 0) for key, value in worded.items()}
        ranking.passages[document] = shown or {max(meant, key=meant.__getitem__): 1.0}
    return ranking


def _timeliness(memory: Memory, periods: list[Period]) -> dict[int, float]:
    """1 for a document inside a period, fading to 0 outside it."""
    fits: dict[int, float] = {}
    if periods:
        query = "SELECT id, start, end, spans FROM search_documents WHERE area = 'episode' AND end >= ? AND start < ?"
        reach = min(periods).start - _DAYS_BEFORE * _DAY, max(end for _, end in periods) + _DAYS_AFTER * _DAY
        for document, start, end, spans in memory.db.execute(query, reach):
            worked = msgspec.json.decode(spans) if spans else [(start, end)]
            if (fit := max(_fit(first, last, period) for first, last in worked for period in periods)) > 0:
                fits[document] = fit
    return fits


def _fit(start: float, end: float, period: Period) -> float:
    if end >= period.start and start < period.end:
        return 1
    return 0.9 * (1 - max((period.start - end) / _DAYS_BEFORE, (start - period.end) / _DAYS_AFTER) / _DAY)


def _with_dates(ranking: Ranking, timely: dict[int, float], is_only_a_date: bool) -> Ranking:
    """A date lifts what matches, and brings in the rest of its period below a full match from another time."""
    scores = dict(ranking.scores)
    best = max(scores.values(), default=0)
    for document, fit in timely.items():
        if is_only_a_date:
            scores[document] = scores.get(document, 0) + (fit == 1)
        elif document in scores or fit == 1:
            scores[document] = scores.get(document, 0) * (1 + fit / 2) + fit * (best or 0.4) / 2
    return Ranking({document: score for document, score in scores.items() if score > 0}, ranking.passages)
