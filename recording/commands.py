"""`episodic web`, and what it shares with the other commands that save a record."""

from pathlib import Path
from typing import Annotated

import typer

from lib.memory import Memory
from lib.output import warn
from recording.records import Saved

Tags = Annotated[list[str] | None, typer.Option("--tags", metavar="LIST", help="Tags, separated by commas.")]
Date = Annotated[
    str, typer.Option(metavar="WHEN", help="When it happened, if earlier: YYYY-MM-DD, with HH:MM if known.")
]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Write this file instead of naming one in the store.")
]


def announce(saved: Saved) -> None:
    if saved.staged:
        warn("The store is away or slow, so this is staged on this machine; it will reach the store by itself.")
    elif not saved.path:
        warn("This file is outside the store, so it will not be searched or appear in the wiki.")
    if saved.is_in_future:
        warn("Its date is still to come. If that is a slip, `episodic forget` its path and save it again.")
    print(saved.file)


def web(
    url: Annotated[str, typer.Argument(metavar="URL", help="An http or https address.")],
    title: Annotated[str, typer.Option(metavar="TEXT", help="Use this instead of the page's own title.")] = "",
    tags: Tags = None,
    direct: Annotated[bool, typer.Option("--direct", help="Fetch from this machine, not through Jina Reader.")] = False,
    date: Date = "",
    out: Out = None,
) -> None:
    """Archive a web page as Markdown, and print its path. A page saved before is revised if it has changed."""
    from recording.web.archive import save_page

    with Memory() as memory:
        saved = save_page(memory, url, title=title, tags=tags or (), direct=direct, date=date, out=out, tell=warn)
    announce(saved)
