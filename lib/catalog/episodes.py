"""Questions about episodes, answered from the catalog without touching the store."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, TypedDict, Unpack

import msgspec

from lib.catalog import snapshots
from lib.database import AMONG, as_json, distinct
from lib.formats.episode import RETIRED, Episode
from lib.text import fold, nfc

SQL_CURRENT = "(SELECT id, path, kind, status, project, host, start, end, title, meta FROM episodes WHERE current)"
"""The newest revision of every episode, hidden ones too, for a join that must be fast. Give it an alias."""
SQL_AUTOMATED = "(SELECT path FROM labels WHERE name = 'automated' AND value = 'true')"
"""The paths of the episodes that are `is_automated`."""
_ORDERS = {"start": "start, path", "-start": "start DESC, path DESC", "end": "end, path", "-end": "end DESC, path DESC"}


class EpisodeFilter(TypedDict, total=False):
    """Which episodes are meant. Superseded and deprecated ones are left out, unless `retired` or `current` is set."""

    ids: Collection[str]
    paths: Collection[str]
    kinds: Collection[str]
    """Empty means any."""
    project: str | None
    host: str
    labels: Mapping[str, str] | None
    """See `mirror.LABELS`."""
    since: float | None
    until: float | None
    """With `since`, the half-open range that the episode overlaps."""
    staged: bool
    automated: bool
    """False leaves out automated runs, and True admits only those."""
    retired: bool
    """Admits every revision, whatever its status."""
    current: bool
    """True admits each id's newest revision, whatever its status. False admits only the other revisions."""


def sql_labelled(name: str) -> str:
    """Returns an SQL query for the paths that have one of a list of folded labels. Its parameter is `as_json(list)`."""
    return f"SELECT path FROM labels WHERE labels.name = '{name}' AND value {AMONG}"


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

    def sql_allows_all(self, column: str) -> str:
        """The same as `allows`, as an SQL condition on a column that holds a JSON list of kinds."""
        quoted = (msgspec.json.encode(kind).decode().replace("'", "''") for kind in self.hidden)
        return " AND ".join(f"NOT instr({column}, '{kind}')" for kind in quoted) or "TRUE"

    def without(self, kinds: Collection[str]) -> "Episodes":
        """Returns a view that hides these kinds as well."""
        return Episodes(self.db, (*self.hidden, *kinds))

    def has_all(self, episode_ids: Iterable[str], *, retired: bool = False) -> bool:
        """Whether something made from these episodes may be shown: each is still there, and none is hidden.

        A superseded or deprecated one counts as gone, unless `retired` is set.
        """
        gone = () if retired else RETIRED
        query = f"""SELECT 1 FROM json_each(?) given WHERE NOT EXISTS (
                        SELECT 1 FROM episodes WHERE episodes.id = given.value AND current
                        AND status NOT IN ({_marks(gone)}) AND {self.sql_allows()})"""
        return not self.db.execute(query, [as_json(episode_ids), *gone]).fetchone()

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

    def find(self, *, newest_first: bool = True, limit: int = -1, **wanted: Unpack[EpisodeFilter]) -> list[Episode]:
        """Returns whole episodes, by start."""
        order = _ORDERS["-start" if newest_first else "start"]
        return list(self._select(*_conditions(wanted), f"ORDER BY {order} LIMIT {limit:d}"))

    def fields(
        self,
        *names: str,
        order: Literal["start", "-start", "end", "-end"] | None = None,
        limit: int = -1,
        **wanted: Unpack[EpisodeFilter],
    ) -> list[tuple[Any, ...]]:
        """Returns only some values of each episode, which is much cheaper than `find`.

        A name is a field of `Episode`, `current`, or `meta.KEY` for a key of the front matter. Lists come as JSON.
        """
        rest = f"ORDER BY {_ORDERS[order]}" if order else ""
        return self._rows(", ".join(map(_column, names)), wanted, f"{rest} LIMIT {limit:d}")

    def ids(self, **wanted: Unpack[EpisodeFilter]) -> set[str]:
        return {episode_id for (episode_id,) in self.fields("id", **wanted)}

    def has(self, **wanted: Unpack[EpisodeFilter]) -> bool:
        return bool(self._rows("1", wanted, "LIMIT 1"))

    def count_by(self, name: str, **wanted: Unpack[EpisodeFilter]) -> dict[Any, int]:
        """Counts the episodes for each value of a field, named as in `fields`. The latest to start comes first."""
        return dict(self._rows(f"{_column(name)}, count(*)", wanted, "GROUP BY 1 ORDER BY max(start) DESC"))

    def projects(self) -> list[str]:
        """Returns the project of every current revision, retired or not."""
        query = distinct("episodes", "project", f"current AND {self.sql_allows()}")
        return [project for (project,) in self.db.execute(query)]

    def label_values(self, name: str) -> set[str]:
        """Returns every folded value that a label has in any revision."""
        query = f"SELECT DISTINCT value FROM labels JOIN episodes USING (path) WHERE name = ? AND {self.sql_allows()}"
        return {value for (value,) in self.db.execute(query, (name,))}

    def _rows(self, columns: str, wanted: EpisodeFilter, rest: str) -> list[Any]:
        where, values = _conditions(wanted)
        query = f"SELECT {columns} FROM episodes WHERE {where} AND {self.sql_allows()} {rest}"
        return list(map(tuple, self.db.execute(query, values)))

    def snapshot(self, episode: Episode) -> bytes | None:
        """Returns a session's snapshot, zstd-compressed. Version 3's were never redacted."""
        return next(iter(snapshots.of(self.db, episode.path).values()), None)


def _column(name: str) -> str:
    return f"json_extract(meta, '$.{name.removeprefix('meta.')}')" if name.startswith("meta.") else name


def _conditions(wanted: EpisodeFilter) -> tuple[str, list[object]]:
    """Returns a filter as an SQL condition and its parameters."""
    tests: list[tuple[str, Collection[object]]] = [("TRUE", [])]
    if "current" not in wanted and not wanted.get("retired"):
        tests.append((f"current AND status NOT IN ({_marks(RETIRED)})", RETIRED))
    if kinds := wanted.get("kinds"):
        is_narrow = "ids" in wanted or "paths" in wanted  # then `+` keeps SQLite from reading a whole kind
        tests.append((f"{'+' * is_narrow}kind IN ({_marks(kinds)})", kinds))
    for column, members in {"id": wanted.get("ids"), "path": wanted.get("paths")}.items():
        if members is not None:
            tests.append((f"{column} {AMONG}", [as_json(members)]))
    if "automated" in wanted:
        tests.append((f"path {'IN' if wanted['automated'] else 'NOT IN'} {SQL_AUTOMATED}", []))
    project = wanted.get("project")
    comparisons = {
        "project = ?": project and nfc(project),
        "host = ?": wanted.get("host"),
        "end >= ?": wanted.get("since"),
        "start < ?": wanted.get("until"),
        "staged = ?": wanted.get("staged"),
        "current = ?": wanted.get("current"),
    }
    tests += [(test, [value]) for test, value in comparisons.items() if value is not None]
    for name, label in (wanted.get("labels") or {}).items():
        tests.append(("path IN (SELECT path FROM labels WHERE name = ? AND value = ?)", [name, fold(label)]))
    return " AND ".join(test for test, _ in tests), [value for _, values in tests for value in values]


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
