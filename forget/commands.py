"""`pause`, `resume` and `forget`."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from lib.dates import clock
from lib.errors import BadInput
from lib.output import ApplyOption, Format, FormatOption, print_json, warn
from lib.places import places
from lib.privacy import pauses

if TYPE_CHECKING:
    from forget.forgetting import Outcome
    from forget.selection import Plan, PlannedItem


def _seconds(text: str) -> int:
    if not (seconds := clock.parse_duration(text)):
        raise BadInput(f"{text!r} is no time at all; write it like 10m, 1h or 1d.")
    return seconds


def pause(
    length: Annotated[str | None, typer.Option("--for", metavar="TIME", help="Resume after 30m, 1h, 2d…")] = None,
) -> None:
    """Stop recording sessions and activity on this machine. What happens meanwhile is never recorded."""
    _, end = pauses.pause(places(), math.inf if length is None else _seconds(length))
    until = "`episodic resume`" if end == math.inf else f"{datetime.fromtimestamp(min(end, 2e11)):%Y-%m-%d %H:%M}"
    print(f"Recording is paused until {until}.")


def resume() -> None:
    """Record again, from the next turn on."""
    print("Recording has resumed." if pauses.resume(places()) else "Recording was not paused.")


def forget(
    episodes: Annotated[
        list[str] | None, typer.Argument(metavar="[EPISODE]...", help="Ids, session ids or paths.")
    ] = None,
    last: Annotated[
        str | None, typer.Option(metavar="TIME", help="What happened or was saved in the last 10m, 1h, 1d…")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="From this date or time.")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Up to this time, or through this date.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="A project, by name or folder.")] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Whatever involves this person.")] = None,
    app: Annotated[str | None, typer.Option(metavar="NAME", help="One app's computer activity.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Everything up to now.")] = False,
    apply: ApplyOption = False,
    output: FormatOption = Format.markdown,
) -> None:
    """Erase episodes, and all that was drawn from them, on every machine. With several selectors, all must match."""
    from forget import forgetting, selection
    from lib.dates.ranges import edge
    from lib.memory import Memory

    # An unset shell variable must not widen what goes.
    if any(text is not None and not text.strip() for text in (last, since, until, project, person, app)):
        raise BadInput("A selector is empty; give it a value, or leave it out.")
    with Memory() as memory:
        if not forgetting.look(memory, settle=apply):
            warn("The store is away, so this lists only what this machine knows of.")
        wanted = selection.Selection(
            episodes=tuple(episodes or ()),
            since=edge(since, memory.zone, end=False) if since else None,
            until=edge(until, memory.zone, end=True) if until else None,
            last=_seconds(last) if last else None,
            project=project or "",
            person=person or "",
            app=app or "",
            everything=everything,
        )
        plan = selection.plan(memory, wanted)
        done = forgetting.erase(memory, plan, lambda: warn("Waiting for the worker to end its job…")) if apply else None
    if output == Format.json:
        told = {"applied": apply, "finished": bool(done and done.finished), "episodes": (done or plan).items}
        told |= {"hidden": plan.hidden, "mentions": plan.mentions, "beyond_reach": forgetting.BEYOND_REACH}
        print_json(told | ({"unlisted": done.unlisted, "notes": done.notes} if done else {}))
    else:
        print(*_lines(plan, done), sep="\n")


def _line(item: "PlannedItem") -> str:
    part = " (in part; the rest stays)" if item.extent == "part" else ""
    return f"- {item.id}  {item.date[:16].replace('T', ' ')}  {item.kind}  {item.title}{part}  {item.path}"


def _lines(plan: "Plan", done: "Outcome | None") -> Iterator[str]:
    unlisted = done.unlisted if done else 0
    if count := len(plan.items) + plan.hidden + unlisted:
        what = "1 episode, with all drawn from it" if count == 1 else f"{count} episodes, with all drawn from them"
        yield f"{'Forgot' if done else 'Would forget'} {what}:"
    else:
        yield "No recorded episode matches."
    yield from map(_line, (done or plan).items)
    if plan.hidden:
        yield f"- {plan.hidden} of a private kind"
    if unlisted:
        yield f"- {unlisted} of that time that arrived meanwhile"
    if done and done.notes:
        yield f"Notes of yours ({done.notes}) were erased."
    if plan.later_summaries:
        yield f"Later summaries that repeat its words ({plan.later_summaries}) are erased, and made again."
    if plan.mentions:
        yield "\nThese repeat some of it, and stay unless you forget them too:"
        yield from map(_line, plan.mentions)
    yield ""
    yield from _closing_lines(plan, done)


def _closing_lines(plan: "Plan", done: "Outcome | None") -> Iterator[str]:
    from forget.forgetting import BEYOND_REACH

    if any(tombstone.end is not None for tombstone in plan.tombstones):
        yield "This also covers matching work, up to now, that is not recorded yet or is only on another machine."
    if not done:
        yield "Nothing was changed. Add --apply to erase; that cannot be undone."
    elif not done.finished:
        yield "It is gone from this machine. The store is away or read-only, and is cleared later."
    if plan.items or plan.hidden or done:
        yield BEYOND_REACH
