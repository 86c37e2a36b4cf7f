"""The `mem_*` tools that read a range of time: its entries, its buckets and their summaries."""

import time
from collections.abc import Iterator
from functools import wraps
from itertools import groupby, islice
from typing import Annotated, Any, Literal

import msgspec
from pydantic import Field

from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets, clock, ranges
from lib.dates.buckets import Level, Period
from lib.errors import BadInput
from lib.formats import entry_types
from lib.formats.periods import Request
from lib.memory import Memory
from lib.work import wake
from recall.timeline import views
from recording.entries import payloads
from serve.mcp import timeline_json as answers
from serve.mcp.declaring import Tools, declare
from serve.mcp.timeline_json import Json, Offset
from wiki.periods import background, stored, summarizing

From = Annotated[str, Field(description="A date or ISO 8601 time")]
To = Annotated[str, Field(description="A time, which is left out, or a date, which is included")]
Limit = Annotated[int, Field(ge=1, le=10_000)]
MAX_ON_MISS = 5
_ON_MISS_SECONDS = 20


def mem_query(
    memory: Memory,
    type: str = "",
    from_: From = "",
    to: To = "",
    limit: Limit = 100,
    tag: str = "",
    newest_first: bool = False,
    offset: Offset = 0,
) -> str:
    """Entries exactly as stored, oldest first, of one type or of all. tag is key=value."""
    line, period = Timeline(memory, memory.visible, views.scope_for(memory, type=type)), _period(memory, from_, to)
    visits = islice(line.visits(period, tags=(tag,) if tag else (), newest_first=newest_first), offset, None)
    return answers.listing("entries", (answers.of_entry(memory, *visit) for visit in visits), offset, limit)


def mem_buckets(
    memory: Memory,
    type: str = "",
    granularity: Level = "day",
    from_: From = "",
    to: To = "",
    limit: Limit = 100,
    offset: Offset = 0,
) -> str:
    """The calendar buckets that hold entries, oldest first, with counts, and whether each summary is fresh or stale."""

    def described(request: Request, bucket: Json) -> Json:
        summary = stored.find(memory, request)
        return bucket | {"summary": summary and ("stale" if summary.stale else "fresh")}

    found = _buckets(memory, _scope(memory, type, granularity), _period(memory, from_, to), granularity)
    return answers.listing("buckets", (described(*pair) for pair in islice(found, offset, None)), offset, limit)


