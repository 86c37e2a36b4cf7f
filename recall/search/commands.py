"""`search`, `recent` and `show`."""

import re
import sys
from enum import StrEnum
from typing import Annotated

import typer

from lib.errors import BadInput
from lib.formats.kinds import ENTRY, NAMES
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from lib.text import clean, split_list
from recall.search import printing, running

Top = Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="How many to print.")]
Project = Annotated[str, typer.Option(metavar="NAME", help="Only this project; a path will do.")]
_FLAG = re.compile(r"--[\w-]+(=\S*)?")
_KINDS = ", ".join(NAMES).replace(ENTRY, f"{ENTRY}, a type of entry")


class ListFormat(StrEnum):
    markdown = "markdown"
    json = "json"
    paths = "paths"


def search(
    query: Annotated[
        list[str] | None,
        typer.Argument(help="Words, a question, an identifier or an error message. Optional with a filter."),
    ] = None,
    top: Top = 10,
    scope: Annotated[str, typer.Option(metavar="KINDS", help=f"{_KINDS}, wiki, knowledge or all.")] = "all",
    project: Project = "",
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only episodes with this person.")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="TAG", help="Only episodes with this tag.")] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="From this date or period, or 3d back.")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Up to and including this date.")] = None,
    file: Annotated[str, typer.Option(metavar="PATH", help="Only sessions that changed this file.")] = "",
    include_superseded: Annotated[
        bool, typer.Option("--include-superseded", help="Also old revisions and whatever was retired.")
    ] = False,
    no_dedupe: Annotated[bool, typer.Option("--no-dedupe", help="A hit for each matching passage.")] = False,
    low_score_threshold: Annotated[float, typer.Option(metavar="X", help="Warn if the best score is lower.")] = 0.3,
    explain: Annotated[bool, typer.Option("--explain", help="Show how each score came about.")] = False,
    format: FormatOption = Format.markdown,
) -> None:
    """Search episodes, what was said in sessions, wiki pages and knowledge."""
    query = query or []
    # Unknown options arrive as words, so that `-bash: make: command not found` can be sought as it is.
    if len(query) > 1 and "--" not in sys.argv and (flags := [word for word in query if _FLAG.fullmatch(word)]):
        raise BadInput(f"There is no option {flags[0]}; see --help, or put the whole query in quotes.")
    running.search(
        query,
        top=top,
        scope=scope,
        project=project,
        person=person,
        tag=tag,
        since=since,
        until=until,
        file=file,
        include_superseded=include_superseded,
        no_dedupe=no_dedupe,
        low_score_threshold=low_score_threshold,
        explain=explain,
        format=format,
    )


def recent(
    kind: Annotated[str, typer.Option(metavar="KINDS", help=f"{_KINDS} or all.")] = "session",
    top: Top = 10,
    project: Project = "",
    days: Annotated[int | None, typer.Option(min=0, max=100_000, metavar="N", help="Only the last N days.")] = None,
    format: Annotated[ListFormat, typer.Option(help="How to print the result.")] = ListFormat.markdown,
) -> None:
    """List the latest episodes, newest first."""
    from recall.search.recent import recent

    with Memory() as memory:
        episodes = recent(memory, split_list(kind), clean(project), days or None, top)
        if format is ListFormat.json:
            print_json([printing.episode_json(memory, episode) for episode in episodes])
        elif not episodes:
            warn("No episode fits; `--kind all` lists every kind.")
        elif format is ListFormat.paths:
            print("\n".join(str(memory.file_of(episode.path)) for episode in episodes))
        else:
            print("\n\n".join(printing.episode_markdown(memory, *pair) for pair in enumerate(episodes, 1)))


def show(
    reference: Annotated[
        str,
        typer.Argument(metavar="ID", help="An id or its beginning, a session's id, or an episode's or page's path."),
    ],
    format: FormatOption = Format.markdown,
) -> None:
    """Print an episode, a wiki page or a knowledge item."""
    from lib.formats import front_matter
    from recall.search import showing
    from session import resuming

    with Memory() as memory:
        shown = showing.find(memory, reference)
        episode = memory.visible.get(shown.id)
        resume = {"resume": command} if episode and (command := resuming.command(episode)) else {}
        if format is Format.json:
            about = {"id": shown.id, "kind": shown.kind, "title": shown.title, "path": str(memory.file_of(shown.path))}
            print_json({**about, **resume, "frontmatter": shown.meta, "body": shown.body})
        else:
            print(front_matter.dump({"id": shown.id, **resume, **shown.meta}, shown.body).decode().rstrip("\n"))
