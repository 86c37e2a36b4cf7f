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
_OPENING_CHARACTERS = 4000
_UNSTRUCTURED = ("web", "diary")
_DONE = re.compile(r"done|\bdid\b|requests|やったこと|依頼|完成|做了|请求", re.IGNORECASE)
_DECIDED = re.compile(r"decision|decided|決定|决定|决策", re.IGNORECASE)
_OPEN = re.compile(r"\bopen\b|\bnext\b|to-?do|action|課題|アクション|宿題|待办|未完|下一步|遗留", re.IGNORECASE)
_BULLET = re.compile(r"([ \t]*)(?:[-*+]|\d+[.)]) +(?:\[([ xX])\] +)?(.+)")
_LABELLED = re.compile(
    r"(decision|decided|to-?do|action|next|決定事?項?|アクション|宿題|决定|待办)[:：] *(.+)", re.IGNORECASE
)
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
    if summaries := [segment.summary for segment in segments_in(memory, episode, period)]:
        overview = summaries[-1].overview
        done = [text for summary in summaries for text in summary.done]
        decisions = [decision for summary in summaries for decision in summary.decisions]
        threads = [text for summary in summaries for text in summary.open_threads]
    else:
        # A report without segments dates nothing, so its details go where it ends.
        is_told_here = episode.kind not in _UNSTRUCTURED and not episode.items("segments") and episode.end <= period.end
        # Redacted before it is taken apart, since a line of a private passage, or half a key, is not known for one.
        body = redact(episode.body if is_told_here else episode.body[:_OPENING_CHARACTERS])
        overview = _overview(episode, body)
        done, decisions, threads = _sections(body if is_told_here else "")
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


def _overview(episode: Episode, body: str) -> str:
    """The first paragraph, less its headings, its quotations, its labelled lines and what the title already says."""
    paragraph = re.sub(r"(?m)^(?:#+ |>|```|~~~).*$", "", body[:_OPENING_CHARACTERS]).strip().partition("\n\n")[0]
    lines = [_unescaped(bullet[3] if (bullet := _BULLET.fullmatch(line)) else line) for line in paragraph.splitlines()]
    kept = [line for line in lines if episode.title not in (line, line.partition(": ")[2])]
    if episode.kind not in _UNSTRUCTURED:
        kept = [line for line in kept if not _LABELLED.fullmatch(line)]
    return clip(one_line((" / " if _BULLET.match(paragraph) else " ").join(kept)), _OVERVIEW_CHARACTERS)


def _unescaped(markdown: str) -> str:
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", markdown.strip())


def _bullets(body: str) -> Iterator[tuple[str, bool, str]]:
    """Each unticked bullet's heading, whether it is nested, and its text. A label stands for a heading."""
    heading = ""
    for line in body.splitlines():
        bullet = _BULLET.fullmatch(line)
        text = _unescaped(bullet[3] if bullet else line)
        if line.startswith("##"):
            heading = line
        elif bullet and bullet[2] in ("x", "X"):
            continue
        elif labelled := _LABELLED.fullmatch(text):
            yield labelled[1], False, labelled[2]
        elif bullet:
            yield heading, bool(bullet[1]), text


def _sections(body: str) -> tuple[list[str], list[Decision], list[str]]:
    """What a digest, a predecessor's report, minutes or an entry list under the usual headings and labels."""
    done, decisions, threads = [], list[Decision](), []
    just_decided = False
    for heading, nested, text in _bullets(body):
        if just_decided and (reason := _REASON.fullmatch(text)):
            decisions[-1] = Decision(decisions[-1].what, reason[1])
        elif not nested:
            if just_decided := bool(_DECIDED.search(heading)):
                decisions.append(Decision(text))
            elif _OPEN.search(heading):
                threads.append(text)
            elif _DONE.search(heading):
                done.append(text)
    return done, decisions, threads
