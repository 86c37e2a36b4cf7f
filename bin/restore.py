"""`restore`: lists the files that vanished from the store, and puts them back."""

from collections.abc import Iterator
from typing import Annotated

import typer

from forget import purge
from lib import locks
from lib.catalog import vanished
from lib.catalog.vanished import Vanished
from lib.dates import clock
from lib.errors import BadInput, StoreAway
from lib.formats import layout
from lib.memory import Memory
from lib.output import ApplyOption, Format, FormatOption, print_json, warn
from lib.store import restoring, scanning, vanishing
from lib.text import nfc
from lib.work import wake


def restore(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Only these: episode ids, paths or folders.")
    ] = None,
    discard: Annotated[bool, typer.Option("--discard", help="Drop this machine's copies instead.")] = False,
    apply: ApplyOption = False,
    output: FormatOption = Format.markdown,
) -> None:
    """Put back files that vanished from the store in the last 30 days. What was forgotten never comes back."""
    with Memory(ignore_timers=True) as memory:
        files = run(memory, names or [], discard=discard, apply=apply)
        shown = [file for file in files if not file.is_of(memory.visible.hidden)]
        if output == Format.json:
            listed = [_fields(memory, file) for file in shown]
            print_json({"applied": apply, "discard": discard, "files": listed, "hidden": len(files) - len(shown)})
        else:
            print(*_lines(memory, shown, len(files), discard=discard, applied=apply), sep="\n")


def run(memory: Memory, names: list[str], *, discard: bool = False, apply: bool = False) -> list[Vanished]:
    """Returns the files that were restored or discarded, or that would be."""
    with locks.hold(memory.places.state, "work"):
        try:
            scanning.scan(memory)
        except StoreAway as away:
            if apply and not discard:
                raise
            memory.away = away
            warn(f"{away} This lists what this machine last saw.")
        purge.run_if_needed(memory)
        vanishing.review(memory)
        files = _chosen(memory, names)
        if apply and discard:
            vanished.discard(memory.db, files)
        elif apply:
            restoring.restore(memory, files)
            scanning.scan(memory)
        vanishing.review(memory)
    wake.wake(memory.places)
    return files


def _chosen(memory: Memory, names: list[str]) -> list[Vanished]:
    """An episode brings its revisions, its snapshot and the answers about it."""
    files = vanished.every(memory.db)
    if not names:
        return files
    named: set[Vanished] = set()
    for name in names:
        path = nfc(memory.store_path(name)).rstrip("/")
        found = {file for file in files if f"{file.path}/".startswith(f"{path}/") or file.episode.startswith(name)}
        if not (name.strip() and found):
            raise BadInput(f"No vanished file is known as {name!r}; `episodic restore` lists them.")
        named |= found
    ids = {file.episode for file in named if file.episode}
    owners = {file.path for file in files if file.episode in ids}
    return [
        file
        for file in files
        if file in named
        or not ids.isdisjoint([file.episode, file.path.rpartition("/")[2].partition(".")[0]])
        or layout.snapshot_owner(file.path) in owners
    ]


def _fields(memory: Memory, file: Vanished) -> dict[str, object]:
    described = {"id": file.episode or None, "kind": file.kind or layout.area(file.path), "title": file.title or None}
    times = {"noticed": clock.iso(file.noticed, memory.zone), "kept_until": clock.iso(file.expires, memory.zone)}
    return {"path": file.path, **described, "replaced": file.replaced, **times}


def _lines(memory: Memory, shown: list[Vanished], count: int, *, discard: bool, applied: bool) -> Iterator[str]:
    if not count:
        yield "No file has vanished from the store, as far as this machine knows."
        return
    verb = ("Discarded" if discard else "Restored") if applied else f"Would {'discard' if discard else 'restore'}"
    yield f"{verb} {count} file{'' if count == 1 else 's'}:"
    for file in sorted(shown, key=lambda file: not file.episode):
        about = f"{file.episode}  {file.kind}  {file.title}  " if file.episode else ""
        yield f"- {about}{file.path}{' (an older version had taken its place)' if file.replaced else ''}"
    if count > len(shown):
        yield f"- {count - len(shown)} of a private kind"
    if not applied and discard:
        yield "\nNothing was changed. Add --apply to drop this machine's copies; that cannot be undone."
    elif not applied:
        until = clock.iso(min(file.expires for file in vanished.every(memory.db)), memory.zone)[:10]
        yield f"\nAdd --apply to put them back, or --discard if you meant them to go. They are kept until {until}."
