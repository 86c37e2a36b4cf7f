"""`episodic extract`, and the Markdown converter."""

from pathlib import Path
from typing import Annotated

import typer

from session.drilldown import printing, running
from session.drilldown.messages import MessageSelector
from session.drilldown.printing import ExtractFormat
from session.drilldown.sources import open_source

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A transcript, a snapshot, an episode or a session id.")
]
ContextOption = Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help="Messages to show on each side.")]
FormatOption = Annotated[ExtractFormat, typer.Option("--format", help="json, or else the subcommand's usual form.")]
NoHeader = Annotated[bool, typer.Option("--no-header", help="Leave out the first line.")]
Compress = Annotated[bool, typer.Option("--compress", help="Shorten tool calls and their results.")]

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Look into one session.")


@app.callback()
def _source(ctx: typer.Context, source: SourceArgument) -> None:
    ctx.obj = source


@app.command()
def meta(ctx: typer.Context, form: FormatOption = ExtractFormat.md, no_header: NoHeader = False) -> None:
    """When and where the session ran, and how many messages and tool calls it has."""
    running.meta(ctx.obj, form)


@app.command("list-reads")
def list_reads(ctx: typer.Context, form: FormatOption = ExtractFormat.csv, no_header: NoHeader = False) -> None:
    """The files that were read and the patterns that were searched for."""
    running.table(ctx.obj, "reads", form, no_header)


@app.command("list-edits")
def list_edits(ctx: typer.Context, form: FormatOption = ExtractFormat.csv, no_header: NoHeader = False) -> None:
    """The changes to files, failed ones included."""
    running.table(ctx.obj, "edits", form, no_header)


@app.command("list-bash")
def list_bash(ctx: typer.Context, form: FormatOption = ExtractFormat.csv, no_header: NoHeader = False) -> None:
    """The shell commands."""
    running.table(ctx.obj, "bash", form, no_header)


@app.command("list-tools")
def list_tools(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tool.")] = None,
    form: FormatOption = ExtractFormat.csv,
    no_header: NoHeader = False,
) -> None:
    """Every tool call."""
    running.table(ctx.obj, "tools", form, no_header, name=name)


@app.command("list-decisions")
def list_decisions(ctx: typer.Context, form: FormatOption = ExtractFormat.csv, no_header: NoHeader = False) -> None:
    """Prompts, questions and their answers, and commits."""
    running.table(ctx.obj, "decisions", form, no_header)


@app.command()
def grep(
    ctx: typer.Context,
    text: str,
    context: ContextOption = 0,
    compress: Compress = False,
    form: FormatOption = ExtractFormat.md,
    no_header: NoHeader = False,
) -> None:
    """The messages that contain TEXT, literally and in the same case."""
    selector = MessageSelector(open_source(ctx.obj))
    found = list(selector.containing(text, context))
    header = f"# grep: '{text}' (hits={selector.hits}, context={context})"
    printing.messages(selector, found, "" if no_header else header, form, compress)


@app.command()
def tool(
    ctx: typer.Context,
    name: str,
    with_result: Annotated[bool, typer.Option("--with-result", help="Show what each call returned.")] = False,
    compress: Compress = False,
    form: FormatOption = ExtractFormat.md,
    no_header: NoHeader = False,
) -> None:
    """The calls of one tool, in full."""
    selector = MessageSelector(open_source(ctx.obj))
    found = list(selector.of_tool(name, with_result))
    printing.messages(selector, found, "" if no_header else f"# tool: {name} (count={selector.hits})", form, compress)


@app.command("range")
def range_(
    ctx: typer.Context,
    start: Annotated[str, typer.Option("--from", metavar="TIME", help="HH:MM[:SS], or YYYY-MM-DD HH:MM:SS.")],
    end: Annotated[str, typer.Option("--to", metavar="TIME", help="Likewise; it is included.")],
    compress: Compress = False,
    form: FormatOption = ExtractFormat.md,
    no_header: NoHeader = False,
) -> None:
    """The messages between two local times."""
    selector = MessageSelector(open_source(ctx.obj))
    printing.messages(selector, list(selector.between(start, end)), "", form, compress)


@app.command()
def around(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="ID")],
    window: ContextOption = 5,
    compress: Compress = False,
    form: FormatOption = ExtractFormat.md,
    no_header: NoHeader = False,
) -> None:
    """The messages around a record, a message or a tool call."""
    selector = MessageSelector(open_source(ctx.obj))
    printing.messages(selector, list(selector.around(name, window)), "", form, compress)


def to_markdown(
    source: Annotated[Path | None, typer.Argument(help="By default, standard input.")] = None,
    target: Annotated[Path | None, typer.Argument(help="By default, a .md file beside the source.")] = None,
) -> None:
    """Write a transcript or a snapshot as Markdown."""
    from session.drilldown import converter

    if source:
        print(converter.convert(source, target))
    else:
        converter.convert_standard_input()
