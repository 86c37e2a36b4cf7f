"""`episodic extract`, and the Markdown converter."""

import csv
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lib.errors import BadInput, Problem
from lib.output import print_json
from session.drilldown import listings
from session.drilldown.sources import open_source

if TYPE_CHECKING:
    from session.drilldown.messages import Message, Selection


class Format(StrEnum):
    md = "md"
    markdown = "markdown"
    csv = "csv"
    json = "json"


As = Annotated[Format, typer.Option("--format", help="json, or else the subcommand's usual form.")]
NoHeader = Annotated[bool, typer.Option("--no-header", help="Leave out the first line.")]
Compress = Annotated[bool, typer.Option("--compress", help="Shorten tool calls and their results.")]

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Look into one session.")


@app.callback()
def _source(
    ctx: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A transcript, a snapshot, an episode or a session id.")
    ],
) -> None:
    ctx.obj = source


@app.command()
def meta(ctx: typer.Context, form: As = Format.md, no_header: NoHeader = False) -> None:
    """When and where the session ran, and how many messages and tool calls it has."""
    about = listings.meta(open_source(ctx.obj, outputs=False))
    if form == Format.json:
        print_json(about)
        return
    lines = {
        "session_id": about["session_id"],
        "period": f"{about['started_at']} - {about['ended_at']}",
        "cwd": about["cwd"],
        "git_branch": about["git_branch"],
        "messages": f"{about['total_messages']} (user: {about['user_messages']})",
        "tool_counts": ", ".join(f"{name}={count}" for name, count in about["tool_counts"].items()),
    }
    print("\n".join(f"{label:<11} : {value}" for label, value in lines.items()))


def _listing(ctx: typer.Context) -> listings.Listing:
    return listings.Listing(open_source(ctx.obj, outputs=False).events())


def _table(rows: Iterable[listings.Row], header: str, form: Format, no_header: bool) -> None:
    if form == Format.json:
        print_json(list(rows))
        return
    columns, writer = header.split(","), csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([] if no_header else [columns])
    writer.writerows([_as_text(row[column]) for column in columns] for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


@app.command("list-reads")
def list_reads(ctx: typer.Context, form: As = Format.csv, no_header: NoHeader = False) -> None:
    """The files that were read and the patterns that were searched for."""
    _table(_listing(ctx).reads(), "time,tool,path_or_pattern,extra", form, no_header)


@app.command("list-edits")
def list_edits(ctx: typer.Context, form: As = Format.csv, no_header: NoHeader = False) -> None:
    """The changes to files, failed ones included."""
    _table(_listing(ctx).edits(), "time,tool,file_path,summary", form, no_header)


@app.command("list-bash")
def list_bash(ctx: typer.Context, form: As = Format.csv, no_header: NoHeader = False) -> None:
    """The shell commands."""
    _table(_listing(ctx).bash(), "time,tool,command,description", form, no_header)


@app.command("list-tools")
def list_tools(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Option(help="Only this tool.")] = None,
    form: As = Format.csv,
    no_header: NoHeader = False,
) -> None:
    """Every tool call."""
    _table(_listing(ctx).tools(name), "time,tool,summary", form, no_header)


@app.command("list-decisions")
def list_decisions(ctx: typer.Context, form: As = Format.csv, no_header: NoHeader = False) -> None:
    """Prompts, questions and their answers, and commits."""
    _table(_listing(ctx).decisions(), "time,kind,detail", form, no_header)


def _selection(ctx: typer.Context) -> "Selection":
    from session.drilldown.messages import Selection

    return Selection(open_source(ctx.obj))


def _show(selection: "Selection", found: "list[Message]", header: str, form: Format, compress: bool) -> None:
    from session.drilldown.messages import render

    if form == Format.json:
        print_json(selection.records(found))
    elif found:
        print(*filter(None, [header and f"{header}\n"]), *render(found, compress=compress), sep="\n")
    if not found:
        raise Problem("Nothing in this session matches; `meta` and `list-tools` show what it holds.")


@app.command()
def grep(
    ctx: typer.Context,
    text: str,
    context: Annotated[int, typer.Option(min=0, max=10**9, help="Messages to show on each side.")] = 0,
    compress: Compress = False,
    form: As = Format.md,
    no_header: NoHeader = False,
) -> None:
    """The messages that contain TEXT, literally and in the same case."""
    selection = _selection(ctx)
    found = list(selection.containing(text, context))
    header = f"# grep: '{text}' (hits={selection.hits}, context={context})"
    _show(selection, found, "" if no_header else header, form, compress)


@app.command()
def tool(
    ctx: typer.Context,
    name: str,
    with_result: Annotated[bool, typer.Option("--with-result", help="Show what each call returned.")] = False,
    compress: Compress = False,
    form: As = Format.md,
    no_header: NoHeader = False,
) -> None:
    """The calls of one tool, in full."""
    selection = _selection(ctx)
    found = list(selection.of_tool(name, with_result))
    _show(selection, found, "" if no_header else f"# tool: {name} (count={selection.hits})", form, compress)


@app.command("range")
def range_(
    ctx: typer.Context,
    start: Annotated[str, typer.Option("--from", help="HH:MM[:SS], or YYYY-MM-DD HH:MM:SS.")],
    end: Annotated[str, typer.Option("--to", help="Likewise; it is included.")],
    compress: Compress = False,
    form: As = Format.md,
    no_header: NoHeader = False,
) -> None:
    """The messages between two local times."""
    selection = _selection(ctx)
    _show(selection, list(selection.between(start, end)), "", form, compress)


@app.command()
def around(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="ID")],
    window: Annotated[int, typer.Option(min=0, max=10**9, help="Messages to show on each side.")] = 5,
    compress: Compress = False,
    form: As = Format.md,
    no_header: NoHeader = False,
) -> None:
    """The messages around a record, a message or a tool call."""
    selection = _selection(ctx)
    _show(selection, list(selection.around(name, window)), "", form, compress)


def to_markdown(
    source: Annotated[Path | None, typer.Argument(help="By default, standard input.")] = None,
    target: Annotated[Path | None, typer.Argument(help="By default, a .md file beside the source.")] = None,
) -> None:
    """Write a transcript or a snapshot as Markdown."""
    from tempfile import NamedTemporaryFile

    from lib.files import write_atomic
    from session.drilldown.messages import document
    from session.readers import open_transcript

    if source is None:
        with NamedTemporaryFile(prefix="standard-input-") as copy:  # readers go through a file more than once
            copy.writelines(sys.stdin.buffer)
            copy.flush()
            sys.stdout.writelines(f"{part}\n" for part in document(open_transcript(Path(copy.name)), "stdin"))
        return
    transcript = open_transcript(source)
    target = target or Path(str(source).removesuffix(".zst")).with_suffix(".md")
    if target.exists() and target.samefile(source):
        raise BadInput(f"{target} is the transcript itself; name another file to write.")
    write_atomic(target, "\n".join(document(transcript, str(source))).encode(errors="replace"))
    print(target)
