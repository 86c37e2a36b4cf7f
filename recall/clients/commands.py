"""`connect`, `disconnect` and `sources`."""

from typing import Annotated

import typer

from lib.freshness import freshen
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from recall.clients import connecting
from recall.clients.known import Name, clients
from recall.clients.sources import every

Names = Annotated[list[Name], typer.Argument(metavar="CLIENT...", case_sensitive=False, help=", ".join(Name) + ".")]
_VIA = {"plugin": "yes, by the plugin", "settings": "yes", "unreadable": "unknown: not plain JSON", None: "no"}


def _report(outcomes: list[connecting.Outcome]) -> None:
    for outcome in outcomes:
        print(*outcome.done, sep="\n", end="\n" if outcome.done else "", flush=True)
        for trouble in outcome.troubles:
            warn(trouble)
    if any(outcome.troubles for outcome in outcomes):
        raise typer.Exit(2)


def connect(names: Names) -> None:
    """Give a client the MCP server. For copilot and bob, also start recording its sessions."""
    with Memory() as memory:
        _report([connecting.connect(memory, clients(memory.config)[name]) for name in names])


def disconnect(names: Names) -> None:
    """Undo `connect`. What was recorded is kept."""
    with Memory() as memory:
        chosen = [clients(memory.config)[name] for name in names]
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
    if format is Format.json:
        return print_json(found)
    rows = [("Client", "Recorded", "Sessions", "Latest", "Connected")]
    for one in found:
        latest = (one.last_session or "")[:10]
        rows.append((one.name, "yes" if one.recorded else "no", str(one.sessions), latest, _VIA[one.via]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ("-",) * 5)
    for row in rows:
        print(
            "|",
            *(f"{cell.ljust(width, '-' if cell == '-' else ' ')} |" for cell, width in zip(row, widths, strict=True)),
        )
    return None
