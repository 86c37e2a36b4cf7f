"""One episode on one day, with what it tells of that day."""

import re
from collections.abc import Iterator
from datetime import datetime

import msgspec

from lib import clock
from lib.buckets import Period
from lib.episode import Episode
from lib.memory import Memory
from lib.redaction import redact
from lib.segments import Decision
from lib.text import clip, one_line
from lib.timeline import stretches, type_of
from wiki.periods.material import segments_in

_OVERVIEW_CHARACTERS = 300
_DONE = re.compile(r"done|\bdid\b|requests|やったこと|依頼|完成|做了|请求", re.IGNORECASE)
_DECIDED = re.compile(r"decision|decided|決定|决定|决策", re.IGNORECASE)
_OPEN = re.compile(r"\bopen\b|\bnext\b|to-?do|action|課題|アクション|宿題|待办|未完|下一步|遗留", re.IGNORECASE)
_BULLET = re.compile(r"([ \t]*)(?:[-*+]|\d+[.)]) +(?:\[([ xX])\] +)?(.+)")
_REASON = re.compile(r"\**(?:reason|why|理由|原因)\**[:：]\** *(.+)", re.IGNORECASE)


class Entry(msgspec.Struct, frozen=True, kw_only=True):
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


def entry(memory: Memory, episode: Episode, period: Period) -> Entry:
    """`period` is the part of one day that is asked about, as `Timeline.visits` gives it."""
    spans = [span for span in stretches(episode, memory.zone) if period.meets(*span)] or [Period(*period[:1] * 2)]
    summaries = [segment.summary for segment in segments_in(memory, episode, period)]
    if summaries:
        overview = summaries[-1].overview
        done = [text for summary in summaries for text in summary.done]
        decisions = [decision for summary in summaries for decision in summary.decisions]
        threads = [text for summary in summaries for text in summary.open_threads]
    else:
        overview = _overview(episode)
        # A report without segments dates nothing, so its details go where it ends.
        is_told_here = (
            episode.kind not in ("web", "diary") and not episode.items("segments") and episode.end <= period.end
        )
        done, decisions, threads = _sections(episode.body if is_told_here else "")
    return Entry(
        id=episode.id,
        kind=episode.kind,
        type=type_of(episode),
        project=episode.project,
        title=episode.title,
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


def _overview(episode: Episode) -> str:
    """The first paragraph that is neither a heading nor a quotation, unless the title says the same."""
    lines = re.sub(r"(?m)^(?:#+ |>|```|~~~).*$", "", episode.body[:4000])
    first = one_line(re.sub(r"(?m)^[-*+] ", "", lines.strip().partition("\n\n")[0]))
    if len(first) > _OVERVIEW_CHARACTERS:
        return clip(redact(first), _OVERVIEW_CHARACTERS)  # half a secret would no longer be known for one
    return "" if first == episode.title else first


def _bullets(body: str) -> Iterator[tuple[str, bool, str]]:
    """Each unticked bullet's heading, whether it is nested, and its text."""
    heading = ""
    for line in body.splitlines():
        if line.startswith("##"):
            heading = line
        elif (bullet := _BULLET.fullmatch(line)) and bullet[2] not in ("x", "X"):
            yield heading, bool(bullet[1]), re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", bullet[3].strip())


def _sections(body: str) -> tuple[list[str], list[Decision], list[str]]:
    """What a digest, a predecessor's report or minutes list under the usual headings."""
    done, decisions, threads = [], list[Decision](), []
    for heading, nested, text in _bullets(body):
        if _DECIDED.search(heading):
            if not nested:
                decisions.append(Decision(text))
            elif decisions and (reason := _REASON.fullmatch(text)):
                decisions[-1] = Decision(decisions[-1].what, reason[1])
        elif _OPEN.search(heading) and not nested:
            threads.append(text)
        elif _DONE.search(heading) and not nested:
            done.append(text)
    return done, decisions, threads
