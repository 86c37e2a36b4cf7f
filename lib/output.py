"""What commands share: the --format flag, results on stdout, and warnings on stderr."""

import sys
from enum import StrEnum
from typing import Annotated

import msgspec
import typer


class Format(StrEnum):
    markdown = "markdown"
    json = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ApplyOption = Annotated[bool, typer.Option("--apply", help="Do it. Without this, only show what would be done.")]


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def warn(message: str) -> None:
    print(f"episodic: {message}", file=sys.stderr)
