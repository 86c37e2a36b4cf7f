"""`import`, which records past sessions and indexes them for search as it goes."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from lib import model
from lib.errors import BadInput
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from lib.work import wake
from recall.search.index import INDEX
from session import readers
from session.capture import importing, recorder
from session.capture.preparing import Outcome
from session.readers import accounts
from session.summary import backlog

_OUTCOMES: dict[Outcome, str] = {
    "recorded": "imported",
    "unchanged": "already there",
    "empty": "empty",
    "excluded": "excluded or forgotten",
    "unreadable": "unreadable",
}
_PROGRESS_SECONDS = 3


def import_(
    paths: Annotated[list[Path] | None, typer.Argument(help="Transcripts or folders. Default: every source.")] = None,
    summarize: Annotated[
        int, typer.Option(min=0, metavar="N", help="Have a model summarize the newest N, oldest first.")
    ] = 0,
    yes: Annotated[
        bool, typer.Option("--yes", help="With --summarize, do not ask. Needed without a terminal.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be imported and summarized.")
    ] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Drop the summaries that --summarize queued.")] = False,
    format: FormatOption = Format.markdown,
) -> None:
    """Record past sessions as digests, which cost nothing. Importing twice adds nothing."""
    if cancel:
        if paths or dry_run or summarize:
            raise BadInput("--cancel stands alone; run `episodic import --cancel`.")
        _cancel(format)
        return
    with Memory(agent=False) as memory:
        imported, unsaved = importing.preview(memory, paths or ()) if dry_run else (_import(memory, paths or ()), [])
        for notice in () if paths else accounts.notices(memory.config):
            warn(notice)
        _report(imported, format, dry_run)
        try:
            if summarize:
                _summarize(memory, imported.episodes if paths else None, summarize, unsaved, yes=yes, dry_run=dry_run)
        finally:
            if not dry_run:
                wake.wake(memory.places)
    if paths and imported.counts.keys() == {"unreadable"}:
        raise typer.Exit(2)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """Yields a function that shows progress: as a bar in a terminal, and elsewhere as a line every few seconds."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Importing", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    due = 0.0

    def show(done: int, total: int) -> None:
        nonlocal due
        if done < total and time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            warn(f"Imported {done:,} of {total:,} sessions so far.")

    yield show


def _import(memory: Memory, paths: Sequence[Path]) -> importing.Imported:
    with _progress() as show:

        def on_progress(done: int, total: int) -> None:
            show(done, total)
            INDEX.update(memory)  # while other processes read the next transcripts

        return importing.import_transcripts(memory, paths, on_progress)


def _why_unreadable(path: Path) -> str:
    try:
        readers.agent_of(path)
    except BadInput as error:
        return str(error)
    return f"No conversation could be read from {path}; it is not UTF-8, or not in a format that we know."


def _report(imported: importing.Imported, format: Format, dry_run: bool) -> None:
    for path in imported.unreadable:
        warn(_why_unreadable(path))
    if unknown := imported.unknown:
        warn(f"Skipped {sum(unknown)} damaged or unknown record(s) in {len(unknown)} transcript(s), and read on.")
    counts = {outcome: imported.counts[outcome] for outcome in _OUTCOMES}
    if format is Format.json:
        print_json(counts | {"unknown_records": sum(unknown)} | ({"dry_run": True} if dry_run else {}))
        return
    words = _OUTCOMES | {"recorded": "to import"} if dry_run else _OUTCOMES
    said = [f"{count} {words[key]}" for key, count in counts.items() if count or key == "recorded"]
    print(f"Sessions: {', '.join(said)}.{' Nothing was changed.' if dry_run else ''}")


def _summarize(
    memory: Memory, ids: list[str] | None, most: int, unsaved: list[importing.Unsaved], *, yes: bool, dry_run: bool
) -> None:
    if not recorder.can_summarize(memory):
        raise BadInput("No model may read sessions here; see `backend` and `private_kinds` in `episodic config`.")
    chosen = backlog.choose(memory, ids, most, unsaved)
    if not chosen.ends:
        warn("No digest is left to summarize.")
        return
    verb = "Would summarize" if dry_run else "Summarizing"
    size = f"{chosen.calls} model call(s), about {chosen.tokens:,} tokens of input"
    warn(f"{verb} {len(chosen.ends)} session(s): {size}, on {model.account(memory)}.")
    if dry_run:
        return
    if not (yes or sys.stdin.isatty()):
        raise BadInput("No summary was queued, since there is no terminal to ask in; add --yes to spend that.")
    if yes or typer.confirm("Go on?", err=True):
        backlog.queue(memory, chosen)
        warn("They are queued, oldest first. `episodic flush` waits for them, and `episodic import --cancel` stops.")


def _cancel(format: Format) -> None:
    with Memory(agent=False) as memory:
        count = backlog.cancel(memory)
    if format is Format.json:
        print_json({"cancelled": count})
    else:
        print(f"Cancelled the summaries of {count} past session(s). Their digests stay.")
