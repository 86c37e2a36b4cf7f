"""Writes a digest: a session's title, conclusion, and what was asked and what came of it, with no model."""

from collections import defaultdict
from datetime import tzinfo

from lib import excerpts
from lib.dates import clock
from lib.formats.digest import ARROW
from lib.formats.store_settings import Language
from lib.markdown import code, inline
from session import conclusions, titles
from session.capture import report
from session.capture.outline import Outline, Step
from session.capture.report import WORDS, ReportText, ReportWords

_CONCLUSION_CHARACTERS = 1600
_REQUEST_COLUMNS, _OUTCOME_COLUMNS = 200, 240
_COMMANDS_OF_A_STEP, _ASIDES_OF_A_STEP = 3, 3


def digest(outline: Outline, language: Language, zone: tzinfo) -> ReportText:
    words = WORDS[language]
    standing = [step for step in outline.steps if not step.exchange.taken_back]
    conclusion = conclusions.conclusion(step.exchange for step in standing)
    if standing and standing[0].plan and conclusions.length(standing[0].exchange.outcome) >= conclusions.SUBSTANTIAL:
        conclusion = standing[0].exchange.outcome  # the plan gives the title, so its outcome is the overview
    title = excerpts.shorten(outline.title, titles.COLUMNS) or titles.title(
        [text for step in standing for text in step.requests] or outline.in_own_words or outline.requests,
        standing[0].plan if standing else "",
        outline.plans,
        [subject for step in standing for subject in step.commits],
        outline.branch,
        conclusion,
    )
    return report.document(
        title,
        {
            words.overview: [excerpts.quotation(conclusion, _CONCLUSION_CHARACTERS)] if conclusion else [],
            words.done: by_day(outline, words, zone),
            words.files: report.files(outline, {}, words),
            words.notes: [*report.commits(outline, words), f"- {words.digest}"],
        },
    )


def by_day(outline: Outline, words: ReportWords, zone: tzinfo) -> list[str]:
    """Lists the turns, under a heading for each day if there are several.

    A turn that ran past midnight is on both days, with its outcome on the second.
    """
    days: dict[str, list[str]] = defaultdict(list)
    shown: set[str] = set()
    for step in outline.steps:
        began = max(step.exchange.at, outline.start)
        first, last = clock.day(began, zone), clock.day(max(began, step.answered_at), zone)
        asked = _request(step.exchange.request, step.plan, words)
        if step.exchange.taken_back:
            days[first].append(f"- {clock.local(began, zone):%H:%M} **{words.taken_back}**: {asked}")
            continue
        if first != last:
            days[first].append(f"- {clock.local(began, zone):%H:%M} {asked}")
        outcome = inline(excerpts.gist(step.exchange.outcome, _OUTCOME_COLUMNS))
        if said := ARROW.join(filter(None, (asked, outcome))):
            when = clock.local(began if first == last else step.answered_at, zone)
            asides = [f"{words.request}: {_request(text, '', words)}" for text in step.asides[:_ASIDES_OF_A_STEP]]
            days[last].append("\n  - ".join([f"- {when:%H:%M} {said}", *asides, *_commands(step, shown, words)]))
    is_dated = clock.day(outline.start, zone) != clock.day(outline.end, zone)
    return [line for day in sorted(days) for line in [f"\n### {day}\n"] * is_dated + report.some(days[day], words)]


def _request(text: str, plan: str, words: ReportWords) -> str:
    return inline(excerpts.shorten(f"{words.plan}: {plan}" if plan else excerpts.words(text[:1000]), _REQUEST_COLUMNS))


def _commands(step: Step, shown: set[str], words: ReportWords) -> list[str]:
    """Lists a turn's most important commands, and adds them to `shown`. Each is listed once, unless it fails."""
    notable = [(text, one) for text, one in step.commands.items() if one.weight and (one.error or text not in shown)]
    best = sorted(notable, key=lambda pair: (-bool(pair[1].error), -pair[1].weight))[:_COMMANDS_OF_A_STEP]
    lines = []
    for text, command in (pair for pair in notable if pair in best):
        verdict = words.failed if command.failed else words.failed_before
        lines.append(f"{words.ran} {code(text)}" + f" — {verdict}: {code(command.error)}" * bool(command.error))
        shown.add(text)
    return lines
