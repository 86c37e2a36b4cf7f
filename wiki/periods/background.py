"""Period summaries as queue jobs. The worker makes one model call at a time, and callers follow a job by its id.

The queue must hold none of the user's words, so each job has a record in the catalog for its instructions and
answers. A record is kept for a day. Once it may hold forgotten or private words it is not shown, and `scrub` erases it.
"""

import time
from contextlib import suppress
from datetime import datetime
from typing import Literal

import msgspec
from msgspec.structs import replace

from lib import health
from lib.catalog.derived import Derived
from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets, clock
from lib.errors import BadInput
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
CREATE TABLE periodjobs_records (id TEXT PRIMARY KEY, created REAL NOT NULL, record BLOB NOT NULL);
CREATE TABLE periodjobs_settled (  -- buckets that need no job on this machine while their checksum stays the same
    type TEXT, level TEXT, start REAL, checksum INTEGER NOT NULL, PRIMARY KEY (type, level, start)
) WITHOUT ROWID;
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


class _Record(msgspec.Struct, kw_only=True):
    id: str
    created: float
    request: Request
    store: bool = True
    started: bool = False
    inputs: set[str] = set()
    """The ids of the episodes that its words may come from."""
    tombstones: set[str] = set()
    """The ids of the tombstones that concerned it already when it read those episodes."""
    answers: dict[str, Answer] = {}
    """The model's answers so far, by the fingerprint of the question."""
    result: Fact[PeriodSummary] | None = None
    error: str = ""


class _Unfinished(Exception):
    """This run has made its one call, and the summary needs another."""


def _records(memory: Memory, where: str = "TRUE", *values: object) -> list[_Record]:
    query = f"SELECT record FROM periodjobs_records WHERE {where} ORDER BY created DESC"
    return [msgspec.json.decode(row[0], type=_Record) for row in memory.db.execute(query, values)]


def _insert(memory: Memory, record: _Record) -> None:
    row = (record.id, record.created, msgspec.json.encode(record))
    memory.db.execute("REPLACE INTO periodjobs_records VALUES (?, ?, ?)", row)


def _update(memory: Memory, record: _Record) -> None:
    """Saves a record, unless it was erased meanwhile."""
    memory.db.execute("UPDATE periodjobs_records SET record = ? WHERE id = ?", (msgspec.json.encode(record), record.id))


def _delete(memory: Memory, records: list[_Record]) -> None:
    for record in records:
        memory.db.execute("DELETE FROM periodjobs_records WHERE id = ?", (record.id,))


def _tombstones_concerning(memory: Memory, record: _Record) -> set[str]:
    """Returns the ids of the tombstones that shorten an input, or cover the time when the instructions were typed."""
    found = set()
    for edit in edits.every(memory.db, Tombstone):
        was_asked_then = any(since <= record.created < until for since, until in edit.payload.ranges())
        if record.inputs.intersection(edit.payload.shortened) or (record.request.instructions and was_asked_then):
            found.add(edit.id)
    return found


def _may_be_shown(memory: Memory, record: _Record) -> bool:
    return memory.public.has_all(record.inputs) and _tombstones_concerning(memory, record) <= record.tombstones


def _delete_expired(memory: Memory) -> bool:
    _delete(memory, _records(memory, "created < ?", time.time() - KEEP_SECONDS))
    return False


def _scrub(memory: Memory) -> None:
    _delete(memory, [record for record in _records(memory) if not _may_be_shown(memory, record)])


JOBS = Derived(
    name="periodjobs", version=2, schema=_SCHEMA, apply=lambda memory, batch: None, work=_delete_expired, scrub=_scrub
)


def _find(memory: Memory, job_id: str) -> _Record | None:
    return next((record for record in _records(memory, "id = ?", job_id) if _may_be_shown(memory, record)), None)


def _add_inputs(memory: Memory, record: _Record) -> None:
    record.inputs.update(Timeline(memory, memory.public, record.request.scope).fingerprints(record.request.period))
    record.tombstones = _tombstones_concerning(memory, record)


def submit(memory: Memory, request: Request, *, store: bool = True) -> JobStatus:
    """Queues a summary and returns at once. Asking for one that is already under way gives that job."""
    if not stored.fresh(memory, request):
        summarizing.check(memory, request)
    JOBS.update(memory)
    twins = (record for record in _records(memory) if (record.request, record.store) == (request, store))
    job_id = next((twin.id for twin in twins if _is_under_way(memory, twin)), None)
    if job_id is None:
        job_id = layout.new_id()
        enqueue(memory, job_id, request, store=store)
    wake.wake(memory.places)
    return status(memory, job_id)


