"""Has a model summarize a period: in one call if it fits, else in parts that are then combined."""

import time
from collections.abc import Callable
from functools import partial

import msgspec

from lib import model
from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets
from lib.dates.buckets import Period
from lib.errors import BadInput, Problem
from lib.formats.facts import Fact
from lib.formats.periods import SECTIONS, Content, Line, PeriodSummary, Request
from lib.memory import Memory
from lib.model.answers import invalid
from lib.privacy.redaction import redact
from lib.store import saving
from lib.text import clean, nfc, one_line
from wiki.pages.page import prompt
from wiki.periods import material, stored
from wiki.periods.material import Excerpt

MAX_CALLS = 32
MAX_FIRST_CALLS = 24
"""The rest are kept for combining."""
MAX_INSTRUCTION_CHARACTERS = 2000
MAX_KEYWORDS = 20
_TOKENS_PER_LINE = 70


class Cited(msgspec.Struct, frozen=True):
    text: str
    sources: tuple[int, ...] = ()


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    overview: str
    decisions: tuple[Cited, ...] = ()
    conclusions: tuple[Cited, ...] = ()
    todos: tuple[Cited, ...] = ()
    state_changes: tuple[Cited, ...] = ()
    keywords: tuple[str, ...] = ()


Ask = Callable[[str, str], Answer]
"""Takes the instructions and the text."""


def ask_model(memory: Memory, instructions: str, text: str) -> Answer:
    answer = model.ask(memory, "timeline", instructions, text, Answer)
    lines = (cited.text for name in SECTIONS for cited in getattr(answer, name))
    if not any(map(one_line, (answer.overview, *lines))):
        raise invalid("was an empty summary")
    return answer


def request_for(memory: Memory, period: Period, scope: Scope, instructions: str = "") -> Request:
    """Builds a request. A period with an open end lasts until midnight, so that asking twice is one request."""
    if period.end == buckets.ALWAYS.end:
        period = Period(period.start, buckets.containing(max(period.start, time.time()), "day", memory.zone).end)
    if period.start == buckets.ALWAYS.start:
        raise BadInput("A summary needs a period; name one, such as yesterday or 2026-03, or say when it begins.")
    if len(instructions) > MAX_INSTRUCTION_CHARACTERS:
        raise BadInput(f"The instructions are longer than {MAX_INSTRUCTION_CHARACTERS} characters; shorten them.")
    return Request(
        start=period.start, end=period.end, scope=scope, instructions=redact(nfc(clean(instructions))).strip()
    )


def check(memory: Memory, request: Request) -> None:
    """Raises any reason against making this summary that is known without a model call."""
    if model.backend_for(memory, "timeline") is None:
        raise Problem("A summary needs a model, and none is set up; install Codex or Claude Code, or set `backend`.")
    if not Timeline(memory, memory.public, request.scope).count(request.period):
        name = buckets.name(request.period, memory.zone)
        raise BadInput(f"There is nothing in {name} that a model may read; choose another period, or filter less.")
    plain = model.room(memory, _instructions(memory, msgspec.structs.replace(request, instructions="")), Answer)
    if model.tokens(request.instructions) > plain // 2:
        raise BadInput("The instructions leave the model no room to read; shorten them, or raise `context_tokens`.")


def summarize(memory: Memory, request: Request, *, store: bool = True) -> stored.ShownSummary:
    """The period's summary, made now unless a fresh one is stored."""
    return stored.shown(memory, make(memory, request, partial(ask_model, memory), store=store), stale=False)


def make(memory: Memory, request: Request, ask: Ask, *, store: bool) -> Fact[PeriodSummary]:
    if fact := stored.fresh(memory, request):
        return fact
    check(memory, request)
    timeline = Timeline(memory, memory.public, request.scope)
    inputs, records = timeline.fingerprints(request.period), material.records(memory, timeline, request.period)
    instructions = _instructions(memory, request)
    room = model.room(memory, instructions, Answer)
    items, shortened = records, list[str]()
    # Shorter summaries were not written to these instructions, so they stand in only if the records are too many.
    if not request.instructions or len(list(material.batches(records, room))) > MAX_FIRST_CALLS:
        items, shortened = _built_on_shorter(memory, timeline, request)
    shortened += [source for item in items if item.tokens > room for source in item.sources]
    content = _condense(items, room, partial(ask, instructions))
    if not memory.public.has_all(inputs):
        raise Problem("Part of the period was removed while it was being summarized; ask again.")
    summary = PeriodSummary(request=request, content=content, shortened=tuple(dict.fromkeys(shortened)))
    subject, checksum = request.subject, material.checksum(records)
    if store:
        return saving.save_fact(memory, subject, checksum, inputs, summary)
    kind, host = PeriodSummary.TYPE, memory.host
    return Fact(
        type=kind, subject=subject, fingerprint=checksum, inputs=inputs, host=host, at=time.time(), answer=summary
    )