def mem_recall(
    memory: Memory,
    type: str = "",
    granularity: Level = "day",
    from_: From = "",
    to: To = "",
    mode: Literal["exact", "summary"] = "exact",
    summarize_on_miss: bool = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> str:
    """Read by bucket, oldest first: each one's entries (exact), or its stored summary. With summarize_on_miss, which
    needs a server run with --write, a model first makes up to five of those that are missing or stale."""
    scope, period = _scope(memory, type, granularity), _period(memory, from_, to)
    if mode == "exact":
        return _exact(memory, scope, period, granularity, offset, limit)
    found = list(islice(_buckets(memory, scope, period, granularity), offset, offset + limit + 1))
    if summarize_on_miss:
        _summarize_missing(memory, [request for request, _ in found[:limit]])
    told = (bucket | {"summary": answers.of_summary(stored.find(memory, request))} for request, bucket in found)
    return answers.listing("buckets", told, offset, limit)


@wraps(mem_recall)
def _read_only_recall(memory: Memory, **arguments: Any) -> str:
    if arguments.get("summarize_on_miss"):
        raise BadInput("summarize_on_miss pays for model calls and stores summaries; run the server with --write.")
    return mem_recall(memory, **arguments)


def mem_summarize(
    memory: Memory,
    from_: From,
    to: To = "",
    type: str = "",
    granularity: Level | None = None,
    instructions: str = "",
    store: bool = True,
) -> str:
    """Have a model summarize a range or, given a granularity and no `to`, the bucket that holds `from`. Returns a
    job_id at once, for mem_summarize_status."""
    period = _period(memory, from_, to)
    if granularity and from_:
        last = buckets.containing(period.end - 0.001 if to else period.start, granularity, memory.zone)
        period = Period(buckets.containing(period.start, granularity, memory.zone).start, last.end)
    request = summarizing.request_for(memory, period, views.scope_for(memory, type=type), instructions)
    return _job(background.submit(memory, request, store=store))


def mem_summarize_status(memory: Memory, job_id: str) -> str:
    """Whether a summary's job is queued, running, done or failed, with the summary once done. Kept for a day."""
    return _job(background.status(memory, job_id))


def mem_summaries(
    memory: Memory,
    type: str = "",
    granularity: Level | None = None,
    from_: From = "",
    to: To = "",
    limit: Limit = 20,
    offset: Offset = 0,
) -> str:
    """The stored summaries inside a range, newest first."""
    found = stored.within(memory, _period(memory, from_, to), views.scope_for(memory, type=type), granularity)
    return answers.listing("summaries", map(answers.of_summary, islice(found, offset, None)), offset, limit)


def _period(memory: Memory, since: str, until: str) -> Period:
    return ranges.between(since, until, memory.zone)


def _scope(memory: Memory, name: str, level: Level) -> Scope:
    if name and level not in (known := entry_types.get(memory, name)).levels:
        raise BadInput(f"{known.name} is not read by {level}; choose a granularity from {', '.join(known.levels)}.")
    return views.scope_for(memory, type=name)


def _bucket(memory: Memory, bucket: Period) -> Json:
    start, end = (clock.iso(edge, memory.zone) for edge in bucket)
    return {"period": buckets.name(bucket, memory.zone), "start": start, "end": end}


def _buckets(memory: Memory, scope: Scope, period: Period, level: Level) -> Iterator[tuple[Request, Json]]:
    for whole, _, types in views.counted(Timeline(memory, memory.visible, scope), period, level):
        request = Request(start=whole.start, end=whole.end, scope=scope)
        yield request, _bucket(memory, whole) | {"count": sum(types.values())}


def _exact(memory: Memory, scope: Scope, period: Period, level: Level, offset: int, limit: int) -> str:
    """Returns a page of entries grouped by bucket.

    A page is counted in entries, so a bucket may continue on the next.
    """
    line = Timeline(memory, memory.visible, scope)
    visits = ((whole, visit) for whole, part, _ in views.counted(line, period, level) for visit in line.visits(part))
    told = ({"bucket": _bucket(memory, b)} | answers.of_entry(memory, *v) for b, v in islice(visits, offset, None))
    entries, following = answers.page(told, offset, limit)
    grouped = [bucket | {"entries": list(own)} for bucket, own in groupby(entries, lambda entry: entry.pop("bucket"))]
    return payloads.dump({"buckets": grouped, "next_offset": following})


def _summarize_missing(memory: Memory, requests: list[Request]) -> None:
    """Makes the missing summaries. None is begun once the client has waited a while; asking again continues."""
    stop_at = time.monotonic() + _ON_MISS_SECONDS
    for request in islice((request for request in requests if not stored.fresh(memory, request)), MAX_ON_MISS):
        summarizing.summarize(memory, request)
        wake.wake(memory.places)
        if time.monotonic() > stop_at:
            break


def _job(status: background.JobStatus) -> str:
    return answers.dump(msgspec.structs.asdict(status) | {"summary": answers.of_summary(status.summary)})


def register(tools: Tools, write: bool) -> None:
    for reader in (mem_query, mem_buckets, mem_summaries, mem_summarize_status):
        declare(tools, reader)
    if write:
        for payer in (mem_recall, mem_summarize):  # they send entries to the model's provider
            declare(tools, payer, read_only=False, open_world=True)
    else:
        declare(tools, _read_only_recall)
