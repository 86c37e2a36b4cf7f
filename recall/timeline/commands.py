"""`episodic timeline` and `episodic standup`."""

from typing import Annotated

import typer

from lib.dates import buckets, ranges
from lib.dates.buckets import Level
from lib.errors import BadInput
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json
from lib.privacy.stored import without_secrets
from lib.store.freshness import freshen
from lib.work.wake import wake
from recall.timeline import text, views

ProjectOption = Annotated[str, typer.Option(metavar="NAME", help="Only this project.", show_default=False)]
FullOption = Annotated[bool, typer.Option("--full", help="Show every entry and step, not only what fits on a screen.")]


def _show(format: Format, data: object, markdown: str) -> None:
    if format is Format.json:
        print_json(data)
    else:
        print(markdown)


def timeline(
    period: Annotated[
        str, typer.Argument(help="Such as 2026, 2026-03, 2026-W10, 2026-03-08, yesterday, last-week or 3d.")
    ] = "",
    since: Annotated[str, typer.Option(metavar="WHEN", help="From this date, time or period, or for 3d back.")] = "",
    until: Annotated[str, typer.Option(metavar="WHEN", help="Up to this time, or to the end of this date.")] = "",
    level: Annotated[
        Level | None, typer.Option(help="The size of the buckets; by default it suits the period.")
    ] = None,
    kind: Annotated[list[str] | None, typer.Option(metavar="KIND", help="Only this kind; may be repeated.")] = None,
    type_: Annotated[str, typer.Option("--type", metavar="TYPE", help="Only this type, such as worklog.")] = "",
    project: ProjectOption = "",
    limit: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="The most buckets and entries to list.")
    ] = views.LIMIT,
    summarize: Annotated[bool, typer.Option("--summarize", help="Have a model summarize the period.")] = False,
    instructions: Annotated[str, typer.Option(metavar="TEXT", help="What the summary should attend to.")] = "",
    no_store: Annotated[bool, typer.Option("--no-store", help="Print the summary without keeping it.")] = False,
    full: FullOption = False,
    format: FormatOption = Format.markdown,
) -> None:
    """Read the memory by month, week, day or hour, or have a period summarized."""
    if period and (since or until):
        raise BadInput("A period and --since or --until were both given; give one or the other.")
    if (instructions or no_store) and not summarize:
        raise BadInput("--instructions and --no-store are for a summary; add --summarize.")
    with Memory() as memory:
        freshen(memory)
        when = ranges.parse(period, memory.zone) if period else ranges.between(since, until, memory.zone)
        scope = views.scope_for(memory, kind or (), type_, project)
        if summarize:
            from wiki.periods import summarizing

            request = summarizing.request_for(memory, when, scope, instructions)
            summary = summarizing.summarize(memory, request, store=not no_store)
            if not no_store:
                wake(memory.places)
            _show(format, summary, text.summary(summary))
        else:
            view = without_secrets(views.view(memory, when, scope, level, limit))
            _show(format, view, text.view(view, with_buckets=bool(level), full=full))


def standup(
    date: Annotated[str, typer.Option(metavar="DATE", help="Report on this day instead of the last working one.")] = "",
    project: ProjectOption = "",
    now: Annotated[bool, typer.Option("--now", help='Only answer "where was I?".')] = False,
    full: FullOption = False,
    format: FormatOption = Format.markdown,
) -> None:
    """Show the last working day's work, decisions and open threads by project, and where you left off."""
    from recall.timeline.standup import standup

    with Memory() as memory:
        freshen(memory)
        day = ranges.parse(date, memory.zone) if date else None
        if day and buckets.level_of(day, memory.zone) != "day":
            raise BadInput(f"{date!r} is not one day; write it as YYYY-MM-DD, or use `episodic timeline`.")
        name, is_text = views.scope_for(memory, project=project).project, format is not Format.json
        report = without_secrets(standup(memory, name, day, every_entry=full or is_text))
    if now:
        _show(format, {"now": report.now}, text.now(report.now))
    else:
        _show(format, report, text.standup(report, with_now=not date, full=full))
