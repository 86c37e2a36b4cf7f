"""`project`."""

from pathlib import Path
from typing import Annotated

import typer

from lib.errors import BadInput
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json
from lib.work import wake
from session import project as projects
from session import repository
from session.capture import exclusions, state
from session.merging import projects as merging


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
