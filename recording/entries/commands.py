"""`episodic types` and `episodic append`."""

from pathlib import Path
from typing import Annotated

import typer

from lib import markdown
from lib.dates.buckets import LEVELS
from lib.memory import Memory
from lib.output import ApplyOption, Format, FormatOption, print_json
from recording.commands import announce
from recording.entries import appending, payloads, series
from recording.user_text import read_text

app = typer.Typer(rich_markup_mode=None, help="List the types of entries, or create, describe, empty or delete one.")
Name = Annotated[str, typer.Argument(metavar="TYPE", help="A type's name, such as worklog or proj/decisions.")]


def append(
    name: Name,
    payload: Annotated[str | None, typer.Argument(metavar="[JSON]", help="By default, standard input.")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A tag; may be repeated.")] = None,
    at: Annotated[str, typer.Option(metavar="WHEN", help="When it happened, if not now.")] = "",
) -> None:
    """Add a JSON entry to a type, and print its path."""
    if payload in (None, "-"):
        payload = read_text(Path(payload) if payload else None, payloads.MAX_BYTES, "give the JSON as an argument")
    with Memory() as memory:
        announce(appending.append(memory, name, payload or "", tags=tag or (), at=at))


@app.callback(invoke_without_command=True)
def listing(context: typer.Context, format: FormatOption = Format.markdown) -> None:
    if context.invoked_subcommand:
        return
    with Memory() as memory:
        kinds = series.listing(memory)
    if format is Format.json:
        print_json(kinds)
        return
    for kind in kinds:
        size = _entries(kind.count) + (", built in" if kind.builtin else "")
        print(f"- {markdown.code(kind.name)} ({size}) {markdown.inline(kind.description)}".rstrip())


@app.command()
def create(
    name: Name,
    description: Annotated[str, typer.Option(metavar="TEXT", help="What its entries are.")] = "",
    levels: Annotated[
        str, typer.Option(metavar="LIST", help="The periods by which the timeline groups it.")
    ] = ",".join(LEVELS),
    summary_levels: Annotated[str, typer.Option(metavar="LIST", help="The periods to summarize unasked.")] = "",
    schema: Annotated[str, typer.Option(metavar="JSON|FILE", help="A JSON schema that every payload must fit.")] = "",
    retention_days: Annotated[int, typer.Option(metavar="N", help="Remove entries older than this; 0 keeps them.")] = 0,
) -> None:
    """Create a type."""
    if schema and not schema.lstrip().startswith("{"):
        schema = read_text(Path(schema), payloads.MAX_BYTES) or " "
    with Memory() as memory:
        kind = series.create(
            memory,
            name,
            description=description,
            levels=[levels],
            summary_levels=[summary_levels],
            schema=payloads.parse(schema, "The schema", '{"type": "object"}') if schema else None,
            retention_days=retention_days,
        )
    print(f"The type {kind.name} is ready; `episodic append {kind.name}` adds to it.")


@app.command()
def info(name: Name, format: FormatOption = Format.markdown) -> None:
    """Show a type's settings and how much it holds."""
    with Memory() as memory:
        kind = series.info(memory, name)
    if format is Format.json:
        print_json(kind)
        return
    lines = {
        "description": markdown.inline(kind.description) or "none",
        "holds": _entries(kind.count) + (f", from {kind.first} to {kind.last}" if kind.count else ""),
        "levels": ", ".join(kind.levels),
        "summary levels": ", ".join(kind.summary_levels) or "none",
        "retention in days": kind.retention_days or "no limit",
        "schema": "none" if kind.schema is None else markdown.code(payloads.dump(kind.schema)),
    }
    print(f"# {markdown.inline(kind.name)}{' (built in)' if kind.builtin else ''}\n")
    for label, value in lines.items():
        print(f"- **{label}**: {value}")


@app.command()
def truncate(name: Name, apply: ApplyOption = False) -> None:
    """Remove all of a type's entries, and keep the type."""
    with Memory() as memory:
        size = _entries(series.truncate(memory, name, apply=apply))
    print(f"Removed {size} from {name}." if apply else f"Would remove {size} from {name}; add --apply to do it.")


@app.command()
def delete(name: Name, apply: ApplyOption = False) -> None:
    """Delete a type that is empty."""
    with Memory() as memory:
        name = series.delete(memory, name, apply=apply).name
    print(f"Deleted the type {name}." if apply else f"Would delete the type {name}; add --apply to do it.")


def _entries(count: int) -> str:
    return f"{count} {'entry' if count == 1 else 'entries'}"
