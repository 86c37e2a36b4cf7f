import random
import sqlite3

import pytest

from recall.search import tables
from recall.search.allowed import Allowed

INSERT = """INSERT INTO search_documents (id, area, owner, name, kind, project, retired, end, draws_on, automated, size)
            VALUES (?1, 'episode', ?1, ?1, 'entry', '', 0, ?2, '[]', 0, ?3)"""


@pytest.mark.parametrize("since", [0, 100, 800, 2000])
def test_it_agrees_with_a_full_listing_whether_few_or_most_pass(since):
    chance, db = random.Random(since), sqlite3.connect(":memory:")
    db.executescript(tables.SCHEMA)
    db.execute("INSERT INTO search_stamp VALUES (1, random())")
    ends = [*chance.sample(range(1000), 390), *[None] * 10]
    rows = [(number, end, chance.randrange(9)) for number, end in enumerate(ends, 1)]
    db.executemany(INSERT, rows)
    passing = {number: size for number, end, size in rows if size and end is not None and end >= since}
    allowed = Allowed(db, "end >= ?", [since])
    assert allowed.count == len(passing)
    assert allowed.sizes(range(500)) == passing
    for some in (set(chance.sample(range(1, 401), count)) for count in (3, 12, 300)):
        assert allowed.newest(some, 5) == set(sorted(some & passing.keys(), key=lambda one: -ends[one - 1])[:5])
    db.execute(INSERT, (401, -1, 1))  # by the worker, during the search
    assert allowed.among(set(range(1, 500))) == passing.keys()
    assert {number for number in range(1, 500) if number in allowed} == passing.keys()
