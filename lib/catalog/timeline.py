"""When each episode was worked on, derived in the catalog, so that a question costs only the size of its answer."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from typing import Literal, NamedTuple

import msgspec

from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.episodes import Episodes
from lib.dates import buckets
from lib.dates.buckets import Level, Period
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.text import fingerprint, fold, nfc

LONGEST_STRETCH_SECONDS = 86400
"""A longer one has breaks that nobody recorded, so only its first and last moments are placed."""

_SCHEMA = """
CREATE TABLE timeline_stretches (  -- an episode's spans, cut at each midnight
    start REAL, episode TEXT, end REAL NOT NULL, day REAL NOT NULL, kind TEXT NOT NULL, type TEXT NOT NULL,
    project TEXT NOT NULL, fingerprint TEXT NOT NULL, PRIMARY KEY (start, episode, end)
) WITHOUT ROWID;
CREATE INDEX timeline_by_episode ON timeline_stretches (episode);
CREATE INDEX timeline_by_type ON timeline_stretches (type, start);
CREATE INDEX timeline_by_project ON timeline_stretches (project, start);
CREATE TABLE timeline_counts (  -- `checksum` sums the episodes' fingerprints, so it changes with any of them
    level TEXT,  -- a bucket's, or 'all', which counts each episode once
    start REAL, kind TEXT, type TEXT, project TEXT, count INTEGER NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (level, start, kind, type, project)
) WITHOUT ROWID;
"""
_Tally = dict[tuple[str, float, str, str, str], list[int]]
"""What to add to `count` and `checksum`, by the key of timeline_counts."""


class Scope(msgspec.Struct, frozen=True, kw_only=True):
    """Which episodes are meant. An entry's type is its series; any other episode's type is its kind."""

    kinds: tuple[str, ...] = ()
    type: str = ""
    project: str = ""


EVERYTHING = Scope()


class Count(NamedTuple):
    start: float
    type: str
    episodes: int


def type_of(episode: Episode) -> str:
    return episode.text("type") or "entry" if episode.kind == "entry" else episode.kind


def stretches(episode: Episode, zone: tzinfo) -> list[Period]:
    """An episode's spans in order, none crossing midnight."""
    whole = []
    for start, end in episode.spans:
        whole += [(start, max(start, end))] if end - start <= LONGEST_STRETCH_SECONDS else [(start, start), (end, end)]
    cut = (
        Period(max(start, day.start), min(end, day.end))
        for start, end in whole
        for day in buckets.covering(start, end, "day", zone)
    )
    return sorted(set(cut))


