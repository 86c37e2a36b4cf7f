"""The simplest derived data: a table with some rows for each episode."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence

from lib import database
from lib.catalog import changes
from lib.catalog.changes import Change
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.catalog.episodes import Episodes
from lib.formats.episode import RETIRED, Episode
from lib.memory import Memory

_EPISODES_AT_ONCE = 20


class EpisodeTable:
    """Keeps the table `NAME_rows` equal to `rows(memory, episode)` for every episode that is not retired.

    Each row begins with the columns `episode` and `episode_kind`, which are filled in here. List `derived` in
    `recall/derived.py`; the table then stays fresh, and is erased by `forget`. Read it with `select`.
    """

    def __init__(
        self,
        name: str,
        version: int,
        columns: str,
        rows: Callable[[Memory, Episode], Iterable[Sequence[object]]],
        *,
        indexes: Sequence[str] = (),
        fact_types: Collection[str] = (),
    ) -> None:
        """`indexes` has the columns of each index. `fact_types` names the facts of an episode that `rows` reads."""
        self._table = f"{name}_rows"
        self._rows = rows
        self._fact_types = fact_types
        self._dirty = DirtyKeys(name)
        schema = f"CREATE TABLE {self._table} (episode TEXT NOT NULL, episode_kind TEXT NOT NULL, {columns});"
        for number, indexed in enumerate(["episode", *indexes]):
            schema += f"CREATE INDEX {name}_index_{number} ON {self._table} ({indexed});"
        self.derived = Derived(name=name, version=version, schema=schema, apply=self._mark, work=self._refresh)

    def select(
        self, episodes: Episodes, columns: str, where: str = "TRUE", values: Sequence[object] = (), rest: str = ""
    ) -> list[sqlite3.Row]:
        """Queries the rows of the kinds that `episodes` shows. Call `derived.update` first."""
        query = f"SELECT {columns} FROM {self._table} WHERE ({where}) AND {episodes.sql_allows('episode_kind')} {rest}"
        return episodes.db.execute(query, values).fetchall()

    def _mark(self, memory: Memory, batch: list[Change]) -> None:
        self._dirty.mark(memory.db, changes.episode_ids(batch, self._fact_types))

    def _refresh(self, memory: Memory) -> bool:
        """Computes the rows outside the transaction, since a user's save waits for that."""
        db = memory.db
        computed = {dirty: self._rows_of(memory, dirty.key) for dirty in self._dirty.oldest(db, _EPISODES_AT_ONCE)}
        if not computed:
            return False
        with database.transaction(db):
            for dirty, rows in computed.items():
                if not self._dirty.finish(db, dirty):
                    continue
                db.execute(f"DELETE FROM {self._table} WHERE episode = ?", (dirty.key,))
                if rows:
                    db.executemany(f"INSERT INTO {self._table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        return True

    def _rows_of(self, memory: Memory, episode_id: str) -> list[Sequence[object]]:
        episode = memory.episodes.get(episode_id)
        if not episode or episode.status in RETIRED:
            return []
        return [(episode.id, episode.kind, *row) for row in self._rows(memory, episode)]
