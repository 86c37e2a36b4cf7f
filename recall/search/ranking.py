"""Puts keywords, meaning, times and kinds together into one score for each document."""

import re
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from lib.database import as_json
from lib.memory import Memory
from recall.search import keywords, timing, weights
from recall.search.filters import Filters, allowed
from recall.search.query import Query
from recall.search.tables import passage_id

if TYPE_CHECKING:
    from recall.search.semantic.nearness import Nearness


class Ranking(NamedTuple):
    scores: dict[int, float]
    """By document."""
    passages: dict[int, dict[int, float]]
    """By document, the passages that matched and how well."""


def rank(memory: Memory, query: Query, filters: Filters, top: int) -> Ranking:
    """Scores the documents that pass the filters: by keywords, then meaning, period, kind, recency and name."""
    db, documents, limit = memory.db, allowed(memory, filters), weights.SHORTLIST + 3 * top
    if not documents.sizes:
        return Ranking({}, {})
    around, inside = timing.around(db, query.periods), timing.during(db, query.periods)
    of_kind = _of_kinds(memory, query.kinds)
    matches = keywords.match(db, query, documents, limit, favoured=list(filter(None, (around, inside, of_kind))))
    scores, passages = matches.scores, matches.passages
    if memory.config.semantic and not query.is_only_a_date:
        from recall.search.semantic import vectors

        if near := vectors.compare(memory, _wordings(query.text, matches.everywhere), documents.sizes):
            scores, passages = _with_meaning(matches, near, weights.SHORTLIST + top)
    if query.periods:
        weighed = {
            *scores.keys() & around,
            *documents.newest(inside, limit),
            *documents.newest(inside & of_kind, limit),
        }
        timing.lift_timely(scores, timing.fits(db, weighed, query.periods), query.is_only_a_date)
    for document in scores.keys() & of_kind:
        scores[document] *= weights.NAMED_KIND
    if query.wants_latest:
        timing.lift_latest(db, scores)
    best = max([1.0, *scores.values()])
    for page in documents.sizes.keys() & query.pages:
        scores[page] = best + weights.NAMED_PAGE * scores.get(page, 1)
    return Ranking({document: score for document, score in scores.items() if score > 0}, passages)


def _of_kinds(memory: Memory, kinds: list[str]) -> set[int]:
    query = "SELECT json_group_array(id) FROM search_documents WHERE kind IN (SELECT value FROM json_each(?))"
    return set(msgspec.json.decode(memory.db.execute(query, (as_json(kinds),)).fetchone()[0])) if kinds else set()


def _wordings(text: str, everywhere: set[str]) -> list[str]:
    """Returns the texts to embed: the query, and the query without the words that nearly every document holds.

    Such a word, as the user's own name, pulls a vector toward everything.
    """
    bare = re.sub(r"(\w+)(?:['’]s)?", lambda word: "" if word[1].casefold() in everywhere else word[0], text)
    return [text, bare] if bare != text and re.search(r"\w", bare) else [text]


def _with_meaning(matches: keywords.Matches, near: "Nearness", limit: int) -> Ranking:
    """Combines keyword scores with cosines.

    Keywords count for less when even their best match is partial, as for a question in another language.
    """
    trust = min(max(matches.scores.values(), default=0), 1) ** weights.KEYWORD_TRUST_POWER
    ranking = Ranking({}, {})
    for document in {*matches.scores, *near.documents(limit, weights.LEAST_NEARNESS)}:
        worded, meant = matches.passages.get(document, {}), near.passages(document)
        both = {key: value + weights.WORDS_WITH_MEANING * worded.get(key, 0) for key, value in meant.items()}
        score = matches.scores.get(document, 0)
        # A passage with no vector, such as a command or a new episode, is taken to mean what its words say.
        lacking = worded.keys() - meant.keys() - ({passage_id(document)} if meant else set())
        unembedded = [weights.WORDS_AS_MEANING * min(worded[key], 1) for key in lacking]
        meaning = max([0.0, *both.values(), *unembedded])
        ranking.scores[document] = (trust * score + weights.MEANING * meaning) / weights.HYBRID_SCALE
        shown = {key: value + max(meant.get(key, 0), 0) for key, value in worded.items()}
        ranking.passages[document] = shown or {max(meant, key=meant.__getitem__): 1.0}
    return ranking
