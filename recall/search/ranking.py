"""Puts keywords, meaning, times and kinds together into one score for each document."""

import re
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from lib.database import as_json
from lib.memory import Memory
from recall.search import keywords, superseding, timing, weights
from recall.search.allowed import Allowed
from recall.search.filters import Filters, where
from recall.search.query import Query
from recall.search.tables import DOCUMENT_SHIFT, passage_id

if TYPE_CHECKING:
    from recall.search.semantic.nearness import Nearness


class Ranking(NamedTuple):
    scores: dict[int, float]
    """By document."""
    passages: dict[int, dict[int, float]]
    """By document, the passages that matched and how well."""
    evidence: keywords.Evidence
    stages: dict[str, dict[int, float]]
    """The scores after each stage, by its name."""
    changes: dict[int, superseding.Change]
    """By document, the later one that changed what it says."""
    nearness: dict[int, float]
    """By document, the cosine of its nearest passage. Empty without vectors."""

    def explain(self, document: int, score: float) -> tuple[dict[str, float], dict[str, float]]:
        """Returns the parts of a hit's score, and the query's words that it holds with their shares of the query."""
        parts = dict(
            zip(("whole text", "best exchange", "best passage"), self.evidence.shares.get(document, ()), strict=False)
        )
        before = sum(parts.values())
        for stage, scores in [*self.stages.items(), ("repeats another result", {document: score})]:
            parts[stage], before = scores.get(document, 0) - before, scores.get(document, 0)
        held = {
            " ".join(term.shown) if " " in term.match and "(" not in term.match else term.shown[0]: found.weight
            for term, found in self.evidence.terms.items()
            if term.selects and term.shown and document in found.documents
        }
        shares = {word: weight / self.evidence.ideal for word, weight in held.items()}
        return {stage: part for stage, part in parts.items() if abs(part) > 1e-9}, shares


def rank(memory: Memory, query: Query, filters: Filters, top: int) -> Ranking:
    """Scores the documents that pass the filters, in stages: keywords, exact lines, meaning, time, kind and name."""
    db, documents, limit = memory.db, Allowed(memory.db, *where(memory, filters)), weights.SHORTLIST + 3 * top
    if not documents.count:
        return Ranking({}, {}, keywords.Evidence({}, {}, 1, {}), {}, {}, {})
    around, inside = timing.around(db, query.periods), timing.during(db, query.periods)
    of_kind = _of_kinds(memory, query.kinds)
    exact = keywords.verbatim(db, query, documents)
    favoured = list(filter(None, (around, inside, of_kind, {key >> DOCUMENT_SHIFT for key in exact})))
    matches = keywords.match(db, query, documents, limit, favoured)
    scores, passages = matches.scores, matches.passages
    nearness: dict[int, float] = {}
    if memory.config.semantic and not query.is_only_a_date:
        from recall.search.semantic import vectors

        if near := vectors.compare(memory, _wordings(query.text, matches.everywhere), documents):
            scores, passages = _with_meaning(matches, near, weights.SHORTLIST + top)
            nearness = {document: max(near.passages(document).values(), default=0) for document in scores}
    stages = {"meaning": scores.copy()}
    _lift_exact(scores, passages, exact)
    stages["word for word"] = scores.copy()
    if query.periods:
        weighed = {
            *scores.keys() & around,
            *documents.newest(inside, limit),
            *documents.newest(inside & of_kind, limit),
        }
        timing.lift_timely(scores, timing.fits(db, weighed, query.periods), query.is_only_a_date)
    stages["period"] = scores.copy()
    for document in scores.keys() & of_kind:
        scores[document] *= weights.NAMED_KIND
    stages["kind"] = scores.copy()
    _put_last(scores, keywords.automated(db, scores))
    stages["automated"] = scores.copy()
    if query.wants_latest:
        timing.lift_latest(db, scores)
    stages["latest"] = scores.copy()
    changes = superseding.find(memory, scores, passages, matches.evidence)
    if not query.asks_why and not query.periods:  # a reason is with the first decision
        superseding.lift(scores, changes)
    stages["changes an earlier result"] = scores.copy()
    best = max([1.0, *scores.values()])
    for page in documents.among(set(query.pages)):
        scores[page] = best + weights.NAMED_PAGE * scores.get(page, 1)
    stages["named page"] = scores
    positive = {document: score for document, score in scores.items() if score > 0}
    return Ranking(positive, passages, matches.evidence, stages, changes, nearness)


def _lift_exact(scores: dict[int, float], passages: dict[int, dict[int, float]], exact: dict[int, float]) -> None:
    """Raises the documents that hold pasted lines. One that holds the whole query passes every near match."""
    best, shares = max(scores.values(), default=0), dict[int, float]()
    for key, share in exact.items():
        if (document := key >> DOCUMENT_SHIFT) in scores:
            shares[document] = max(share, shares.get(document, 0))
            passages[document][key] = passages[document].get(key, 0) + share
    for document, share in shares.items():
        scores[document] += share * best


def _put_last(scores: dict[int, float], last: set[int]) -> None:
    """Scales the scores of these documents to below all the others, keeping their own order."""
    best = max((scores[document] for document in last), default=0)
    least = min((score for document, score in scores.items() if score > 0 and document not in last), default=None)
    if best and least:
        for document in last:
            scores[document] *= min(1, weights.AUTOMATED * least / best)


def _of_kinds(memory: Memory, kinds: list[str]) -> set[int]:
    query = "SELECT json_group_array(id) FROM search_documents WHERE kind IN (SELECT value FROM json_each(?))"
    return set(msgspec.json.decode(memory.db.execute(query, (as_json(kinds),)).fetchone()[0])) if kinds else set()


def _wordings(text: str, everywhere: set[str]) -> list[str]:
    """Returns the texts to embed: the query, and the query without the words that nearly every document holds.

    Such a word, as the user's own name, pulls a vector toward everything.
    """
    bare = re.sub(r"(\w+)(?:['’]s)?", lambda word: "" if word[1].casefold() in everywhere else word[0], text)
    return [text, bare] if bare != text and re.search(r"\w", bare) else [text]


def _with_meaning(
    matches: keywords.Matches, near: "Nearness", limit: int
) -> tuple[dict[int, float], dict[int, dict[int, float]]]:
    """Combines keyword scores with cosines.

    Keywords count for less when even their best match is partial, as for a question in another language.
    """
    trust = min(max(matches.scores.values(), default=0), 1) ** weights.KEYWORD_TRUST_POWER
    scores, passages = {}, {}
    for document in {*matches.scores, *near.documents(limit, weights.LEAST_NEARNESS)}:
        worded, meant = matches.passages.get(document, {}), near.passages(document)
        both = {key: value + weights.WORDS_WITH_MEANING * worded.get(key, 0) for key, value in meant.items()}
        score = matches.scores.get(document, 0)
        # A passage with no vector, such as a command or a new episode, is taken to mean what its words say.
        lacking = worded.keys() - meant.keys() - ({passage_id(document)} if meant else set())
        unembedded = [weights.WORDS_AS_MEANING * min(worded[key], 1) for key in lacking]
        meaning = max([0.0, *both.values(), *unembedded])
        scores[document] = (trust * score + weights.MEANING * meaning) / weights.HYBRID_SCALE
        shown = {key: value + max(meant.get(key, 0), 0) for key, value in worded.items()}
        passages[document] = shown or {max(meant, key=meant.__getitem__): 1.0}
    return scores, passages
