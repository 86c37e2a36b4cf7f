"""`knowledge` and `glossary`."""

import os
from typing import Annotated

import msgspec
import typer

from lib.dates import clock
from lib.errors import BadInput
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json
from lib.store import saving
from lib.store.freshness import freshen
from recall import knowledge_text, projects
from wiki import knowledge as base
from wiki.knowledge.folding import Action
from wiki.knowledge.outline import outline

_DONE = {"pin": "Pinned", "unpin": "Unpinned", "retire": "Retired", "restore": "Restored"}
_PROJECT = "A project's name or path, or `global` for the playbook. By default, this folder's project."


def _as_json(memory: Memory, item: base.Item) -> dict[str, object]:
    shown = {"project": item.project or projects.GLOBAL, "updated": clock.iso(item.updated, memory.zone)}
    fields = {
        name: value for name, value in msgspec.structs.asdict(item).items() if name not in ("closed_at", "aliases")
    }
    return fields | shown | {"witnesses": len(item.sources)}


def _override(memory: Memory, action: Action, item_id: str, project: str) -> base.Item:
    found = base.find_all(memory, item_id.strip().lower())
    if project:
        found = [item for item in found if item.project == projects.named_or_global(memory, project)]
    if len(found) > 1:
        names = ", ".join(item.project or projects.GLOBAL for item in found)
        raise BadInput(f"Several projects have the item {item_id} ({names}); choose one with --project.")
    if not found:
        raise BadInput(f"No item has the id {item_id!r}; `episodic knowledge --all` shows ids.")
    item = found[0]
    edit = saving.save_edit(memory, base.Override(action, item.id, tuple(item.sources)))
    saving.hand_over(memory, edit.path)
    return next(now for now in base.items(memory, item.project) if now.id == item.id)


def knowledge(
    name: Annotated[str, typer.Argument(metavar="[PROJECT]", help=_PROJECT, show_default=False)] = "",
    project: Annotated[str, typer.Option(metavar="NAME", help="The same as PROJECT.", show_default=False)] = "",
    everything: Annotated[bool, typer.Option("--all", help="Also show retired items and resolved threads.")] = False,
    pin: Annotated[str, typer.Option(metavar="ID", help="Put an item first; no session can retire it.")] = "",
    unpin: Annotated[str, typer.Option(metavar="ID", help="Undo --pin.")] = "",
    retire: Annotated[str, typer.Option(metavar="ID", help="Hide an item that is wrong or done with.")] = "",
    restore: Annotated[str, typer.Option(metavar="ID", help="Bring back a retired or resolved item.")] = "",
    format: FormatOption = Format.markdown,
) -> None:
    """Show what a project's sessions have taught, or pin or retire an item."""
    given: dict[Action, str] = {"pin": pin, "unpin": unpin, "retire": retire, "restore": restore}
    overrides = [(action, item_id) for action, item_id in given.items() if item_id]
    if len(overrides) > 1:
        raise BadInput("--pin, --unpin, --retire and --restore cannot be combined; give one at a time.")
    wanted = project or name
    with Memory() as memory:
        freshen(memory)
        if overrides:
            found = [_override(memory, *overrides[0], wanted)]
            text = f"{_DONE[overrides[0][0]]}: {found[0].text}"
        else:
            chosen = projects.named_or_global(memory, wanted) if wanted else projects.at(memory, os.getcwd())
            if chosen is None:
                raise projects.unknown(memory, "This folder belongs to no recorded project")
            sections = outline([i for i in base.items(memory, chosen) if everything or i.status == "active"])
            found = [item for section in sections.values() for item in section]
            text = knowledge_text.knowledge_base(memory, chosen, sections)
        if format is Format.json:
            print_json([_as_json(memory, item) for item in found])
        else:
            print(text)


def glossary(
    term: Annotated[str, typer.Argument(help="A term, an alias, or part of one.", show_default=False)] = "",
    project: Annotated[str, typer.Option(metavar="NAME", help="A project's name or path; by default, all.")] = "",
    format: FormatOption = Format.markdown,
) -> None:
    """Show what your projects' own words mean."""
    with Memory() as memory:
        freshen(memory)
        entries = base.glossary(memory, (project and projects.named_or_global(memory, project)) or None, term)
    if format is Format.json:
        print_json(entries)
    else:
        nothing = f"No term matches {term!r}." if term else "No terms yet. They come from summarized sessions."
        print("\n".join(map(knowledge_text.entry_line, entries)) or nothing)
