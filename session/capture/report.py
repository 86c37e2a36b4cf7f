"""Writes a session's report from its segments. A digest shares its headings and some of its lists."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple, get_args

from lib.dates import clock
from lib.formats.segments import Segment, item_id, left_standing
from lib.formats.store_settings import Language
from lib.markdown import code, inline
from lib.text import clip, one_line
from session.capture.outline import Outline

MOST_LINES = 40
"""In a list that code fills. What a model wrote is never cut."""


class ReportWords(NamedTuple):
    overview: str
    done: str
    decisions: str
    threads: str
    files: str
    notes: str
    reason: str
    evidence: str
    overturned: str
    changed: str
    read: str
    commit: str
    request: str
    outcome: str
    plan: str
    taken_back: str
    ran: str
    failed: str
    failed_before: str
    more: str
    digest: str
    shortened: str


_TABLE = tomllib.loads(Path(__file__).with_name("report_words.toml").read_text("utf-8"))
WORDS = {
    language: ReportWords(**{key: row[language] for key, row in _TABLE.items()}) for language in get_args(Language)
}


class ReportText(NamedTuple):
    title: str
    body: str


def document(title: str, sections: dict[str, list[str]]) -> ReportText:
    title = clip(one_line(title), 80)
    parts = [f"## {heading}\n\n" + "\n".join(lines).strip() for heading, lines in sections.items() if lines]
    return ReportText(title, "\n\n".join([f"# {inline(title)}", *parts]) + "\n")


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {line}" for line in dict.fromkeys(map(inline, texts)) if line]


def some(lines: list[str], words: ReportWords) -> list[str]:
    """Returns the lines, or only the first and the last ones if there are too many."""
    if len(lines) <= MOST_LINES:
        return lines
    half = MOST_LINES // 2
    return [*lines[:half], f"- {words.more.format(len(lines) - MOST_LINES)}", *lines[-half:]]


def files(outline: Outline, notes: dict[str, str], words: ReportWords) -> list[str]:
    roles = dict.fromkeys(outline.changed, words.changed)
    roles |= {path: words.read for path in outline.read if path not in roles and (path in notes or not notes)}
    return some([f"- {code(path)} — {inline(notes.get(path, '')) or role}" for path, role in roles.items()], words)


def commits(outline: Outline, words: ReportWords) -> list[str]:
    return some([f"- {words.commit} {code(sha)}: {inline(text)}" for sha, text in outline.commits.items()], words)


def _decisions(segments: list[Segment], words: ReportWords) -> list[str]:
    """Lists the decisions, with those that still stand first."""
    made = {item_id("decision", one.what): one for s in segments for one in s.summary.decisions if one.what.strip()}
    holding, lines = left_standing(segments), []
    for key, one in sorted(made.items(), key=lambda item: item[0] not in holding):
        lines.append(f"- {inline(one.what)}" if key in holding else f"- **{words.overturned}**: {inline(one.what)}")
        details = {words.reason: one.reason, words.evidence: one.evidence}
        lines += [f"  - **{label}**: {inline(text)}" for label, text in details.items() if text.strip()]
    return lines


def _by_day(bullets: Iterable[tuple[float, str]], zone: tzinfo) -> list[str]:
    """Lists the bullets, under a heading for each day if there are several days."""
    days: dict[str, dict[str, None]] = defaultdict(dict)
    for moment, bullet in bullets:
        days[clock.day(moment, zone)][bullet] = None
    return [line for day, lines in days.items() for line in [f"\n### {day}\n"] * (len(days) > 1) + list(lines)]


def report(outline: Outline, segments: list[Segment], language: Language, zone: tzinfo) -> ReportText:
    words, summaries = WORDS[language], [segment.summary for segment in segments]
    done = [(segment.start, bullet) for segment in segments for bullet in _bullets(segment.summary.done)]
    notes = {outline.relative(file.path.strip("` ")): file.note for summary in summaries for file in summary.files}
    remarks = _bullets(note for summary in summaries for note in summary.notes) + commits(outline, words)
    return document(
        summaries[-1].title,
        {
            words.overview: [inline(summaries[-1].overview)],
            words.done: _by_day(done, zone) or _requests(outline, words),
            words.decisions: _decisions(segments, words),
            words.threads: _bullets(text for kind, text in left_standing(segments).values() if kind == "thread"),
            words.files: files(outline, notes, words),
            words.notes: remarks + [f"- {words.shortened}"] * any(segment.shortened for segment in segments),
        },
    )


def _requests(outline: Outline, words: ReportWords) -> list[str]:
    asked = (text for step in outline.steps if not step.exchange.taken_back for text in step.requests)
    return some([f"- {words.request}: {inline(clip(one_line(text), 400))}" for text in asked], words)
