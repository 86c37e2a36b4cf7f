"""The timeline, summaries and the stand-up as Markdown, for a terminal or an agent."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from lib import excerpts
from lib.catalog.timeline import Scope
from lib.formats.episode import NO_PROJECT
from lib.formats.periods import Line
from lib.formats.segments import Decision
from lib.markdown import inline
from recall.suggest import suggestions
from recall.timeline import brevity
from recall.timeline.brevity import FULL, Detail
from recall.timeline.entries import DayEntry
from recall.timeline.standup import Place, ProjectDay, Standup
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
_RESUMED_COLUMNS = 80


def _blocks(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _if(condition: object, text: str) -> str:
    return text if condition else ""


def _list(heading: str, lines: Iterable[str]) -> str:
    return f"{heading}\n{body}" if (body := "\n".join(lines)) else ""


def _scope(scope: Scope) -> str:
    names = [name for name in (*scope.kinds, scope.type, scope.project) if name]
    return f" ({inline(', '.join(names))})" if names else ""


def _decision(decision: Decision, detail: Detail) -> str:
    return detail.line(f"{decision.what.rstrip('.。')} — {decision.reason}" if decision.reason else decision.what)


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


def _title(entry: DayEntry, detail: Detail, mark: str = "") -> str:
    """Returns an entry's title. That of a resumed session may name earlier work, so with no steps the day's follows."""
    today = brevity.steps(entry, 1) if entry.resumed and not detail.steps else []
    said = "".join(f" — {inline(excerpts.shorten(text, _RESUMED_COLUMNS))}" for text in today)
    return f"{mark}{inline(entry.title)}{mark}{said}"


def _entry(entry: DayEntry, detail: Detail) -> Iterator[str]:
    times = "–".join(dict.fromkeys(f"{moment:%H:%M}" for moment in (entry.start, entry.end)))
    about = inline(", ".join(filter(None, (entry.type, entry.project, _if(entry.resumed, "resumed")))))
    points = min(detail.points, detail.steps)
    yield f"- {times} {_title(entry, detail, '**')} ({about}) `{entry.id}`"
    yield from (f"  - {detail.line(text)}" for text in brevity.steps(entry, detail.steps))
    yield from (f"  - Decided: {_decision(decision, detail)}" for decision in entry.decisions[:points])
    yield from (f"  - Left open: {detail.line(text)}" for text in entry.open_threads[:points])


def _rest(count: int) -> list[str]:
    return [f"- … and {count} more"] if count > 0 else []


def _entries(entries: list[DayEntry], detail: Detail) -> str:
    shown = brevity.chosen(entries, detail.entries)
    days = groupby(shown, lambda entry: entry.start.date())
    lists = (_list(f"## {day:%A %Y-%m-%d}", (line for e in own for line in _entry(e, detail))) for day, own in days)
    return "\n".join([_blocks(*lists), *_rest(len(entries) - len(shown))])


def view(shown: View, *, with_buckets: bool = False, full: bool = False, advice: str = "`--full` shows all.") -> str:
    """Writes a view as Markdown. Where entries are listed, buckets are left out unless they were asked for.

    The entries are shortened to fit on a screen, unless `full` is set. `advice` then says how to see all.
    """
    rows = (line for bucket in shown.buckets for line in _bucket(bucket, titles=not shown.entries))
    title = f"# {shown.period or 'Timeline'} ({shown.timezone})"

    def write(detail: Detail) -> str:
        return _blocks(title, _entries(shown.entries, detail))

    return _blocks(
        title,
        _if(not shown.buckets, "Nothing is recorded here."),
        *map(summary, shown.summaries),
        _if(with_buckets or not shown.entries, _list(f"## By {shown.level}", rows)),
        (write(FULL) if full else brevity.fitted(write, f"Shortened. {advice}")).removeprefix(title).lstrip(),
        _list("## Suggestions", map(suggestions.line, shown.suggestions)),
        _if(shown.more, "There is more than is shown; ask for a shorter period."),
    )


def _work(entry: DayEntry, detail: Detail, steps: list[str]) -> Iterator[str]:
    yield f"- {_title(entry, detail)} `{entry.id}`"
    yield from (f"  - {detail.line(text)}" for text in steps)


def _heading(project: str, entries: list[DayEntry]) -> str:
    """Returns a project's heading. Work of no project goes under its types, such as Minutes, worklog."""
    if project == NO_PROJECT:
        return "## Outside any project"
    return f"## {inline(project or ', '.join(dict.fromkeys(entry.type for entry in entries)).capitalize())}"


def _place(place: Place, detail: Detail) -> str:
    branch = _if(place.branch, f" on {inline(place.branch)}")
    threads = (f"- Open: {detail.line(text)}" for text in place.open_threads[: detail.points])
    heading = f"{_heading(place.project, [place.last])}{branch}, {place.at:%a %Y-%m-%d %H:%M}"
    steps = place.last.done[-min(_LAST_STEPS, detail.steps or 1) :] or brevity.steps(place.last, 1)
    return _list(heading, [*_work(place.last, detail._replace(steps=1), steps), *threads])


def now(places: list[Place], detail: Detail = FULL) -> str:
    shown = (_place(place, detail) for place in places[: detail.entries])
    return _blocks("# Where was I?", *shown, _if(not places, "No work is recorded yet."))


def _project(project: ProjectDay, detail: Detail) -> str:
    work = brevity.chosen(project.work, detail.entries)
    lines = [line for entry in work for line in _work(entry, detail, brevity.steps(entry, detail.steps))]
    lines += _rest(project.more + len(project.work) - len(work))
    heading = _heading(project.project, project.work)
    decisions = [_decision(decision, detail) for decision in project.decisions[::-1][: detail.points][::-1]]
    threads = list(map(detail.line, project.open_threads[: detail.points]))
    if detail.steps <= 1:  # headings would take too much of the screen
        return _list(heading, [*lines, *(f"- Decided: {t}" for t in decisions), *(f"- Open: {t}" for t in threads)])
    return _blocks(
        heading,
        _list("### Work", lines),
        _list("### Decisions", (f"- {text}" for text in decisions)),
        _list("### Open threads", (f"- {text}" for text in threads)),
    )


def _action_items(texts: list[str], detail: Detail) -> str:
    shown = [f"- {inline(text)}" for text in texts[: max(1, detail.points)]]
    return _list("## Action items", [*shown, *_rest(len(texts) - len(shown))])


def standup(report: Standup, *, with_now: bool = True, full: bool = False, advice: str = "`--full` shows all.") -> str:
    """Writes the stand-up. It is shortened to fit on a screen, unless `full` is set."""
    if (day := report.day) is None:
        return _blocks(
            "No work is recorded before today.",
            _action_items(report.action_items, FULL),
            _if(report.now, now(report.now)),
        )
    is_news = any(place.at.date() > day for place in report.now)  # otherwise it would say the same again

    def write(detail: Detail) -> str:
        return _blocks(
            f"# Stand-up: {day:%A %Y-%m-%d}",
            _if(not report.projects, "No work is recorded on that day."),
            *(_project(project, detail) for project in report.projects),
            _action_items(report.action_items, detail),
            _if(with_now and is_news, now(report.now, detail)),
        )

    return write(FULL) if full else brevity.fitted(write, f"Shortened. {advice}")