def _instructions(memory: Memory, request: Request) -> str:
    lines = max(2, min(60, model.answer_room(memory) // _TOKENS_PER_LINE - 2))
    parts = [
        prompt(memory, "period"),
        f"Period: {buckets.name(request.period, memory.zone)}. At most {lines} lines in all.",
    ]
    if request.instructions:
        parts.append(f"The reader's wishes decide focus, length and language: {request.instructions}")
    return "\n".join(parts)


def _built_on_shorter(memory: Memory, timeline: Timeline, request: Request) -> tuple[list[Excerpt], list[str]]:
    """The fresh summaries of parts of the period, longest first, and the records of the time between them."""
    parts: dict[Period, PeriodSummary] = {}
    for other in sorted(stored.requests(memory, request.period), key=lambda other: other.start - other.end):
        is_part = other.scope == request.scope and not other.instructions and other.period != request.period
        is_free = is_part and not any(period.meets(*other.period) for period in parts)
        if is_free and (fact := stored.fresh(memory, other)):
            parts[other.period] = fact.answer
    items: list[Excerpt] = []
    reached = request.start
    for period in sorted(parts):
        items += material.records(memory, timeline, Period(reached, period.start)) if reached < period.start else []
        items += material.lines_of(parts[period].content, buckets.name(period, memory.zone))
        reached = period.end
    items += material.records(memory, timeline, Period(reached, request.end)) if reached < request.end else []
    return list(dict.fromkeys(items)), [episode for part in parts.values() for episode in part.shortened]


def _condense(items: list[Excerpt], room: int, ask: Callable[[str], Answer]) -> Content:
    """Summarizes in rounds, each reading the lines of the last.

    If the rounds stop shrinking, or the calls run out, the parts are joined as they are.
    """
    batches, calls = list(material.batches(items, room)), 0
    if len(batches) > MAX_FIRST_CALLS:
        raise BadInput(
            f"Reading this period takes {len(batches)} model calls, and the limit is {MAX_FIRST_CALLS}; "
            "summarize its days or weeks first, or raise `context_tokens`."
        )
    while True:
        parts = [_cited(ask(material.numbered(batch)), batch) for batch in batches]
        calls += len(parts)
        lines = list(dict.fromkeys(item for part in parts for item in material.lines_of(part)))
        batches = list(material.batches(lines, room))
        if len(batches) >= len(parts) or calls + len(batches) > MAX_CALLS:
            return _joined(parts)


def _cited(answer: Answer, batch: list[Excerpt]) -> Content:
    """Turns item numbers into episode ids. A number that we did not supply is dropped."""

    def line(cited: Cited) -> Line:
        items = batch if len(batch) == 1 else [batch[n - 1] for n in cited.sources if 1 <= n <= len(batch)]
        return Line(one_line(cited.text), tuple(dict.fromkeys(source for item in items for source in item.sources)))

    sections = {name: tuple(line(c) for c in getattr(answer, name) if one_line(c.text)) for name in SECTIONS}
    return Content(overview=one_line(answer.overview), keywords=tuple(map(one_line, answer.keywords)), **sections)


def _joined(parts: list[Content]) -> Content:
    def section(name: str) -> tuple[Line, ...]:
        sources: dict[str, list[str]] = {}
        for line in (line for part in parts for line in part.sections[name]):
            sources.setdefault(line.text, []).extend(line.sources)
        return tuple(Line(text, tuple(dict.fromkeys(ids))) for text, ids in sources.items())

    keywords = tuple(dict.fromkeys(word for part in parts for word in part.keywords if word))[:MAX_KEYWORDS]
    overview = " ".join(dict.fromkeys(part.overview for part in parts))
    return Content(overview=overview, keywords=keywords, **{name: section(name) for name in SECTIONS})
