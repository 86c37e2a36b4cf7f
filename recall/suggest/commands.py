"""`episodic suggest`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from lib.errors import BadInput
from lib.markdown import code, inline
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from lib.store.freshness import freshen
from recall.suggest import suggestions
from recall.suggest.suggestions import Suggestion

_MOST_MISTAKES = 10
suggest = typer.Typer(rich_markup_mode=None)
Id = Annotated[str, typer.Argument(metavar="ID", help="A suggestion's id, as `episodic suggest` shows it.")]


@suggest.callback(invoke_without_command=True)
def show(context: typer.Context, format: FormatOption = Format.markdown) -> None:
    """Show workflows and mistakes that recur in your sessions and activity, with the evidence."""
    if context.invoked_subcommand:
        return
    with Memory() as memory:
        freshen(memory)
        found = suggestions.current(memory)
    if format is Format.json:
        print_json(found)
    elif found:
        workflows = [_described(one) for one in found if one.kind == "workflow"]
        print(*workflows, *_mistakes([one for one in found if one.kind == "mistake"]), sep="\n\n")
        print("\n`episodic suggest draft ID` drafts a skill; `episodic suggest dismiss ID` silences one.")
    else:
        print(
            "There is nothing to suggest. A workflow or a mistake must recur on three occasions, and not be dismissed."
        )


def _mistakes(found: list[Suggestion]) -> Iterator[str]:
    """Yields a section for each project, with its most frequent mistakes."""
    for project in dict.fromkeys(one.project for one in found):
        own = [one for one in found if one.project == project]
        lines = [f"## Mistakes that recur in {inline(project)}", "Lines for its CLAUDE.md or AGENTS.md:\n"]
        for one in own[:_MOST_MISTAKES]:
            latest = f"last on {one.last:%Y-%m-%d} in `{one.evidence[0].episode}`"
            lines += [f"- {one.instruction}", f"  ({one.id}: {one.occasions} sessions, {latest})"]
        more = len(own) - _MOST_MISTAKES
        yield "\n".join([*lines, *([f"\n`--format json` has {more} rarer ones."] if more > 0 else [])])


def _described(suggestion: Suggestion) -> str:
    where = "sessions" if suggestion.source == "session" else "activity"
    return "\n".join(
        [
            f"## {suggestion.id}: {' → '.join(map(code, suggestion.steps))}",
            f"On {suggestion.occasions} occasions, in {where}. The last time:\n",
            *(f"{number}. {code(step)}" for number, step in enumerate(suggestion.evidence[0].steps, 1)),
            "",
            *([f"For CLAUDE.md or AGENTS.md: {suggestion.instruction}\n"] if suggestion.instruction else []),
            *(f"- {one.at:%Y-%m-%d %H:%M} {inline(one.title)} `{one.episode}`" for one in suggestion.evidence),
        ]
    )


@suggest.command()
def draft(
    suggestion: Id,
    output: Annotated[Path | None, typer.Option(metavar="PATH", help="A new file or a folder to write to.")] = None,
    no_model: Annotated[bool, typer.Option("--no-model", help="Call no model.")] = False,
) -> None:
    """Print a SKILL.md for you to review. Nothing is installed."""
    from recall.suggest import drafts

    file = output and (output if output.suffix and not output.is_dir() else output / "SKILL.md").expanduser()
    if file and file.exists():
        raise BadInput(f"{file} exists already; give --output another name.")
    with Memory() as memory:
        freshen(memory)
        text, warning = drafts.draft(memory, suggestion, use_model=not no_model)
    if warning:
        warn(warning)
    if not file:
        print(text, end="")
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}; give --output another place.") from None
    print(file)


@suggest.command()
def dismiss(suggestion: Id) -> None:
    """Stop suggesting a workflow or a mistake, on every machine, however often it recurs."""
    with Memory() as memory:
        freshen(memory)
        suggestions.dismiss(memory, suggestion)
    print("Dismissed.")
