"""`serve`."""

from typing import Annotated

import typer

from lib.errors import BadInput


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")] = 8900,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name by which it is reached; may be repeated.")
    ] = None,
    timeline: Annotated[bool, typer.Option("--timeline", help="Also offer the mem_* tools that read.")] = False,
    write: Annotated[bool, typer.Option("--write", help="With --timeline, also those that change things.")] = False,
) -> None:
    """Serve the web console at / and MCP at /mcp, and keep the worker going, until stopped."""
    if write and not timeline:
        raise BadInput("Only the timeline's tools can write; give --timeline together with --write.")
    from recall.console import running

    running.run(host, port, allow_host or [], timeline=timeline, write=write)
