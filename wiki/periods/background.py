"""Summaries made by the worker, a call at a time, and followed by a job's id.

Instructions and answers are a user's words. They stay in the catalog beside their inputs, never in the queue.
"""

import time
from contextlib import suppress
from datetime import datetime
from typing import Literal

import msgspec

from lib import database, health
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets, clock
from lib.errors import BadInput, Problem
from lib.formats import edits, layout
from lib.formats.facts import Fact
from lib.formats.periods import PeriodSummary, Request
from lib.memory import Memory
from lib.privacy.gate import Tombstone
from lib.text import fingerprint
from lib.work import wake
from lib.work.model_pause import MODEL_PAUSE
from lib.work.queue import Job
from wiki.jobs import SUMMARIZE_PERIOD
from wiki.periods import stored, summarizing
from wiki.periods.summarizing import Answer

KEEP_SECONDS = 86400

_SCHEMA = """
CREATE TABLE periodjobs_all (
    id TEXT PRIMARY KEY, created REAL NOT NULL, request BLOB NOT NULL, store INTEGER NOT NULL,
    started INTEGER NOT NULL DEFAULT 0, error TEXT NOT NULL DEFAULT '', result BLOB
);
CREATE TABLE periodjobs_inputs (job TEXT, episode TEXT, PRIMARY KEY (job, episode)) WITHOUT ROWID;
CREATE INDEX periodjobs_by_episode ON periodjobs_inputs (episode);
CREATE TABLE periodjobs_tombstones (id TEXT PRIMARY KEY) WITHOUT ROWID;  -- those already acted on
CREATE TABLE periodjobs_answers (job TEXT, question TEXT, answer BLOB NOT NULL, PRIMARY KEY (job, question));
"""


class JobStatus(msgspec.Struct, frozen=True, kw_only=True):
    job_id: str
    status: Literal["queued", "running", "done", "failed"]
    period: str
    scope: Scope
    created: datetime
    store: bool
    error: str = ""
    """Why it failed or, while it is queued, why it has to wait."""
    summary: stored.ShownSummary | None = None


class _Unfinished(Exception):
    """This slice has made its call."""


def _apply(memory: Memory, batch: list[changes.Change]) -> None:
    """Drops the jobs that may hold forgotten words. All others go on."""
    db = memory.db
    if changes.has_edit(batch, Tombstone.TYPE):
        for edit in edits.every(db, Tombstone):
            if db.execute("INSERT OR IGNORE INTO periodjobs_tombstones VALUES (?)", (edit.id,)).rowcount:
                _drop_forgotten(memory, edit.payload)
    for episode in changes.episode_ids(batch):
        is_input = db.execute("SELECT 1 FROM periodjobs_inputs WHERE episode = ?", (episode,)).fetchone()
        if is_input and not memory.public.has_all([episode]):
            _drop(memory, "id IN (SELECT job FROM periodjobs_inputs WHERE episode = ?)", episode)


def _drop_expired(memory: Memory) -> bool:
    _drop(memory, "created < ?", time.time() - KEEP_SECONDS)
    return False


JOBS = Derived(name="periodjobs", version=1, schema=_SCHEMA, apply=_apply, work=_drop_expired)


def _drop_forgotten(memory: Memory, stone: Tombstone) -> None:
    """Drops the jobs that read a session which lost turns, and those with instructions typed in a forgotten range."""
    for session in stone.shortened:
        _drop(memory, "id IN (SELECT job FROM periodjobs_inputs WHERE episode = ?)", session)
    for since, until in stone.ranges():
        has_words = "json_extract(CAST(request AS TEXT), '$.instructions') != ''"
        _drop(memory, f"{has_words} AND created >= ? AND created < ?", since, until)


def _drop(memory: Memory, where: str, *values: object) -> None:
    for (job_id,) in memory.db.execute(f"SELECT id FROM periodjobs_all WHERE {where}", values).fetchall():
        with database.transaction(memory.db):
            memory.db.execute("DELETE FROM periodjobs_all WHERE id = ?", (job_id,))
            memory.db.execute("DELETE FROM periodjobs_inputs WHERE job = ?", (job_id,))
            memory.db.execute("DELETE FROM periodjobs_answers WHERE job = ?", (job_id,))


def submit(memory: Memory, request: Request, *, store: bool = True) -> JobStatus:
    """Returns at once. Asking for what is already under way gives that job."""
    if not stored.fresh(memory, request):
        summarizing.check(memory, request)
    JOBS.update(memory)
    query = "SELECT id FROM periodjobs_all WHERE request = ? AND store = ? AND result IS NULL AND error = ''"
    twins = [row[0] for row in memory.db.execute(query, (msgspec.json.encode(request), store))]
    job_id = next(
        (twin for twin in twins if (job := memory.queue.get(SUMMARIZE_PERIOD, twin)) and job.state != "dead"), None
    )
    if job_id is None:
        enqueue(memory, job_id := layout.new_id(), request, store=store)
    wake.wake(memory.places)
    return status(memory, job_id)


def enqueue(memory: Memory, job_id: str, request: Request, *, store: bool = True, rank: int = 0) -> None:
    row = (job_id, time.time(), msgspec.json.encode(request), store)
    memory.db.execute("REPLACE INTO periodjobs_all (id, created, request, store) VALUES (?, ?, ?, ?)", row)
    if request.instructions:  # they may quote an input
        _record_inputs(memory, job_id, request)
    # A request with no words in it can be kept in the queue too, so that it outlives its row and can be retried.
    payload = {"request": msgspec.to_builtins(request)} if store and not request.instructions else {}
    memory.queue.put(SUMMARIZE_PERIOD, job_id, payload, rank=rank)


