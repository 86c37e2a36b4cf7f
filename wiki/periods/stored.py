"""The summaries in the store: which exist, which may be shown, and which are still true to their inputs."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets, clock
from lib.dates.buckets import Level, Period
from lib.formats import facts
from lib.formats.facts import Fact
from lib.formats.periods import Line, PeriodSummary, Request
from lib.memory import Memory
from wiki.periods import material

_SCHEMA = """
CREATE TABLE periods_stored (subject TEXT PRIMARY KEY, start REAL NOT NULL, end REAL NOT NULL, request BLOB NOT NULL);
CREATE INDEX periods_by_start ON periods_stored (start, end);
"""


class ShownSummary(msgspec.Struct, frozen=True, kw_only=True):
    """A summary as it is shown."""

    id: str
    period: str
    start: datetime
    end: datetime
    level: Level | None
    scope: Scope
    instructions: str
    created: datetime
    stale: bool
    overview: str
    decisions: tuple[Line, ...]
    conclusions: tuple[Line, ...]
    todos: tuple[Line, ...]
    state_changes: tuple[Line, ...]
    keywords: tuple[str, ...]
    inputs: list[str]
    shortened: tuple[str, ...]


def _apply(memory: Memory, batch: list[changes.Change]) -> None:
    db = memory.db
    for subject in changes.fact_subjects(batch, [PeriodSummary.TYPE]):
        db.execute("DELETE FROM periods_stored WHERE subject = ?", (subject,))
        requests = (fact.answer.request for fact in facts.about(db, PeriodSummary, subject).values())
        rows = [(subject, *r.period, msgspec.json.encode(r)) for r in requests if _is_sound(r, subject)]
        db.executemany("REPLACE INTO periods_stored VALUES (?, ?, ?, ?)", rows)


SUMMARIES = Derived(name="periods", version=1, schema=_SCHEMA, apply=_apply)


def _is_sound(request: Request, subject: str) -> bool:
    return request.subject == subject and buckets.ALWAYS.start <= request.start < request.end <= buckets.ALWAYS.end


def requests(memory: Memory, period: Period, *, exactly: bool = False) -> list[Request]:
    """Returns the requests of the summaries inside a period: newest first, then the least narrowed first."""
    SUMMARIES.update(memory)
    where = "start = ?1 AND end = ?2" if exactly else "start >= ?1 AND start < ?2 AND end <= ?2"
    rows = memory.db.execute(
        f"SELECT request FROM periods_stored WHERE {where} ORDER BY end DESC, start, length(request), subject", period
    )
    return [msgspec.json.decode(row[0], type=Request) for row in rows]


def is_fresh(memory: Memory, fact: Fact[PeriodSummary]) -> bool:
    """Whether a summary's input is unchanged. A session that only went on after the period does not count."""
    request = fact.answer.request
    timeline = Timeline(memory, memory.public, request.scope)
    present = timeline.fingerprints(request.period)
    if present.keys() != fact.inputs.keys():
        return False
    return (
        present == fact.inputs
        or material.checksum(material.records(memory, timeline, request.period)) == fact.fingerprint
    )


def fresh(memory: Memory, request: Request) -> Fact[PeriodSummary] | None:
    known = facts.about(memory.db, PeriodSummary, request.subject)
    return next((fact for fact in reversed(known.values()) if is_fresh(memory, fact)), None)


def find(memory: Memory, request: Request) -> ShownSummary | None:
    return by_id(memory, request.subject)


def by_id(memory: Memory, subject: str, *, published: bool = False) -> ShownSummary | None:
    """The fresh summary, else the latest stale one that may still be shown."""
    known = facts.about(memory.db, PeriodSummary, subject, published=published)
    latest = [fact for fact in reversed(known.values()) if _is_sound(fact.answer.request, subject)]
    if fact := next((fact for fact in latest if is_fresh(memory, fact)), None):
        return shown(memory, fact, stale=False)
    fact = next((fact for fact in latest if memory.public.has_all(fact.inputs)), None)
    return shown(memory, fact, stale=True) if fact else None


def within(
    memory: Memory, period: Period, scope: Scope, level: Level | None = None, *, exactly: bool = False
) -> Iterator[ShownSummary]:
    """The summaries inside a period, newest first. A scope admits narrower ones too."""
    for request in requests(memory, period, exactly=exactly):
        fits = all(getattr(scope, name) in ("", (), getattr(request.scope, name)) for name in scope.__struct_fields__)
        if (
            fits
            and level in (None, buckets.level_of(request.period, memory.zone))
            and (summary := find(memory, request))
        ):
            yield summary


def shown(memory: Memory, fact: Fact[PeriodSummary], *, stale: bool) -> ShownSummary:
    request, zone = fact.answer.request, memory.zone
    return ShownSummary(
        id=request.subject,
        period=buckets.name(request.period, zone),
        start=clock.local(request.start, zone),
        end=clock.local(request.end, zone),
        level=buckets.level_of(request.period, zone),
        scope=request.scope,
        instructions=request.instructions,
        created=clock.local(fact.at, zone),
        stale=stale,
        inputs=list(fact.inputs),
        shortened=fact.answer.shortened,
        **msgspec.structs.asdict(fact.answer.content),
    )
