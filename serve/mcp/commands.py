"""The `mcp` command, and the options that `serve` shares with it."""

import os
from typing import Annotated

import typer

from lib.errors import BadInput
from lib.places import places

TimelineOption = Annotated[bool, typer.Option("--timeline", help="Also offer the mem_* tools that read.")]
WriteOption = Annotated[bool, typer.Option("--write", help="With --timeline, also those that change things.")]


def check_options(timeline: bool, write: bool) -> None:
    if write and not timeline:
        raise BadInput("Only the timeline's tools can write; give --timeline together with --write.")


def mcp(
    timeline: TimelineOption = False,
    write: WriteOption = False,
    print_config: Annotated[bool, typer.Option("--print-config", help="Only print a client's entry.")] = False,
) -> None:
    """Serve the memory to an MCP client over standard input and output."""
    check_options(timeline, write)
    if print_config:
        from serve.clients import entry

        print(entry.snippet(entry.make(places(), *["--timeline"] * timeline, *["--write"] * write)))
    else:
        from serve import hint_pipe

        hint_pipe.start(places())  # first, since a session's first prompt may come at once
        from serve.mcp import stdio, toolset
        from session.capture.sweep import keep_watch

        keep_watch()
        stdio.serve(toolset.build(timeline, write, folder=os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()))
