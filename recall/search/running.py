"""Runs the `search` command. Importing Typer would be a third of its time, so the usual forms are read here."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from lib.dates import ranges
from lib.memory import Memory
from lib.store.freshness import last_scan
from lib.streams import print_json, warn
from lib.text import clean, split_list
from recall import projects
from recall.search import engine, index, printing

_USUAL_OPTIONS = {
    "--top": "[1-9][0-9]{0,3}",
    "--format": "json|markdown",
    **dict.fromkeys(("--scope", "--project", "--person", "--since", "--until", "--file"), ".+"),
}
"""Each with the values that are certainly valid."""


def usual_search(arguments: list[str]) -> Callable[[], None] | None:
    """Returns the search that the arguments ask for, or None if they need Typer: for help, an error or a rarer form."""
    words: list[str] = []
    options: dict[str, Any] = {}
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            words += rest
        elif not argument.startswith("-"):
            words.append(argument)
        elif argument in _USUAL_OPTIONS and re.fullmatch(_USUAL_OPTIONS[argument], value := next(rest, "")):
            options[argument[2:]] = int(value) if argument == "--top" else value
        else:
            return None
    return partial(search, words, **options)


def search(
    query: list[str],
    *,
    top: int = 10,
    scope: str = "all",
    project: str = "",
    person: str | None = None,
    tag: list[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    file: str = "",
    include_superseded: bool = False,
    no_dedupe: bool = False,
    low_score_threshold: float = 0.3,
    explain: bool = False,
    format: str = "markdown",
) -> None:
    """Searches and prints the hits. The options are described in commands.py."""
    with Memory() as memory:
        start, end = ranges.edges(since, until, memory.zone)
        file, its_project = _in_repository(memory, clean(file))
        filters = engine.Filters(
            scope=split_list(scope),
            project=clean(project) or its_project,
            file=file,
            person=person and clean(person),
            tags=split_list(",".join(tag or ())),
            since=start,
            until=end,
            superseded=include_superseded,
        )
        hits = engine.search(memory, " ".join(query), filters, top, dedupe=not no_dedupe)
        if format == "json":
            print_json([printing.hit_json(memory, hit, explain) for hit in hits])
        elif hits:
            blocks = [printing.hit_markdown(memory, number, hit, explain) for number, hit in enumerate(hits, 1)]
            print("\n\n".join(filter(None, [printing.weak_notice(hits), *blocks])))
        others = "other words" if memory.config.semantic else "other words (or the record's own language)"
        if last_scan(memory) is None:
            warn("The store has not been read through yet, so results may be missing; `episodic flush` reads it.")
        elif index.is_behind(memory):
            warn("The index is still catching up, so results may be missing; `episodic flush` finishes it.")
        elif not hits:
            warn(f"Nothing was found; try {others} or fewer filters, or `episodic flush` if a file is new.")
        elif "".join(query).strip() and hits[0].score < low_score_threshold:
            warn(f"The best score is low ({hits[0].score:.3f}); {others} may find more.")


def _in_repository(memory: Memory, file: str) -> tuple[str, str | None]:
    """Returns a file's path within its checkout, and that project, so that other checkouts of it match too.

    A path that names no file here is returned as it is, with no project.
    """
    path = Path(os.path.abspath(os.path.expanduser(file)))
    if not file or not (os.path.isfile(path) or Path(file).is_absolute()):
        return file, None
    root = next((folder for folder in path.parents if os.path.exists(folder / ".git")), None)
    project = root and projects.at(memory, str(root))
    return (path.relative_to(root).as_posix(), project) if root and project else (file, None)
