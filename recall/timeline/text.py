"""The timeline, summaries and the stand-up as Markdown, for a terminal or an agent."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from lib.catalog.timeline import Scope
from lib.formats.episode import NO_PROJECT
from lib.formats.periods import Line
from lib.formats.segments import Decision
from lib.markdown import inline
from recall.suggest import suggestions
from recall.timeline.entries import DayEntry
from recall.timeline.standup import Place, Standup
from recall.timeline.views import Bucket, View
from wiki.periods.stored import ShownSummary

_HEADINGS = {
    "decisions": "Decisions",
    "conclusions": "Conclusions",
    "todos": "To-dos",
    "state_changes": "State changes",
}
_MAX_CITED = 4
_LAST_STEPS = 3


def _blocks(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _if(condition: object, text: str) -> str:
    return text if condition else ""


def _list(heading: str, lines: Iterable[str]) -> str:
    return f"{heading}\n{body}" if (body := "\n".join(lines)) else ""


def _scope(scope: Scope) -> str:
    names = [name for name in (*scope.kinds, scope.type, scope.project) if name]
    return f" ({inline(', '.join(names))})" if names else ""


def _decision(decision: Decision) -> str:
    return inline(decision.what) + (f" — {inline(decision.reason)}" if decision.reason else "")


def _cited(line: Line) -> str:
    sources = "".join(f" `{source}`" for source in line.sources[:_MAX_CITED])
    return f"- {inline(line.text)}{sources}{_if(line.sources[_MAX_CITED:], ' …')}"


def summary(told: ShownSummary) -> str:
    return _blocks(
        f"## Summary of {told.period}{_scope(told.scope)}",
        _if(told.instructions, f"Instructions: {inline(told.instructions)}"),
        inline(told.overview),
        *(_list(f"### {heading}", map(_cited, getattr(told, section))) for section, heading in _HEADINGS.items()),
        _if(told.keywords, f"Keywords: {inline(', '.join(told.keywords))}"),
        f"Summarized by a model from {len(told.inputs)} episode{_if(len(told.inputs) != 1, 's')}."
        + _if(told.shortened, f" {len(told.shortened)} had to be shortened to fit.")
        + _if(told.stale, " **Stale**: the period has changed since."),
    )


def _bucket(bucket: Bucket, *, titles: bool) -> Iterator[str]:
    yield f"- **{bucket.period}** " + inline(", ".join(f"{name} {count}" for name, count in bucket.types.items()))
    if titles:
        yield from (f"  - {inline(first.title)} `{first.id}`" for first in bucket.highlights)
        if bucket.count > len(bucket.highlights):
            yield "  - …"


def _entry(entry: DayEntry) -> Iterator[str]:
    times = "–".join(dict.fromkeys(f"{moment:%H:%M}" for moment in (entry.start, entry.end)))
    about = inline(", ".join(filter(None, (entry.type, entry.project, _if(entry.resumed, "resumed")))))
    yield f"- {times} **{inline(entry.title)}** ({about}) `{entry.id}`"
    yield from (f"  - {inline(text)}" for text in entry.done or filter(None, [entry.overview]))
    yield from (f"  - Decided: {_decision(decision)}" for decision in entry.decisions)
    yield from (f"  - Left open: {inline(text)}" for text in entry.open_threads)


def view(shown: View, *, with_buckets: bool = False) -> str:
    """Writes a view as Markdown. Where entries are listed, buckets are left out unless they were asked for."""
    rows = (line for bucket in shown.buckets for line in _bucket(bucket, titles=not shown.entries))
    days = groupby(shown.entries, lambda entry: entry.start.date())
    return _blocks(
        f"# {shown.period or 'Timeline'} ({shown.timezone})",
        _if(not shown.buckets, "Nothing is recorded here."),
        *map(summary, shown.summaries),
        _if(with_buckets or not shown.entries, _list(f"## By {shown.level}", rows)),
        *(_list(f"## {day:%A %Y-%m-%d}", (line for e in entries for line in _entry(e))) for day, entries in days),
        _list("## Suggestions", map(suggestions.line, shown.suggestions)),
        _if(shown.more, "There is more than is shown; ask for a shorter period."),
    )


def _work(entry: DayEntry, steps: slice = slice(None)) -> Iterator[str]:
    yield f"- {inline(entry.title)} `{entry.id}`"
    yield from (f"  - {inline(text)}" for text in entry.done[steps] or filter(None, [entry.overview]))


def _heading(project: str, entries: list[DayEntry]) -> str:
    """Returns a project's heading. Work of no project goes under its types, such as Minutes, worklog."""
    if project == NO_PROJECT:
        return "## Outside any project"
    return f"## {inline(project or ', '.join(dict.fromkeys(entry.type for entry in entries)).capitalize())}"


def _place(place: Place) -> str:
    branch = _if(place.branch, f" on {inline(place.branch)}")
    threads = (f"- Open: {inline(text)}" for text in place.open_threads)
    heading = f"{_heading(place.project, [place.last])}{branch}, {place.at:%a %Y-%m-%d %H:%M}"
    return _list(heading, [*_work(place.last, slice(-_LAST_STEPS, None)), *threads])


def now(places: list[Place]) -> str:
    return _blocks("# Where was I?", *map(_place, places), _if(not places, "No work is recorded yet."))


def standup(report: Standup, *, with_now: bool = True) -> str:
    if report.day is None:
        return _blocks("No work is recorded before today.", _if(report.now, now(report.now)))
    blocks = [f"# Stand-up: {report.day:%A %Y-%m-%d}", _if(not report.projects, "No work is recorded on that day.")]
    for project in report.projects:
        earlier = [f"- ({project.more} earlier entries)"] if project.more else []
        blocks += [
            _heading(project.project, project.work),
            _list("### Work", [*earlier, *(line for entry in project.work for line in _work(entry))]),
            _list("### Decisions", (f"- {_decision(decision)}" for decision in project.decisions)),
            _list("### Open threads", (f"- {inline(text)}" for text in project.open_threads)),
        ]
    is_news = any(place.at.date() > report.day for place in report.now)  # otherwise it would say the same again
    return _blocks(*blocks, _if(with_now and is_news, now(report.now)))
