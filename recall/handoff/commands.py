"""The `handoff` command."""

import os
import sys
from enum import StrEnum
from typing import Annotated

import msgspec
import typer

from lib import programs, umask
from lib.errors import BadInput
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn

_REQUEST = "Carry on with this work. Look at the state of the files first, and ask me if the next step is unclear."


class Client(StrEnum):
    claude = "claude"
    codex = "codex"


def handoff(
    session: Annotated[
        str, typer.Argument(metavar="[SESSION]", help="An id. By default, the latest of this project and branch.")
    ] = "",
    source: Annotated[str, typer.Option("--from", metavar="AGENT", help="Take this agent's latest session.")] = "",
    to: Annotated[Client | None, typer.Option("--to", help="Start this agent here, with the handoff.")] = None,
    format: FormatOption = Format.markdown,
) -> None:
    """Print what another agent needs to carry on where a session stopped."""
    from recall.handoff import finding, parts, text

    if to and format is Format.json:
        raise BadInput("--to starts an agent and prints nothing; leave out either --to or --format json.")
    if session and source:
        raise BadInput("A session's id already says whose it is; leave out either the id or --from.")
    with Memory(agent=True if to else None) as memory:
        if not finding.catch_up(memory):
            warn("The store did not answer, so another machine's latest work may be missing.")
        work = finding.named(memory, session) if session else finding.latest(memory, os.getcwd(), source.lower())
        found = parts.collect(memory, work)
        configured = memory.config.claude_binary if to is Client.claude else memory.config.codex_binary
    if to:
        _start(to, configured, f"{text.write(found)}\n\n{_REQUEST}")
    elif format is Format.json:
        print_json(msgspec.to_builtins(found) | {"text": text.write(found)})
    else:
        print(text.write(found))


def _start(client: Client, configured: str, prompt: str) -> None:
    """Replaces this process by the client. With no terminal, the client runs the one turn and exits."""
    if not (program := programs.find(client, configured)):
        raise BadInput(f"`{client}` was not found; install it, or set `{client}_binary` to its path.")
    unattended = [] if sys.stdin.isatty() and sys.stdout.isatty() else ["-p" if client is Client.claude else "exec"]
    umask.restore()
    os.execve(program, [str(program), *unattended, prompt], programs.environment(program))
