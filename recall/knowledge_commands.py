"""`knowledge` and `glossary`."""

import os
from typing import Annotated, cast, get_args

import msgspec
import typer

from lib.dates import clock
from lib.errors import BadInput
from lib.formats.segments import KnowledgeKind
from lib.memory import Memory
from lib.output import Format, FormatOption, print_json
from lib.store.freshness import freshen
from recall import knowledge_text, projects
from recall.why.staleness import Checker
from wiki import knowledge as base
from wiki.knowledge import editing
from wiki.knowledge.folding import Action, Kind
from wiki.knowledge.outline import outline

_DONE = {"pin": "Pinned", "unpin": "Unpinned", "retire": "Retired", "resolve": "Resolved", "restore": "Restored"}
_KINDS = ", ".join((*get_args(KnowledgeKind), "thread"))
_PROJECT = "A project's name or path, or `global` for the playbook. By default, this folder's project."


def _as_json(memory: Memory, item: base.Item, checker: Checker) -> dict[str, object]:
    shown = {"project": knowledge_text.project_name(item), "updated": clock.iso(item.updated, memory.zone)}
    fields = {
        name: value for name, value in msgspec.structs.asdict(item).items() if name not in ("closed_at", "aliases")
    }
    return fields | shown | {"witnesses": len(item.sources), "code_changed": checker.is_stale(item)}


def _item(memory: Memory, item_id: str, project: str) -> base.Item:
    found = base.find_all(memory, item_id.strip().lower())
    if project:
        found = [item for item in found if item.project == projects.named_or_global(memory, project)]
    if len(found) > 1:
        names = ", ".join(map(knowledge_text.project_name, found))
        raise BadInput(f"Several projects have the item {item_id} ({names}); choose one with --project.")
    if not found:
        raise BadInput(f"No item has the id {item_id!r}; `episodic knowledge --all` shows ids.")
    return found[0]


def _project(memory: Memory, wanted: str) -> str:
    chosen = projects.named_or_global(memory, wanted) if wanted else projects.at(memory, os.getcwd())
    if chosen is None:
        raise projects.unknown(memory, "This folder belongs to no recorded project")
    return chosen


def _check_options(actions: dict[str, object], text: str, kind: str) -> None:
    given = [f"--{name}" for name, value in actions.items() if value]
    if len(given) > 1:
        raise BadInput(f"{' and '.join(given)} cannot be combined; give one at a time.")
    if bool(text) != bool(actions["correct"]):
        raise BadInput("--correct and --text go together: --correct ID --text 'the right words'.")
    if kind and not actions["add"]:
        raise BadInput("--kind is only for --add; give that too.")
    if kind and kind not in _KINDS.split(", "):
        raise BadInput(f"There is no kind {kind!r}; use one of {_KINDS}.")


def knowledge(
    name: Annotated[str, typer.Argument(metavar="[PROJECT]", help=_PROJECT, show_default=False)] = "",
    project: Annotated[str, typer.Option(metavar="NAME", help="The same as PROJECT.", show_default=False)] = "",
    everything: Annotated[bool, typer.Option("--all", help="Also show retired items and resolved threads.")] = False,
    still_open: Annotated[bool, typer.Option("--open", help="Only open threads; by default, of all projects.")] = False,
    add: Annotated[str | None, typer.Option(metavar="TEXT", help="Add an item in your own words.")] = None,
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help=f"For --add: {_KINDS}. By default, fact.")] = "",
    correct: Annotated[str, typer.Option(metavar="ID", help="Replace an item with the words in --text.")] = "",
    new_text: Annotated[str, typer.Option("--text", metavar="TEXT", help="For --correct: the right words.")] = "",
    resolve: Annotated[str, typer.Option(metavar="ID", help="Close a thread or an action item.")] = "",
    pin: Annotated[str, typer.Option(metavar="ID", help="Put an item first; no session can retire it.")] = "",
    unpin: Annotated[str, typer.Option(metavar="ID", help="Undo --pin.")] = "",
    retire: Annotated[str, typer.Option(metavar="ID", help="Hide an item that is wrong or done with.")] = "",
    restore: Annotated[str, typer.Option(metavar="ID", help="Bring back a retired, resolved or stale item.")] = "",
    format: FormatOption = Format.markdown,
) -> None:
    """Show what a project's sessions have taught, or add, correct, resolve, pin or retire an item."""
    given: dict[Action, str] = {"pin": pin, "unpin": unpin, "retire": retire, "resolve": resolve, "restore": restore}
    others = {"add": add is not None, "correct": correct, "open": still_open}
    _check_options({**{str(action): value for action, value in given.items()}, **others}, new_text, kind)
    wanted = project or name
    with Memory() as memory:
        freshen(memory)
        checker = Checker(memory, os.getcwd())
        if action := next((action for action in given if given[action]), None):
            found = [editing.override(memory, _item(memory, given[action], wanted), action)]
            text = f"{_DONE[action]}: {found[0].text}"
        elif add is not None:
            found = [editing.add(memory, _project(memory, wanted), cast(Kind, kind or "fact"), add)]
            text = f"Added:\n{knowledge_text.item_line(memory, found[0], placed=True)}"
        elif correct:
            found = [editing.correct(memory, _item(memory, correct, wanted), new_text)]
            text = f"Corrected:\n{knowledge_text.item_line(memory, found[0], placed=True)}"
        elif still_open:
            found = base.open_threads(memory, wanted and projects.named(memory, wanted))
            lines = (knowledge_text.item_line(memory, item, placed=True, checker=checker) for item in found)
            text = "\n".join(lines) or "Nothing is open."
        else:
            chosen = _project(memory, wanted)
            sections = outline([i for i in base.items(memory, chosen) if everything or i.status == "active"])
            found = [item for section in sections.values() for item in section]
            text = knowledge_text.knowledge_base(memory, chosen, sections, checker)
        if format is Format.json:
            print_json([_as_json(memory, item, checker) for item in found])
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
