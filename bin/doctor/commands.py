"""`episodic doctor`."""

import typer

from bin.doctor import checks
from lib.output import Format, FormatOption, print_json


def doctor(format: FormatOption = Format.markdown) -> None:
    """Try the hooks, the worker, a write to the store and one small model call; say how to mend what fails."""
    findings = []
    for finding in checks.examine(checks.MACHINE):
        findings.append(finding)
        if format is Format.markdown:
            print(f"{finding.verdict:<8} {finding.check:<9} {finding.text}", flush=True)
    if format is Format.json:
        print_json([finding._asdict() for finding in findings])
    if any(finding.verdict == "failed" for finding in findings):
        raise typer.Exit(1)
