"""`episodic doctor`."""

from typing import Annotated

import typer

from bin.doctor import checks, survey
from lib.errors import BadInput
from lib.output import Format, FormatOption, print_json

_STORE = "Check the whole store instead: names, links, facts without episodes, stale pages, leftovers of a crash."
_APPLY = "With --store: mend what is derived. Episodes and your edits are never changed."


def doctor(
    store: Annotated[bool, typer.Option("--store", help=_STORE)] = False,
    apply: Annotated[bool, typer.Option("--apply", help=_APPLY)] = False,
    format: FormatOption = Format.markdown,
) -> None:
    """Try the hooks, the worker, a write to the store and one small model call; say how to mend what fails."""
    if apply and not store:
        raise BadInput("--apply mends the store; give --store with it.")
    findings = []
    for finding in survey.examine(apply) if store else checks.examine(checks.MACHINE):
        findings.append(finding)
        if format is Format.markdown:
            print(f"{finding.verdict:<8} {finding.check:<9} {finding.text}", flush=True)
    if format is Format.json:
        print_json([finding._asdict() for finding in findings])
    if any(finding.verdict == "failed" for finding in findings):
        raise typer.Exit(1)
