"""What commands share: the --format flag, results on stdout, and warnings on stderr."""

from enum import StrEnum
from typing import Annotated

import typer

from lib.streams import print_json, warn

__all__ = ["ApplyOption", "Format", "FormatOption", "print_json", "warn"]


class Format(StrEnum):
    markdown = "markdown"
    json = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ApplyOption = Annotated[bool, typer.Option("--apply", help="Do it. Without this, only show what would be done.")]
