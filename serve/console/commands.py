"""The `serve` command."""

from typing import Annotated

import typer

from serve.mcp.commands import TimelineOption, WriteOption, check_options


def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")] = 8900,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name by which it is reached; may be repeated.")
    ] = None,
    timeline: TimelineOption = False,
    write: WriteOption = False,
) -> None:
    """Serve the web console at / and MCP at /mcp, and keep the worker going, until stopped."""
    check_options(timeline, write)
    from serve.console import running

    running.run(host, port, allow_host or [], timeline=timeline, write=write)