def _apply(memory: Memory, batch: list[changes.Change]) -> None:
    db, zone = memory.db, memory.zone
    tally: _Tally = defaultdict(lambda: [0, 0])
    remove = "DELETE FROM timeline_stretches WHERE episode = ? RETURNING start, end, kind, type, project, fingerprint"
    for episode_id in (change.key for change in batch if change.area == "episode"):
        if old := db.execute(remove, (episode_id,)).fetchall():
            _tally(tally, -1, episode_id, [Period(*row[:2]) for row in old], tuple(old[0][2:]), zone)
        episode = memory.episodes.get(episode_id)
        if episode and episode.is_listed:
            spans = stretches(episode, zone)
            traits = (episode.kind, type_of(episode), episode.project, episode.fingerprint)
            rows = [(a, episode_id, b, buckets.containing(a, "day", zone).start, *traits) for a, b in spans]
            db.executemany("INSERT INTO timeline_stretches VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            _tally(tally, 1, episode_id, spans, traits, zone)
    db.executemany(
        """INSERT INTO timeline_counts VALUES (?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET count = count + excluded.count, checksum = checksum + excluded.checksum""",
        [(*key, *change) for key, change in tally.items() if any(change)],
    )
    db.executemany(
        "DELETE FROM timeline_counts WHERE (level, start, kind, type, project) = (?, ?, ?, ?, ?) AND count <= 0",
        [key for key, (count, _) in tally.items() if count < 0],
    )


def _tally(
    tally: _Tally, sign: int, episode_id: str, spans: list[Period], traits: tuple[str, ...], zone: tzinfo
) -> None:
    kind, type_, project, content = traits
    checksum = int(fingerprint(episode_id, content)[:8], 16)
    places = {(lv, one.start) for lv in buckets.LEVELS for span in spans for one in buckets.covering(*span, lv, zone)}
    for level, start in [*places, ("all", 0.0)] if spans else []:
        sums = tally[level, start, kind, type_, project]
        sums[0] += sign
        sums[1] += sign * checksum


TIMELINE = Derived(
    name="timeline", version=2, schema=_SCHEMA, apply=_apply, settings=lambda memory: memory.settings.timezone
)


class Timeline:
    """The part of `episodes` (`memory.visible` or `memory.public`) that lies in a scope, by time."""

    def __init__(self, memory: Memory, episodes: Episodes, scope: Scope = EVERYTHING) -> None:
        TIMELINE.update(memory)
        self.episodes, self.zone, self._db = episodes, memory.zone, memory.db
        tests: dict[str, tuple[str, ...]] = {episodes.sql_allows(): ()}
        if scope.kinds:
            tests[f"kind IN ({', '.join('?' * len(scope.kinds))})"] = scope.kinds
        tests |= {f"{name} = ?": (nfc(value),) for name in ("type", "project") if (value := getattr(scope, name))}
        self._where, self._values = " AND ".join(tests), [value for group in tests.values() for value in group]

    def _stretches(self, columns: str, period: Period, rest: str = "", *more: object) -> sqlite3.Cursor:
        midnight = buckets.containing(period.start, "day", self.zone).start
        query = f"""SELECT {columns} FROM timeline_stretches t
                    WHERE start >= ? AND start < ? AND (end > ? OR start >= ?) AND {self._where} {rest}"""
        return self._db.execute(query, [midnight, period.end, period.start, period.start, *self._values, *more])

    def _buckets(self, columns: str, level: Level, period: Period, rest: str) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM timeline_counts WHERE level = ? AND start >= ? AND start < ? AND {self._where}"
        return self._db.execute(f"{query} {rest}", [level, *period, *self._values])

    def counts(self, level: Level, period: Period, *, newest_first: bool = False) -> Iterator[Count]:
        """How many episodes of each type are in each bucket that begins in the period. Empty ones are left out."""
        order = "ORDER BY start DESC" if newest_first else "ORDER BY start"
        return map(Count._make, self._buckets("start, type, count", level, period, order))

    def totals(self, level: Level, period: Period) -> dict[float, int]:
        """As `counts`, with all types together."""
        return dict(self._buckets("start, sum(count)", level, period, "GROUP BY start ORDER BY start"))

    def checksums(self, level: Level, period: Period) -> dict[float, int]:
        """Returns for each bucket a number that changes when its episodes do."""
        return dict(self._buckets("start, sum(checksum)", level, period, "GROUP BY start"))

    def count(self, period: Period) -> dict[str, int]:
        """Counts episodes by type. This reads each of them, unless the period is a bucket."""
        if level := buckets.level_of(period, self.zone):
            return dict(self._buckets("type, sum(count)", level, period, "GROUP BY type"))
        return dict(self._stretches("type, count(DISTINCT episode)", period, "GROUP BY +type"))

    def census(self, by: Literal["type", "project"]) -> dict[str, int]:
        """How many episodes there are of each type or project, most first. It reads only the tallies."""
        query = f"SELECT {by}, sum(count) FROM timeline_counts WHERE level = 'all' AND {self._where}"
        return dict(self._db.execute(f"{query} GROUP BY 1 ORDER BY 2 DESC, 1", self._values))

    def fingerprints(self, period: Period) -> dict[str, str]:
        """The ids of the period's episodes, in order, each with its fingerprint."""
        return dict(self._stretches("episode, fingerprint", period, "ORDER BY start, episode"))

    def titles(self, period: Period, limit: int) -> dict[str, str]:
        """Returns the titles of the period's first episodes, by id."""
        columns = "episode, (SELECT title FROM episodes e WHERE e.id = t.episode AND current)"
        found: dict[str, str] = {}
        for episode_id, title in self._stretches(columns, period, "ORDER BY start, episode"):
            found[episode_id] = title or ""
            if len(found) == limit:
                break
        return found

    def visits(
        self, period: Period, *, tags: tuple[str, ...] = (), newest_first: bool = False
    ) -> Iterator[tuple[Episode, Period]]:
        """Each episode once for each day that it was worked on, with as much of that day as lies in the period."""
        tagged = """AND EXISTS (SELECT 1 FROM episodes e CROSS JOIN labels l WHERE e.id = t.episode AND e.current
                    AND l.path = e.path AND l.name = 'tag' AND l.value = ?) """
        order = "ORDER BY start DESC, episode DESC" if newest_first else "ORDER BY start, episode"
        seen = set()
        for visit in map(tuple, self._stretches("episode, day", period, tagged * len(tags) + order, *map(fold, tags))):
            if visit not in seen and (episode := self.episodes.get(visit[0])):
                seen.add(visit)
                day = buckets.containing(visit[1], "day", self.zone)
                yield episode, Period(max(day.start, period.start), min(day.end, period.end))
