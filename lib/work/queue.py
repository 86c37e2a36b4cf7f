"""The durable queue of jobs."""

import sqlite3
import time
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from lib import database

MAX_TRIES = 5
FIRST_RETRY_SECONDS = 60


class Job(NamedTuple):
    serial: int
    kind: str
    key: str
    payload: dict[str, Any]
    due: float
    queued: float
    rank: int
    tries: int
    state: str
    error: str


class Queue:
    """There is one job for each kind and key. Keys and payloads hold ids and paths, never a user's words."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def put(
        self, kind: str, key: str = "", payload: dict[str, Any] | None = None, delay: float = 0, rank: int = 0
    ) -> None:
        """Queues a job, or replaces the one with its kind and key and restarts the timer.

        Within a kind, a lower rank goes first.
        The earlier job's tries carry over unless it was dead. If it is running now, it will run again.
        """
        now = time.time()
        earlier = "FROM jobs WHERE kind = ?1 AND key = ?2 AND state != 'dead'"
        self.db.execute(
            f"""REPLACE INTO jobs (kind, key, payload, due, rank, queued, tries) VALUES (?1, ?2, ?3, ?4, ?5,
                coalesce((SELECT queued {earlier}), ?6), coalesce((SELECT tries {earlier}), 0))""",
            (kind, key, msgspec.json.encode(payload or {}), now + delay, rank, now),
        )

    def get(self, kind: str, key: str = "") -> Job | None:
        return next(iter(self._select("kind = ? AND key = ?", kind, key)), None)

    def cancel(self, kind: str, key: str = "") -> None:
        self.db.execute("DELETE FROM jobs WHERE kind = ? AND key = ?", (kind, key))

    def all(self) -> list[Job]:
        return self._select("TRUE ORDER BY queued")

    def next(self, kind: str, due_by: float, passed_over: Collection[int] = ()) -> Job | None:
        where = """kind = ? AND state != 'dead' AND due <= ? AND serial NOT IN (SELECT value FROM json_each(?))
                   ORDER BY rank, due LIMIT 1"""
        return next(iter(self._select(where, kind, due_by, str(list(passed_over)))), None)

    def next_due(self, kinds: Collection[str]) -> float | None:
        """When the first job that waits only for its timer falls due."""
        query = "SELECT min(due) FROM jobs WHERE state = 'waiting' AND kind IN (SELECT value FROM json_each(?))"
        due: float | None = self.db.execute(query, (msgspec.json.encode(list(kinds)).decode(),)).fetchone()[0]
        return due

    def count_try(self, job: Job) -> None:
        """Counts a try before it is made, so that a job which kills the worker is not paid for without end."""
        self.db.execute("UPDATE jobs SET tries = tries + 1 WHERE serial = ?", (job.serial,))

    def finish(self, job: Job) -> None:
        with database.transaction(self.db):
            self.db.execute("DELETE FROM jobs WHERE serial = ?", (job.serial,))
            self.db.execute("UPDATE jobs SET tries = 0 WHERE kind = ? AND key = ?", (job.kind, job.key))

    def postpone(self, job: Job, delay: float, *, parked: bool = False) -> None:
        """Delays a job without using a try. A parked job does not keep the worker awake."""
        self._update(job, "parked" if parked else "waiting", delay, job.tries, job.error)

    def fail(self, job: Job, error: str, max_tries: int = MAX_TRIES) -> bool:
        """Backs off. True if that was the last try, and the job is now a dead letter."""
        dead = job.tries + 1 >= max_tries
        self._update(job, "dead" if dead else "waiting", FIRST_RETRY_SECONDS * 2**job.tries, job.tries + 1, error)
        return dead

    def replace_errors(self, text: str) -> None:
        """Overwrites every stored error, since one can quote something that was forgotten."""
        self.db.execute("UPDATE jobs SET error = ? WHERE error != ''", (text,))

    def revive(self) -> int:
        query = "UPDATE jobs SET state = 'waiting', tries = 0, due = ? WHERE state = 'dead'"
        return self.db.execute(query, (time.time(),)).rowcount

    def copy_to(self, other: "Queue") -> None:
        """Copies every job that the other queue lacks."""
        columns = ", ".join(Job._fields[1:])
        insert = f"INSERT OR IGNORE INTO jobs ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        other.db.executemany(insert, self.db.execute(f"SELECT {columns} FROM jobs"))

    def clear(self) -> None:
        self.db.execute("DELETE FROM jobs")

    def _update(self, job: Job, state: str, delay: float, tries: int, error: str) -> None:
        query = "UPDATE jobs SET state = ?, due = ?, tries = ?, error = ? WHERE serial = ?"
        self.db.execute(query, (state, time.time() + delay, tries, error, job.serial))

    def _select(self, where: str, *values: object) -> list[Job]:
        rows = self.db.execute(f"SELECT * FROM jobs WHERE {where}", values)
        return [Job(**{**row, "payload": msgspec.json.decode(row["payload"])}) for row in rows]
