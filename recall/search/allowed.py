"""The documents that pass a search's filters, without listing them all."""

import sqlite3
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import msgspec

from lib.database import as_json

_NEWEST_FIRST = (
    "ORDER BY end DESC, start DESC, retired DESC, kind DESC, project DESC, draws_on DESC, size DESC, id DESC"
)
"""The order of the index on `end`, so that a scan needs no sorting."""
_SPARSE = 0.125
"""Sorting less than this share of the documents is quicker than scanning all of them for it."""
_AMONG = "id IN (SELECT value FROM json_each(?))"


class _Census(NamedTuple):
    passing: int
    mean_size: float
    last: int
    """The highest id that passed. A document that was added after the count is not allowed."""
    listed: frozenset[int]
    """Those that pass or those that do not, whichever are fewer."""
    lists_passing: bool


@lru_cache(maxsize=4)
def _kept(*_key: object) -> list[_Census]:
    """Returns the cache slot for one census. The query itself cannot be cached: each request has a connection."""
    return []


class Allowed:
    """`condition` and `values` are from `filters.where`. A server keeps its last few counts until the index changes."""

    def __init__(self, db: sqlite3.Connection, condition: str, values: list[object]) -> None:
        self._db, self._condition, self._values = db, f"size AND {condition}", values
        kept = _kept(db.execute("SELECT max(value) FROM search_stamp").fetchone()[0], condition, *values)
        if not kept:
            kept.append(self._take_census())
        self._census = kept[0]
        self.count, self.mean_size = self._census.passing, self._census.mean_size

    def __contains__(self, document: object) -> bool:
        census = self._census
        return (
            isinstance(document, int)
            and document <= census.last
            and (document in census.listed) == census.lists_passing
        )

    def among(self, documents: set[int]) -> set[int]:
        """Returns those of the documents that are allowed."""
        census = self._census
        if census.lists_passing:
            return documents & census.listed
        found = documents - census.listed if census.listed else documents
        return found if max(found, default=0) <= census.last else {one for one in found if one <= census.last}

    def sizes(self, documents: Iterable[int]) -> dict[int, int]:
        """Returns each allowed document's number of passages."""
        return dict(self._select("id, size", f"AND {_AMONG}", as_json(documents)).fetchall())

    def newest(self, among: set[int], count: int) -> set[int]:
        if len(among) <= count:
            return self.among(among)
        if len(among) < _SPARSE * self.count:
            rows = self._select("id", f"AND {_AMONG} {_NEWEST_FIRST} LIMIT ?", as_json(among), count)
            return {document for (document,) in rows}
        rows = self._select("id", _NEWEST_FIRST)
        found = set(islice((document for (document,) in rows if document in among), count))
        rows.close()
        return found

    def _select(self, columns: str, rest: str = "", *values: object) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM search_documents WHERE {self._condition} {rest}"
        return self._db.execute(query, (*self._values, *values))

    def _take_census(self) -> _Census:
        passing, mean_size, last = self._select("count(*), avg(size), coalesce(max(id), 0)").fetchone()
        total = self._db.execute("SELECT count(*) FROM search_documents").fetchone()[0]
        lists_passing, listed = 2 * passing <= total, "[]"
        if 0 < passing < total:
            side = self._condition if lists_passing else f"({self._condition}) IS NOT TRUE"
            query = f"SELECT json_group_array(id) FROM search_documents WHERE {side}"
            listed = self._db.execute(query, self._values).fetchone()[0]
        return _Census(passing, mean_size, last, frozenset(msgspec.json.decode(listed)), lists_passing)
