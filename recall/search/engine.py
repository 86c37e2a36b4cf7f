"""One search, from the query to its hits."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from lib.database import as_json
from lib.errors import BadInput
from lib.memory import Memory
from lib.store.freshness import freshen
from lib.text import fold, one_line
from recall.search import hits, index, listing, quotes, ranking, snippets, still_open, tables, weakness, weights
from recall.search.filters import Filters, where
from recall.search.hits import Hit
from recall.search.query import Query, parse
from recall.search.ranking import Ranking
from recall.search.superseding import Change
from recall.search.tables import Part

__all__ = ["Filters", "Hit", "search"]

MAX_QUERY_CHARACTERS = 20_000
_EVERYTHING = Filters()


class _Found(NamedTuple):
    document: int
    hit: Hit
    key: int
    """The passage that the snippet comes from."""
    text: str
    matched: dict[int, float]


def search(memory: Memory, text: str, filters: Filters = _EVERYTHING, top: int = 10, dedupe: bool = True) -> list[Hit]:
    """Returns the best hits that the asker may see. Without `dedupe`, each matching passage is a hit.

    With filters and no text, it lists what passes them, newest first. Otherwise:

    1. Bring the catalog and the index up to date, within a time limit.
    2. Parse the query into terms, periods, kinds and names (query.py).
    3. Score the documents that pass the filters (ranking.py, with the numbers in weights.py).
    4. Take them in order, check each against the catalog as it is now (hits.py), and choose its passages.
    5. Cut each passage to a snippet (snippets.py), and quote what came of it (quotes.py).
    6. Decide whether they are only weak matches (weakness.py).
    """
    _check_length(text, filters)
    freshen(memory)
    if open_threads := still_open.hits(memory, text, filters, top):
        return open_threads
    index.prepare_for_search(memory)
    query = parse(memory, text)
    if not text.strip():
        return _with_quotes(memory, list(islice(_listed(memory, query, filters), top)), query, dedupe)
    ranked = ranking.rank(memory, query, filters, top)
    found = _best_hits(memory, ranked, query, top, passages_each=1 if dedupe else top)
    results = _with_quotes(memory, found, query, dedupe)
    missing = weakness.missing(query, ranked, [one.document for one in found])
    if missing is None and still_open.asks_only_that(text):  # no thread is open, and other hits only share its words
        missing = []
    for one in found:
        one.hit.weak, one.hit.missing = missing is not None, missing or []
        one.hit.explanation, one.hit.matched = ranked.explain(one.document, one.hit.score)
        if change := ranked.changes.get(one.document):
            one.hit.passage += _later(memory, change, query)
    return results


def _check_length(text: str, filters: Filters) -> None:
    if not text.strip() and not any(filters._replace(scope=set(filters.scope) - {"all"}, superseded=False)):
        raise BadInput("The query is empty; give some words or a filter, or use `episodic recent`.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise BadInput(f"The query is longer than {MAX_QUERY_CHARACTERS:,} characters; give its most distinctive part.")


def _listed(memory: Memory, query: Query, filters: Filters) -> Iterator[_Found]:
    """Yields what passes the filters, newest first. A session that changed the file is quoted where it did."""
    edits = listing.edits_of(memory, filters.file) if filters.file else {}
    for document in listing.newest(memory, *where(memory, filters)):
        if hit := hits.describe(memory, document):
            yield from islice(_quoted(memory, document, hit, {edits[document]: 1} if edits else {}, query), 1)


def _best_hits(memory: Memory, ranked: Ranking, query: Query, top: int, passages_each: int) -> list[_Found]:
    """Returns the `top` hits, each with the passage to quote."""
    found: list[_Found] = []
    for document, hit in _in_order(memory, ranked, query):
        found += islice(_quoted(memory, document, hit, ranked.passages.get(document, {}), query), passages_each)
        if len(found) >= top:
            break
    return sorted(found, key=lambda one: -one.hit.score)[:top]


def _with_quotes(memory: Memory, found: list[_Found], query: Query, dedupe: bool) -> list[Hit]:
    texts = [one_line(one.text) if one.hit.from_transcript else snippets.plain(one.text) for one in found]
    for place, (one, snippet) in enumerate(zip(found, snippets.make(texts, query.terms), strict=True)):
        one.hit.snippet, one.hit.marks = snippet
        _quote(memory, one, one.matched if dedupe else {one.key: 1}, query, quotes.room(place))
    return [one.hit for one in found]


def _quote(memory: Memory, found: _Found, matched: dict[int, float], query: Query, room: int) -> None:
    """Sets a hit's passage and offset. A model's report that matches best is quoted before the exchange."""
    hit, lines = found.hit, []
    spoken = {key: score for key, score in matched.items() if tables.turn_of(key) is not None and score > 0}
    anchor = found.key if found.key in spoken else max(spoken, key=spoken.__getitem__, default=None)
    is_digest = hit.meta.get("summary") == "digest"  # it only repeats the transcript, in pieces
    if anchor is not None and not is_digest and spoken[anchor] < weights.ON_THE_SUBJECT * matched.get(found.key, 0):
        anchor = None
    if anchor is None or not (hit.from_transcript or is_digest):
        may_add = hit.kind != "wiki"  # each passage of a page has its own sources to check
        lines.append(quotes.of_text(memory.db, found.key, found.text, matched, room // (1 + bool(anchor)), may_add))
    if anchor is not None:
        room -= sum(map(len, lines))
        lines.append(quotes.of_transcript(memory.db, anchor, spoken, query.terms, room, memory.zone))
    place = anchor or found.key
    hit.offset = next((passage.offset for passage in tables.stored(memory.db, place, place).values()), None)
    hit.passage = "\n".join(filter(None, lines))


def _later(memory: Memory, change: Change, query: Query) -> str:
    """Returns a line that names the later session or meeting which changed a hit, and says how."""
    if not (later := hits.describe(memory, change.later)):
        return ""
    words = ""
    if change.passage is not None:
        text = _text(memory, change.passage)
        words = text if hits.may_quote(memory, later, tables.part_of(change.passage), text) else ""
    elif change.successor:
        words = hits.text_of_item(memory, change.successor)
    how = snippets.make([snippets.plain(words) or later.title], query.terms)[0][0]
    return f"\nLater, {later.days}, id {later.id}: {how}"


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


def _quoted(memory: Memory, document: int, hit: Hit, matched: dict[int, float], query: Query) -> Iterator[_Found]:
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
        copy = msgspec.structs.replace(hit, score=score, from_transcript=part >= Part.SAID)
        yield _Found(document, copy, key, passage, matched)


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