def _record_inputs(memory: Memory, job_id: str, request: Request) -> None:
    inputs = Timeline(memory, memory.public, request.scope).fingerprints(request.period)
    with database.transaction(memory.db):
        memory.db.executemany(
            "INSERT OR IGNORE INTO periodjobs_inputs VALUES (?, ?)", [(job_id, key) for key in inputs]
        )


def run(memory: Memory, job: Job) -> None:
    """The handler. Answers are kept until the end, so each slice replays them and pays for one more."""
    JOBS.update(memory)
    db = memory.db
    if "request" in job.payload:
        again = (job.key, time.time(), msgspec.json.encode(job.payload["request"]))
        db.execute("INSERT OR IGNORE INTO periodjobs_all (id, created, request, store) VALUES (?, ?, ?, 1)", again)
    db.execute("UPDATE periodjobs_all SET started = 1 WHERE id = ?", (job.key,))
    row = db.execute("SELECT * FROM periodjobs_all WHERE id = ?", (job.key,)).fetchone()
    if not row or row["result"]:
        return
    request = msgspec.json.decode(row["request"], type=Request)
    _record_inputs(memory, job.key, request)
    try:
        fact = summarizing.make(memory, request, _one_new_call(memory, job.key), store=bool(row["store"]))
    except _Unfinished:
        memory.queue.put(SUMMARIZE_PERIOD, job.key, job.payload, rank=job.rank)
        return
    except BadInput as error:  # another try would fare no better
        db.execute("UPDATE periodjobs_all SET error = ? WHERE id = ?", (health.sentence(error), job.key))
    else:
        db.execute("UPDATE periodjobs_all SET result = ? WHERE id = ?", (msgspec.json.encode(fact), job.key))
    db.execute("DELETE FROM periodjobs_answers WHERE job = ?", (job.key,))


def _one_new_call(memory: Memory, job_id: str) -> summarizing.Ask:
    known = dict(memory.db.execute("SELECT question, answer FROM periodjobs_answers WHERE job = ?", (job_id,)))
    paid_before = len(known)

    def ask(instructions: str, text: str) -> Answer:
        question = fingerprint(instructions, text)
        if question not in known:
            if len(known) > paid_before:
                raise _Unfinished
            if len(known) >= summarizing.MAX_CALLS:
                raise BadInput("The period kept changing while it was being summarized; ask again once it is over.")
            known[question] = msgspec.json.encode(summarizing.ask_model(memory, instructions, text))
            keep = "INSERT INTO periodjobs_answers SELECT id, ?, ? FROM periodjobs_all WHERE id = ?"
            memory.db.execute(keep, (question, known[question], job_id))
        return msgspec.json.decode(known[question], type=Answer)

    return ask


def has_failed(memory: Memory, job_id: str) -> bool:
    """Whether it was refused for a reason that no further try would mend."""
    return bool(memory.db.execute("SELECT 1 FROM periodjobs_all WHERE id = ? AND error != ''", (job_id,)).fetchone())


def status(memory: Memory, job_id: str) -> JobStatus:
    JOBS.update(memory)
    job = memory.queue.get(SUMMARIZE_PERIOD, job_id.strip())  # first, or one that finishes just now would seem lost
    row = memory.db.execute("SELECT * FROM periodjobs_all WHERE id = ?", (job_id.strip(),)).fetchone()
    inputs = memory.db.execute("SELECT episode FROM periodjobs_inputs WHERE job = ?", (job_id.strip(),))
    if not row or not memory.public.has_all([episode for (episode,) in inputs]):
        raise BadInput(
            "No such job is known: one is kept for a day, unless an input is removed; ask for the summary again."
        )
    request = msgspec.json.decode(row["request"], type=Request)
    told = JobStatus(
        job_id=row["id"],
        status="running" if row["started"] else "queued",
        period=buckets.name(request.period, memory.zone),
        scope=request.scope,
        created=clock.local(row["created"], memory.zone),
        store=bool(row["store"]),
    )
    if row["result"]:
        fact = msgspec.json.decode(row["result"], type=Fact[PeriodSummary])
        summary = stored.shown(memory, fact, stale=not stored.is_fresh(memory, fact))
        return msgspec.structs.replace(told, status="done", summary=summary)
    if row["error"] or not job or job.state == "dead":
        error = row["error"] or (job.error if job else "The job was lost with the queue; ask for the summary again.")
        return msgspec.structs.replace(told, status="failed", error=error)
    if job.state == "parked":
        pause = memory.values.get(MODEL_PAUSE)
        return msgspec.structs.replace(told, status="queued", error=pause.text if pause else "It waits for the model.")
    return msgspec.structs.replace(told, status="queued", error=job.error) if job.due > time.time() else told


def recent(memory: Memory, limit: int = 50) -> list[JobStatus]:
    """The jobs of the last day, newest first."""
    JOBS.update(memory)
    found = []
    for (job_id,) in memory.db.execute(
        "SELECT id FROM periodjobs_all ORDER BY created DESC LIMIT ?", (limit,)
    ).fetchall():
        with suppress(Problem):
            found.append(status(memory, job_id))
    return found
