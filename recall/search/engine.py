"""One search, from the query to its hits."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import msgspec

from lib.database import as_json
from lib.errors import BadInput
from lib.memory import Memory
from lib.store.freshness import freshen
from lib.text import fold, one_line
from recall.search import hits, index, ranking, snippets, tables, weights
from recall.search.filters import Filters
from recall.search.hits import Hit
from recall.search.query import Query, parse
from recall.search.ranking import Ranking
from recall.search.tables import Part

__all__ = ["Filters", "Hit", "search"]

MAX_QUERY_CHARACTERS = 20_000
_EVERYTHING = Filters()


def search(memory: Memory, text: str, filters: Filters = _EVERYTHING, top: int = 10, dedupe: bool = True) -> list[Hit]:
    """Returns the best hits that the asker may see. Without `dedupe`, each matching passage is a hit.

    1. Bring the catalog and the index up to date, within a time limit.
    2. Parse the query into terms, periods, kinds and names (query.py).
    3. Score the documents that pass the filters (ranking.py, with the numbers in weights.py).
    4. Take them in order, check each against the catalog as it is now (hits.py), and choose its passages.
    5. Cut each passage to a snippet (snippets.py).
    """
    _check_length(text)
    freshen(memory)
    index.prepare_for_search(memory)
    query = parse(memory, text)
    ranked = ranking.rank(memory, query, filters, top)
    found = _best_hits(memory, ranked, query, top, passages_each=1 if dedupe else top)
    return _with_snippets(found, query)


def _check_length(text: str) -> None:
    if not text.strip():
        raise BadInput("The query is empty; give some words, or use `episodic recent`.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise BadInput(f"The query is longer than {MAX_QUERY_CHARACTERS:,} characters; give its most distinctive part.")


def _best_hits(memory: Memory, ranked: Ranking, query: Query, top: int, passages_each: int) -> list[tuple[Hit, str]]:
    """Returns the `top` hits, each with the passage to quote."""
    found: list[tuple[Hit, str]] = []
    for document, hit in _in_order(memory, ranked, query):
        found += islice(_quoted(memory, document, hit, ranked.passages.get(document, {}), query), passages_each)
        if len(found) >= top:
            break
    return sorted(found, key=lambda pair: -pair[0].score)[:top]


def _with_snippets(found: list[tuple[Hit, str]], query: Query) -> list[Hit]:
    texts = [one_line(passage) if hit.from_transcript else snippets.plain(passage) for hit, passage in found]
    for (hit, _), snippet in zip(found, snippets.make(texts, query.terms), strict=True):
        hit.snippet, hit.marks = snippet
    return [hit for hit, _ in found]


def _in_order(memory: Memory, ranked: Ranking, query: Query) -> Iterator[tuple[int, Hit]]:
    """Yields hits best first and, of equals, newest first.

    A page goes behind the episodes that it cites, unless the query asks for it by name.
    """
    select = "SELECT id, name, coalesce(end, 0) FROM search_documents WHERE id IN (SELECT value FROM json_each(?))"
    rows = memory.db.execute(select, (as_json(ranked.scores),)).fetchall()
    by_path = {name: ranked.scores[document] for document, name, _ in rows}
    waiting = sorted((-ranked.scores[document], -end, name, document) for document, name, end in rows)
    repeats = Counter[str]()
    while waiting:
        negated, age, name, document = heapq.heappop(waiting)
        if not (hit := hits.describe(memory, document)):
            continue
        hit.score = -negated
        original = max(hit.cites, key=lambda path: by_path.get(path, 0), default="")
        ceiling = by_path.get(original, 0) * weights.REPEAT ** (1 + repeats[original] * (hit.kind == "wiki"))
        if 0 < ceiling < hit.score and document not in query.pages and fold(hit.title) != fold(query.text):
            heapq.heappush(waiting, (-ceiling, age, name, document))
        else:
            repeats[original] += 1
            yield document, hit


def _quoted(
    memory: Memory, document: int, hit: Hit, matched: dict[int, float], query: Query
) -> Iterator[tuple[Hit, str]]:
    """Yields the hit with each passage that matched, best first, or with its opening if only its head matched."""
    head = tables.passage_id(document)
    # `show` does not print the model's reading, so it is quoted only where the episode's own words say less.
    own = max((score for key, score in matched.items() if tables.part_of(key) is not Part.READING), default=0)
    worthy = [key for key, score in matched.items() if tables.part_of(key) is not Part.READING or score > own]
    in_text = sorted(set(worthy) - {head}, key=lambda key: (-matched[key], key))
    openings = (tables.passage_id(document, part) for part in (Part.BODY, Part.SAID))
    opening = next((key for key in openings if _text(memory, key)), head)
    for key in in_text or [opening]:
        passage, part = _text(memory, key), tables.part_of(key)
        if not hits.may_quote(memory, hit, part, passage):
            continue
        if head in matched and not in_text and key != head:
            passage = _with_matching_labels(passage, _text(memory, head), query)
        elif part is Part.READING and hit.kind == "session":  # its further keywords
            passage = _with_matching_labels(_text(memory, opening), f"\n{passage}", query)
        score = hit.score * (matched[key] / matched[in_text[0]] if in_text else 1)
        yield msgspec.structs.replace(hit, score=score, from_transcript=part >= Part.SAID), passage


def _with_matching_labels(opening: str, head: str, query: Query) -> str:
    """Puts the labels that matched before the opening, since a hit shows no keyword or participant otherwise."""
    title, _, labels = head.partition("\n")
    each = labels.split(", ")
    in_title, *in_labels = (marks for _, marks in snippets.make([title, *each], query.terms))
    matching = [label for label, marks in zip(each, in_labels, strict=True) if marks and not in_title]
    return f"{', '.join(matching)} —\n{opening}" if matching else opening  # a heading must begin its line


def _text(memory: Memory, passage: int) -> str:
    row = memory.db.execute("SELECT text FROM search_passages WHERE id = ?", (passage,)).fetchone()
    return row[0] if row else ""
