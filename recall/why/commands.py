"""`why`."""

import os
from typing import Annotated

import typer

from lib.memory import Memory
from lib.output import Format, FormatOption, print_json, warn
from recall.why import answers


def why(
    target: Annotated[str, typer.Argument(help="FILE, FILE:LINE, FILE:FIRST-LAST or a commit.")],
    top: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="How many sessions to print.")] = 10,
    format: FormatOption = Format.markdown,
) -> None:
    """Name the sessions that wrote some code, with the request and the reason."""
    with Memory() as memory:
        found = answers.why(memory, target, os.getcwd(), top)
        if format is Format.json:
            print_json([answers.as_json(memory, answer) for answer in found])
        elif found:
            print("\n\n".join(answers.as_text(memory, answer) for answer in found))
        else:
            warn(f"{answers.UNKNOWN} `episodic import` adds past sessions.")
