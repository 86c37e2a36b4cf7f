"""One episode on one day, with what it tells of that day."""

import re
from datetime import datetime

import msgspec

from lib.catalog.timeline import stretches, type_of
from lib.dates import clock
from lib.dates.buckets import Period
from lib.formats import digest
from lib.formats.episode import Episode
from lib.formats.kinds import EXTRACTED, NOT_WORK
from lib.formats.segments import Decision
from lib.memory import Memory
from lib.privacy.redaction import redact
from lib.text import clip, one_line
from wiki.extraction import answers, sections
from wiki.knowledge import item_id, left_standing
from wiki.periods.material import segments_in

_OVERVIEW_CHARACTERS = 300
_OPENING_CHARACTERS = 4000


class DayEntry(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    type: str
    project: str
    title: str
    start: datetime
    end: datetime
    minutes: int
    """Worked on this day, breaks left out."""
    resumed: bool
    """Whether it began before this day."""
    path: str
    tags: list[str]
    overview: str
    done: list[str]
    decisions: list[Decision]
    open_threads: list[str]


def entry(memory: Memory, episode: Episode, period: Period) -> DayEntry:
    """Describes an episode's work in `period`, which is part of one day, as `Timeline.visits` gives it."""
    spans = [span for span in stretches(episode, memory.zone) if period.meets(*span)] or [
        Period(period.start, period.start)
    ]
    title = episode.title
    if parts := segments_in(memory, episode, period):
        summaries, holding = [part.summary for part in parts], left_standing(parts)
        overview = summaries[-1].overview
        done = [text for summary in summaries for text in summary.done]
        decisions = [one for said in summaries for one in said.decisions if item_id("decision", one.what) in holding]
        threads = [text for kind, text in holding.values() if kind == "thread"]
    elif digest.is_current(episode):
        overview, done = _of_digest(memory, episode, spans[0].start)
        _, decisions, threads = sections.of(redact(episode.body) if episode.end <= period.end else "")  # the user's
    else:
        # A report without segments dates nothing, so its details go where it ends.
        is_told_here = episode.kind not in NOT_WORK and not episode.items("segments") and episode.end <= period.end
        # Redacted before it is taken apart, since a line of a private passage, or half a key, is not known for one.
        body = redact(episode.body if is_told_here else episode.body[:_OPENING_CHARACTERS])
        done, decisions, threads = sections.of(body if is_told_here else "")
        overview = _overview(episode, body)
        if episode.kind in EXTRACTED and (read := answers.extraction(memory, episode, published=False)):
            overview = one_line(read.summary) or overview
            if episode.kind == "minutes":  # the user's own headings and labels go first, unless they mark only some
                decisions = max(decisions, list(map(Decision, read.decisions)), key=len)
                threads = max(threads, list(map(str, read.actions)), key=len)
            elif episode.kind == "diary" and not episode.text("title"):
                title = clip(one_line(read.title), 80) or title
    return DayEntry(
        id=episode.id,
        kind=episode.kind,
        type=type_of(episode),
        project=episode.project,
        title=title,
        start=clock.local(spans[0].start, memory.zone),
        end=clock.local(max(span.end for span in spans), memory.zone),
        minutes=round(sum(span.end - span.start for span in spans) / 60),
        resumed=clock.day(episode.start, memory.zone) < clock.day(spans[0].start, memory.zone),
        path=episode.path,
        tags=episode.items("tags"),
        overview=overview,
        done=list(dict.fromkeys(done)),
        decisions=list(dict.fromkeys(decisions)),
        open_threads=list(dict.fromkeys(threads)),
    )


def _of_digest(memory: Memory, episode: Episode, moment: float) -> tuple[str, list[str]]:
    """Returns a day's overview and steps. Of a session of several days, the overview is that day's fullest outcome."""
    body = redact(episode.body)
    steps = digest.steps(body, clock.day(moment, memory.zone))
    conclusion = digest.overview(body, _OVERVIEW_CHARACTERS)
    if clock.day(episode.start, memory.zone) == clock.day(episode.end, memory.zone):
        return conclusion, steps
    outcomes = [step.partition(digest.ARROW)[2] for step in steps]
    if conclusion and any(outcome[:40] == conclusion[:40] for outcome in outcomes):
        return conclusion, steps
    return max(outcomes, key=len, default="") or next(iter(steps), ""), steps


def _overview(episode: Episode, body: str) -> str:
    """The first paragraph, less its headings, its quotations, its labelled lines and what the title already says."""
    paragraph = re.sub(r"(?m)^(?:#+ |>|```|~~~).*$", "", body[:_OPENING_CHARACTERS]).strip().partition("\n\n")[0]
    lines = map(sections.words_of, paragraph.splitlines())
    kept = [line for line in lines if episode.title not in (line, line.partition(": ")[2])]
    if episode.kind not in NOT_WORK:
        kept = [line for line in kept if not sections.LABELLED.fullmatch(line)]
    return clip(one_line((" / " if sections.BULLET.match(paragraph) else " ").join(kept)), _OVERVIEW_CHARACTERS)
