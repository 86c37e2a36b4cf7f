"""`connect`, `disconnect` and `sources`."""

from typing import Annotated

import typer

from lib.errors import BadInput
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from lib.store.freshness import freshen
from serve.clients import connecting
from serve.clients.known import McpClient, clients
from serve.clients.sources import every
from session.readers import accounts

_NAMES_HELP = "As `sources` lists them, such as copilot, cursor, gemini, opencode or claude-desktop."
Names = Annotated[list[str], typer.Argument(metavar="CLIENT...", help=_NAMES_HELP)]
_VIA = {"plugin": "yes, by the plugin", "settings": "yes", "unreadable": "unknown: not plain JSON", None: "no"}


def _named(memory: Memory, names: list[str]) -> list[McpClient]:
    known = clients(memory.config)
    if unknown := [name for name in names if name.lower() not in known]:
        raise BadInput(f"No client is known as {unknown[0]!r}; choose from {', '.join(known)}.")
    return [known[name.lower()] for name in names]


def _report(outcomes: list[connecting.ConnectResult]) -> None:
    for outcome in outcomes:
        for line in outcome.done:
            print(line, flush=True)
        for trouble in outcome.troubles:
            warn(trouble)
    if any(outcome.troubles for outcome in outcomes):
        raise typer.Exit(2)


def connect(names: Names) -> None:
    """Give a client the MCP server, and start recording its sessions if it is an agent that can be read."""
    with Memory() as memory:
        _report([connecting.connect(memory, client) for client in _named(memory, names)])


def disconnect(names: Names) -> None:
    """Undo `connect`. What was recorded is kept."""
    with Memory() as memory:
        chosen = _named(memory, names)
        outcomes = [connecting.disconnect(memory, client) for client in chosen]
    for client, outcome in zip(chosen, outcomes, strict=True):
        if client.has_plugin:
            outcome.done.append(f"{client.title} has the server through the plugin; disable the plugin to remove it.")
        elif not any(outcome):
            outcome.done.append(f"{client.title} was not connected.")
    _report(outcomes)


def sources(format: FormatOption = Format.markdown) -> None:
    """Show which clients' sessions are recorded, and which clients have the MCP server."""
    with Memory() as memory:
        freshen(memory)
        found = every(memory)
        for notice in accounts.notices(memory.config):
            warn(notice)
    if format is Format.json:
        print_json(found)
        return
    rows = [("Client", "Recording", "Sessions", "Latest", "Connected")]
    for one in found:
        latest = (one.last_session or "")[:10]
        rows.append((one.name, "yes" if one.recorded else "no", str(one.sessions), latest, _VIA[one.via]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print(f"| {' | '.join(map(str.ljust, row, widths))} |")
