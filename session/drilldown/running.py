"""Runs the subcommands of `extract` that read a whole session. Their plain forms start without Typer, which is slow."""

from collections.abc import Callable
from functools import partial

from session.drilldown import overview
from session.drilldown.sources import open_source


def usual_extract(arguments: list[str]) -> Callable[[], None] | None:
    """Returns the work that the arguments ask for, or None if they need Typer."""
    match arguments:
        case [source, "meta"] if not source.startswith("-"):
            return partial(meta, source)
        case [source, name] if not source.startswith("-") and name.startswith("list-"):
            from session.drilldown.listings import COLUMNS

            return partial(table, source, name[5:]) if name[5:] in COLUMNS else None
    return None


def meta(source: str, form: str = "md") -> None:
    overview.print_meta(overview.meta(open_source(source, outputs=False)), form)


def table(source: str, which: str, form: str = "csv", no_header: bool = False, **choices: str | None) -> None:
    """Prints one of the tables in `listings.COLUMNS`."""
    from session.drilldown import listings  # it loads the redaction rules, which `meta` does not need

    rows = getattr(listings.Listing(open_source(source, outputs=False).events()), which)(**choices)
    listings.print_table(rows, listings.COLUMNS[which], form, no_header)
