"""Searches the messages of one transcript, with the same terms as any search."""

import math
import sqlite3
from collections import Counter
from contextlib import closing

from lib import words
from lib.text import clean
from recall.search import terms


def best(texts: dict[int, str], query: str) -> list[int]:
    """Returns the keys of the texts that match, best first: by the rarity of the query's words in them."""
    query = words.normal(clean(query))
    asked = terms.of(query) if any(term.selects for term in terms.of(query)) else terms.of(query, function_words=True)
    scores, selected = Counter[int](), set[int]()
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE said USING fts5 (words, content = '', tokenize = '{words.TOKENIZER}')")
        rows = [(key, words.indexed(clean(text))) for key, text in texts.items()]
        db.executemany("INSERT INTO said (rowid, words) VALUES (?, ?)", rows)
        for term in [*asked, *(terms.Term(phrase, len(asked)) for phrase in terms.of_pasted(query))]:
            found = [key for (key,) in db.execute("SELECT rowid FROM said WHERE said MATCH ?", (term.match,))]
            scores.update({key: term.weight * math.log(1 + len(texts) / len(found)) for key in found})
            selected.update(found if term.selects else ())
    return sorted(selected, key=lambda key: (-scores[key], len(texts[key]), key))
