"""`episodic status`."""

from lib.output import Format, FormatOption, print_json
from lib.places import places
from lib.text import one_line
from serve.status import gather, lines


def status(format: FormatOption = Format.markdown) -> None:
    """Show the last hook, the last episode, waiting work, today's model calls and what went wrong."""
    found = gather(places())
    if format is Format.json:
        print_json(found)
        return
    for label, text in lines(found):
        print(f"{label and label + ':':<16}{one_line(text)}")
