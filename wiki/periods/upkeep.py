"""Queues the summaries that types have opted in to."""

import time
from collections.abc import Iterator
from itertools import islice

from lib import model
from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets
from lib.dates.buckets import Period
from lib.formats import entry_types
from lib.formats.periods import Request
from lib.memory import Memory
from lib.text import fingerprint
from wiki.jobs import SUMMARIZE_PERIOD
from wiki.periods import background, stored

SETTLE_SECONDS = 600
MAX_PER_RUN = 5
_MAX_EXAMINED = 500


def queue_due(memory: Memory) -> bool:
    if model.backend_for(memory, "timeline") is None:
        return False
    background.JOBS.prepare(memory)
    free = MAX_PER_RUN - sum(
        job.kind == SUMMARIZE_PERIOD and job.rank > 0 and job.state != "dead" for job in memory.queue.all()
    )
    for level, request, checksum in islice(_changed(memory), _MAX_EXAMINED):
        if free <= 0:
            break
        # With this id, a job that has failed for good is not queued again until its inputs change.
        job_id = fingerprint(request.subject, str(checksum))
        job = memory.queue.get(SUMMARIZE_PERIOD, job_id)
        if job is None and not background.has_failed(memory, job_id) and _is_ours_to_make(memory, request):
            background.enqueue(memory, job_id, request, rank=1 + buckets.LEVELS.index(level))
            free -= 1
        elif job is None or job.state == "dead":
            row = (request.scope.type, level, request.start, checksum)
            memory.db.execute("REPLACE INTO periodjobs_settled VALUES (?, ?, ?, ?)", row)
    return False


def _changed(memory: Memory) -> Iterator[tuple[buckets.Level, Request, int]]:
    """Yields the closed buckets that changed: the finest first, for the others to build on, then the newest."""
    types, closed = entry_types.every(memory).values(), time.time() - SETTLE_SECONDS
    for level in buckets.LEVELS:
        past = Period(buckets.ALWAYS.start, buckets.containing(closed, level, memory.zone).start)
        changed = []
        for name in (known.name for known in types if level in known.summary_levels):
            query = "SELECT start, checksum FROM periodjobs_settled WHERE type = ? AND level = ?"
            settled = dict(memory.db.execute(query, (name, level)))
            checksums = Timeline(memory, memory.public, Scope(type=name)).checksums(level, past)
            changed += [
                (start, name, checksum) for start, checksum in checksums.items() if settled.get(start) != checksum
            ]
        for start, name, checksum in sorted(changed, reverse=True):
            end = buckets.containing(start, level, memory.zone).end
            yield level, Request(start=start, end=end, scope=Scope(type=name)), checksum


def _is_ours_to_make(memory: Memory, request: Request) -> bool:
    """Whether this machine should make a summary that is not fresh. Only the one with the newest input pays."""
    newest = next(Timeline(memory, memory.public, request.scope).visits(request.period, newest_first=True), None)
    return newest is not None and newest[0].host == memory.host and not stored.fresh(memory, request)
