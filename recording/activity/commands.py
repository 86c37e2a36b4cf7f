"""`episodic activity`."""

import sys
import time
from datetime import datetime
from typing import Annotated

import msgspec
import typer

from lib.dates import clock, ranges
from lib.errors import BadInput, Problem
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from lib.work.wake import wake
from recording.activity import jobs, lists, sources, state

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Record the apps and pages that you use (opt-in).")

MAX_DAYS_BACK = 366


class SourceStatus(msgspec.Struct, frozen=True):
    name: str
    problem: str = ""


class ActivityStatus(msgspec.Struct, frozen=True, kw_only=True):
    enabled: bool
    since: datetime | None
    read_until: datetime | None
    stretches: int
    sources: list[SourceStatus]
    lists: lists.Lists


@app.command()
def enable(
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="Also read the past from this time, such as 2h or 2026-03-08.")
    ] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Say what will be read and where it goes, and then start on this machine."""
    with Memory() as memory:
        start = _parse_since(memory, since) if since else None
        print(_terms(memory, start), flush=True)
        if not yes:
            print("Enable it? [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise BadInput("Nothing was changed; answer y, or add --yes, to enable it.")
        state.enable(memory, start)
        print("Activity is enabled.")
        for source in status_of(memory).sources:
            if source.problem:
                warn(source.problem)
        memory.queue.put(jobs.READ)
        wake(memory.places)


def _parse_since(memory: Memory, typed: str) -> float:
    """Parses a date, a time, or a length of time before now."""
    try:
        since = time.time() - clock.parse_duration(typed)
    except BadInput:
        since = ranges.edge(typed, memory.zone)
    if not 0 <= time.time() - since <= MAX_DAYS_BACK * 86400:
        raise BadInput(f"--since must lie within the last {MAX_DAYS_BACK} days; give a time like 2h or yesterday.")
    return since


def _terms(memory: Memory, start: float | None) -> str:
    from lib import model
    from recording.activity import summaries

    if start is None and (progress := state.load(memory)):
        start = progress.since
    sent = (
        f"Titles and URLs are sent to {model.account(memory, 'activity')}, "
        f"in at most {summaries.CALLS_A_DAY} calls for each day of activity."
        if summaries.has_model(memory)
        else "No model summarizes them as things are set now."
    )
    is_private = not memory.public.allows("activity")
    return "\n".join(
        [
            f"App names, window titles, page titles, URLs and time away are read from "
            f"{format(clock.local(start, memory.zone), '%Y-%m-%d %H:%M') if start else 'now'} on, out of:",
            *([f"  {source.name}" for source in sources.every(memory)] or ["  (no source was found yet)"]),
            *([] if memory.config.activity_browser_profiles else ["  any Chrome-family profile that is added later"]),
            "Never read: screenshots, audio, keystrokes. Never kept: private windows, paused time, what you exclude.",
            *_lists(lists.Lists.of(memory)),
            f"Stretches of work are saved in the store, {memory.root}, for every machine that shares it.",
            sent,
            "Agents cannot read them, since `activity` is a private kind."
            if is_private
            else "Your agents can search them, unless you add `activity` to the setting `private_kinds`.",
        ]
    )


def _lists(known: lists.Lists) -> list[str]:
    labels = ("Only these apps", "Excluded apps", "Only these sites", "Excluded sites")
    pairs = zip(labels, msgspec.structs.astuple(known), strict=True)
    return [f"{label}: {', '.join(names)}" for label, names in pairs if names]


@app.command()
def disable() -> None:
    """Stop reading on this machine. What is already recorded stays."""
    with Memory() as memory:
        state.disable(memory)
    print("Activity is disabled. What is already recorded stays; `episodic forget` removes it.")


@app.command()
def status(format: FormatOption = Format.markdown) -> None:
    """Show whether activity is read, the state of each source, and the lists."""
    with Memory() as memory:
        found = status_of(memory)
    if format is Format.json:
        print_json(found)
        return
    if found.since:
        read = f"read until {found.read_until:%Y-%m-%d %H:%M}" if found.read_until else "not read yet"
        print(f"Activity is enabled from {found.since:%Y-%m-%d %H:%M}, and {read}.")
        print(*(f"  {source.problem or source.name}" for source in found.sources), sep="\n")
    else:
        print("Activity is disabled; `episodic activity enable` says what it would read.")
    print(f"Stretches recorded: {found.stretches}", *_lists(found.lists), sep="\n")


def status_of(memory: Memory) -> ActivityStatus:
    """Returns the status. Each source is tried, but only while activity is enabled."""
    progress, found = state.load(memory), []
    for source in sources.every(memory):
        try:
            if progress:
                with state.lock(memory):
                    source.check()
            found.append(SourceStatus(source.name))
        except Problem as problem:
            found.append(SourceStatus(source.name, str(problem)))
    reached = max((cursor.reached for cursor in progress.cursors.values()), default=None) if progress else None
    return ActivityStatus(
        enabled=progress is not None,
        since=clock.local(progress.since, memory.zone) if progress else None,
        read_until=clock.local(reached, memory.zone) if reached else None,
        stretches=len(memory.episodes.ids(kinds=["activity"], current=True)),
        sources=found,
        lists=lists.Lists.of(memory),
    )


@app.command()
def exclude(
    apps: Annotated[list[str] | None, typer.Option("--app", metavar="NAME", help="An app; may be repeated.")] = None,
    sites: Annotated[
        list[str] | None, typer.Option("--site", metavar="SITE", help="A site and its subdomains; may be repeated.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take them off the list instead.")] = False,
) -> None:
    """Keep apps or sites out of everything that is not recorded yet."""
    if not apps and not sites:
        raise BadInput("Nothing was named; give --app NAME or --site example.com.")
    with Memory() as memory:
        if remove:
            from recording.activity import recorder

            while recorder.read(memory, to_the_end=True):  # the time until now is still under the old list
                pass
        lists.exclude(memory, apps or (), sites or (), remove=remove)
        print("\n".join(_lists(lists.Lists.of(memory))) or "Nothing is excluded.")
    if not remove:
        print("What is already recorded stays; `episodic forget` removes it.")
