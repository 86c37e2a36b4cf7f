"""`import` and `project`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lib import model
from lib.errors import BadInput
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from lib.work import wake
from session import project as projects
from session import repository
from session.capture import exclusions, importing, recorder, state
from session.merging import projects as merging
from session.readers import accounts

_OUTCOMES: dict[recorder.Outcome, str] = {
    "recorded": "imported",
    "unchanged": "already there",
    "empty": "empty",
    "excluded": "excluded or forgotten",
    "unreadable": "unreadable",
}


def import_(
    paths: Annotated[list[Path] | None, typer.Argument(help="Transcripts or folders. Default: every source.")] = None,
    summarize: Annotated[int, typer.Option(min=0, metavar="N", help="Have a model summarize the newest N.")] = 0,
    yes: Annotated[bool, typer.Option("--yes", help="With --summarize, do not ask after showing the size.")] = False,
    format: FormatOption = Format.markdown,
) -> None:
    """Record past sessions as digests, which cost nothing. Importing twice adds nothing."""
    with Memory(agent=False) as memory:
        imported = importing.import_transcripts(memory, paths or ())
        for path in imported.unreadable:
            warn(f"No conversation could be read from {path}; it is not UTF-8, or not in a format that we know.")
        if unknown := imported.unknown:
            warn(f"Skipped {sum(unknown)} damaged or unknown record(s) in {len(unknown)} transcript(s), and read on.")
        for notice in () if paths else accounts.notices(memory.config):
            warn(notice)
        counts = {outcome: imported.counts[outcome] for outcome in _OUTCOMES}
        if format is Format.json:
            print_json(counts | {"unknown_records": sum(unknown)})
        else:
            said = [f"{count} {_OUTCOMES[key]}" for key, count in counts.items() if count or key == "recorded"]
            print(f"Sessions: {', '.join(said)}.")
        if summarize:
            backlog = importing.backlog(memory, imported.episodes if paths else None, summarize)
            _summarize(memory, backlog, ask=not yes and sys.stdin.isatty())
        wake.wake(memory.places)
    if paths and imported.counts.keys() == {"unreadable"}:
        raise typer.Exit(2)


def _summarize(memory: Memory, backlog: importing.Backlog, *, ask: bool) -> None:
    if not recorder.can_summarize(memory):
        raise BadInput("No model may read sessions here; see `backend` and `private_kinds` in `episodic config`.")
    if not backlog.episodes:
        warn("No digest is left to summarize.")
        return
    size = f"{backlog.calls} model call(s), about {backlog.tokens:,} tokens of input"
    warn(f"Summarizing {len(backlog.episodes)} session(s): {size}, on {model.account(memory)}.")
    if not ask or typer.confirm("Go on?", err=True):
        importing.summarize_later(memory, backlog.episodes)
        warn("They are queued; `episodic flush` waits for them.")


def project(
    name: Annotated[
        str | None, typer.Argument(help="The name to give it, on every machine. With --merge, the project to merge.")
    ] = None,
    path: Annotated[Path, typer.Option(metavar="DIR", help="A folder in the repository.")] = Path("."),
    merge: Annotated[bool, typer.Option("--merge", help="List the projects that may be one repository.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="With --merge, merge those that it lists.")] = False,
    format: FormatOption = Format.markdown,
) -> None:
    """Show which project a folder belongs to and whether it is recorded, fix its name, or merge projects."""
    if merge:
        _merge(name, apply, format)
        return
    if apply:
        raise BadInput("--apply goes with --merge; run `episodic project --merge` first to see what it would do.")
    cwd = str(path.expanduser().absolute())
    with Memory() as memory:
        repo = state.last_seen(memory, repository.find(cwd))
        if name is not None:
            projects.rename(memory, repo, name)
            merging.MERGED.update(memory)
            wake.wake(memory.places)
        shown, recorded = projects.name_of(memory, repo), exclusions.is_recorded(memory, cwd, repo)
    if format is Format.json:
        print_json({"project": shown, "repository": repo.key, "recorded": recorded})
    else:
        print(f"{shown} ({repo.key}): {'recorded' if recorded else 'not recorded'}")


def _merge(name: str | None, apply: bool, format: Format) -> None:
    with Memory() as memory:
        merges = [merge for merge in merging.doubtful(memory) if name in (None, merge.project, merge.into)]
        if name is not None and not merges:
            raise BadInput(f"No merge is proposed for {name!r}; `episodic project --merge` lists them.")
        if apply:
            merging.apply(memory, merges)
            wake.wake(memory.places)
    if format is Format.json:
        print_json({"merges": [merge._asdict() for merge in merges], "applied": apply})
        return
    for merge in merges:
        print(f"{merge.project} -> {merge.into}: {merge.sessions} session(s) in {', '.join(merge.repositories)}")
        print(f"  {merge.reason}")
    if not merges:
        print("No projects look like one repository.")
    elif apply:
        print(f"Merged {len(merges)} project(s).")
    else:
        print("Nothing was changed. Add --apply to merge them all, or `NAME --apply` for one.")
