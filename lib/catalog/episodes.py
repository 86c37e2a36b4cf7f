"""Questions about episodes, answered from the catalog without touching the store."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec

from lib.formats.episode import RETIRED, Episode
from lib.text import fold, nfc


def from_row(row: sqlite3.Row) -> Episode:
    values = dict(row)
    del values["current"]
    values["meta"] = msgspec.json.decode(row["meta"])
    values["spans"] = tuple(map(tuple, msgspec.json.decode(row["spans"])))
    values["staged"] = bool(row["staged"])
    return Episode(**values)


class Episodes:
    """The episodes of every kind but the `hidden` ones."""

    def __init__(self, db: sqlite3.Connection, hidden: Collection[str] = ()) -> None:
        self.db = db
        self.hidden = tuple(hidden)

    def allows(self, kind: str) -> bool:
        """Whether episodes of this kind, and whatever is made from them, may be shown."""
        return kind not in self.hidden

    def sql_allows(self, column: str = "kind") -> str:
        """The same as `allows`, as an SQL condition on a column of kinds."""
        quoted = ("'" + kind.replace("'", "''") + "'" for kind in self.hidden)
        return f"{column} NOT IN ({', '.join(quoted)})"

    def has_all(self, episode_ids: Iterable[str], *, retired: bool = False) -> bool:
        """Whether something made from these episodes may be shown: each is still there, and none is hidden.

        A superseded or deprecated one counts as gone, unless `retired` is set.
        """
        gone = () if retired else RETIRED
        query = f"""SELECT 1 FROM json_each(?) given WHERE NOT EXISTS (
                        SELECT 1 FROM episodes WHERE episodes.id = given.value AND current
                        AND status NOT IN ({_marks(gone)}) AND {self.sql_allows()})"""
        return not self.db.execute(query, [msgspec.json.encode(list(episode_ids)).decode(), *gone]).fetchone()

    def _select(self, where: str, values: Collection[object], rest: str = "") -> Iterator[Episode]:
        query = f"SELECT * FROM episodes WHERE {where} AND {self.sql_allows()} {rest}"
        return map(from_row, self.db.execute(query, list(values)))

    def get(self, episode_id: str) -> Episode | None:
        """The newest revision, whatever its status."""
        return next(self._select("id = ? AND current", [episode_id]), None)

    def at(self, path: str) -> Episode | None:
        return next(self._select("path = ?", [nfc(path)]), None)

    def revisions(self, episode_id: str) -> list[Episode]:
        """Every file of an episode, oldest first."""
        return list(self._select("id = ?", [episode_id], "ORDER BY current, length(path), path"))

    def starting_with(self, prefix: str) -> list[Episode]:
        """Up to ten episodes whose id, or whose session's id, begins so."""
        bounds = [fold(prefix), fold(prefix) + "\U0010ffff"]
        where = """current AND path IN (SELECT path FROM episodes WHERE id >= ? AND id < ?
                   UNION SELECT path FROM labels WHERE name = 'session' AND value >= ? AND value < ?)"""
        return list(self._select(where, bounds * 2, "LIMIT 10"))

    def find(
        self,
        *,
        kinds: Collection[str] = (),
        project: str | None = None,
        labels: Mapping[str, str] | None = None,
        since: float | None = None,
        until: float | None = None,
        retired: bool = False,
        newest_first: bool = True,
        limit: int = -1,
    ) -> list[Episode]:
        """Episodes that overlap [since, until), by start. `retired` admits superseded and deprecated ones."""
        tests: dict[str, Collection[object]] = {"TRUE": []}
        if not retired:
            tests[f"current AND status NOT IN ({_marks(RETIRED)})"] = RETIRED
        if kinds:
            tests[f"kind IN ({_marks(kinds)})"] = kinds
        for test, value in {"project = ?": project and nfc(project), "end >= ?": since, "start < ?": until}.items():
            if value is not None:
                tests[test] = [value]
        for number, (name, value) in enumerate((labels or {}).items()):
            tests[f"path IN (SELECT path FROM labels l{number} WHERE name = ? AND value = ?)"] = [name, fold(value)]
        order = "start DESC, path DESC" if newest_first else "start, path"
        values = [value for group in tests.values() for value in group]
        return list(self._select(" AND ".join(tests), values, f"ORDER BY {order} LIMIT {limit:d}"))

    def snapshot(self, episode: Episode) -> bytes | None:
        """A session's snapshot, zstd-compressed. A predecessor's was never redacted."""
        row = self.db.execute(
            "SELECT data FROM snapshots WHERE owner = ? ORDER BY path DESC", (episode.path,)
        ).fetchone()
        return row[0] if row else None


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