def _is_under_way(memory: Memory, record: _Record) -> bool:
    job = memory.queue.get(SUMMARIZE_PERIOD, record.id)
    return job is not None and job.state != "dead" and not record.error and _may_be_shown(memory, record)


def enqueue(memory: Memory, job_id: str, request: Request, *, store: bool = True, rank: int = 0) -> None:
    record = _Record(id=job_id, created=time.time(), request=request, store=store)
    if request.instructions:  # they may quote an input
        _add_inputs(memory, record)
    _insert(memory, record)
    # A request with no words in it is kept in the queue too, so that it outlives its record and can be retried.
    payload = {"request": msgspec.to_builtins(request)} if store and not request.instructions else {}
    memory.queue.put(SUMMARIZE_PERIOD, job_id, payload, rank=rank)


def run(memory: Memory, job: Job) -> None:
    """Runs a job. Each run replays the answers so far and pays for one more, then queues the job again if need be."""
    JOBS.update(memory)
    record = _find(memory, job.key)
    if record is None and "request" in job.payload:
        record = _Record(id=job.key, created=time.time(), request=msgspec.convert(job.payload["request"], Request))
        _insert(memory, record)
    if record is None or record.result:
        return
    record.started = True
    _add_inputs(memory, record)
    _update(memory, record)
    try:
        record.result = summarizing.make(memory, record.request, _one_new_call(memory, record), store=record.store)
    except _Unfinished:
        memory.queue.put(SUMMARIZE_PERIOD, job.key, job.payload, rank=job.rank)
        return
    except BadInput as error:  # another try would fare no better
        record.error = health.sentence(error)
    record.answers.clear()
    _update(memory, record)


def _one_new_call(memory: Memory, record: _Record) -> summarizing.Ask:
    """Returns a function that answers from the record, asks the model once, and then raises _Unfinished."""
    answers = record.answers
    paid_before = len(answers)

    def ask(instructions: str, text: str) -> Answer:
        question = fingerprint(instructions, text)
        if question not in answers:
            if len(answers) > paid_before:
                raise _Unfinished
            if len(answers) >= summarizing.MAX_CALLS:
                raise BadInput("The period kept changing while it was being summarized; ask again once it is over.")
            answers[question] = summarizing.ask_model(memory, instructions, text)
            _update(memory, record)
        return answers[question]

    return ask


def has_failed(memory: Memory, job_id: str) -> bool:
    """Whether the job was refused for a reason that no further try would mend."""
    return any(record.error for record in _records(memory, "id = ?", job_id))


def status(memory: Memory, job_id: str) -> JobStatus:
    JOBS.update(memory)
    job = memory.queue.get(SUMMARIZE_PERIOD, job_id.strip())  # first, or one that finishes just now would seem lost
    record = _find(memory, job_id.strip())
    if record is None:
        raise BadInput(
            "No such job is known: one is kept for a day, unless an input is removed; ask for the summary again."
        )
    active = JobStatus(
        job_id=record.id,
        status="running" if record.started else "queued",
        period=buckets.name(record.request.period, memory.zone),
        scope=record.request.scope,
        created=clock.local(record.created, memory.zone),
        store=record.store,
    )
    if fact := record.result:
        return replace(
            active, status="done", summary=stored.shown(memory, fact, stale=not stored.is_fresh(memory, fact))
        )
    if record.error or not job or job.state == "dead":
        error = record.error or (job.error if job else "The job was lost with the queue; ask for the summary again.")
        return replace(active, status="failed", error=error)
    if job.state == "parked" or job.due > time.time():
        return replace(active, status="queued", error=_reason_to_wait(memory, job))
    return active


def _reason_to_wait(memory: Memory, job: Job) -> str:
    """Returns the reason that `episodic status` shows. A postponed job has no error of its own."""
    if (pause := memory.values.get(MODEL_PAUSE)) and pause.until > time.time():
        return pause.text
    if job.state != "parked":
        return job.error
    error = memory.values.get(health.LAST_ERROR)
    return error.text if error else "It waits for the model."


def recent(memory: Memory, limit: int = 50) -> list[JobStatus]:
    """Returns the jobs of the last day, newest first."""
    JOBS.update(memory)
    found = []
    for record in _records(memory)[:limit]:
        with suppress(BadInput):
            found.append(status(memory, record.id))
    return found
