"""Which documents a search may return. Ranking sees no others, so a filter never empties a page of results."""

from collections.abc import Collection
from typing import NamedTuple

from lib.catalog.episodes import Episodes, sql_labelled
from lib.database import as_json
from lib.errors import BadInput
from lib.formats import kinds
from lib.memory import Memory
from lib.text import fold
from recall import projects
from recall.search import listing

_GROUPS = {"entries": "entry", "sessions": "session"}
_AMONG = "{} IN (SELECT value FROM json_each(?))"


class Filters(NamedTuple):
    scope: Collection[str] = ()
    """Kinds of episode, types of entry, `wiki` and `knowledge`. Empty, or with `all`, it is everything."""
    project: str | None = None
    person: str | None = None
    tags: Collection[str] = ()
    """All of them must be present."""
    since: float | None = None
    until: float | None = None
    superseded: bool = False
    """Admits old revisions, deprecated episodes and retired knowledge."""
    knowledge_kind: str = ""
    """Only knowledge items of this kind."""
    file: str = ""
    """Only sessions that changed a file whose path ends so."""


def _is_in_use(episodes: Episodes, name: str) -> bool:
    return episodes.has(kinds=[name], retired=True) or episodes.has(labels={"type": name}, retired=True)


def scope_names(memory: Memory, scope: Collection[str], others: Collection[str] = ()) -> list[str]:
    """Returns the scope as kinds and types, or nothing for all. Raises BadInput for an unknown name."""
    names = [_GROUPS.get(fold(name), fold(name)) for name in scope]
    usual = [*kinds.NAMES, *others, "all"]
    for name in names:
        if name not in [*usual, "worklog"] and not _is_in_use(memory.episodes, name):
            raise BadInput(f"Nothing is of the kind {name!r}; use {', '.join(usual)} or a type that has entries.")
    return [] if "all" in names else names


def _episodes_of(memory: Memory, person: str) -> set[str]:
    from wiki.people import lookup

    return lookup.episodes_of(memory, person)


def where(memory: Memory, filters: Filters) -> tuple[str, list[object]]:
    """A condition on `search_documents`, and its values."""
    tests: list[tuple[str, *tuple[object, ...]]] = [("TRUE" if filters.superseded else "NOT retired",)]
    tests.append((memory.visible.sql_allows_all("draws_on"),))
    if scope := scope_names(memory, filters.scope, ("wiki", "knowledge")):
        of_type = f"kind = 'entry' AND name IN ({sql_labelled('type')})"
        tests.append((f"({_AMONG.format('kind')} OR {of_type})", as_json(scope), as_json(scope)))
    if filters.project:
        playbook = [""] if scope == ["knowledge"] else []
        tests.append((_AMONG.format("project"), as_json([projects.resolve(memory, filters.project), *playbook])))
    if filters.knowledge_kind:
        of_kind = "SELECT json_extract(CAST(meta AS TEXT), '$.kind') FROM search_details WHERE id = search_documents.id"
        tests.append((f"kind = 'knowledge' AND ({of_kind}) = ?", filters.knowledge_kind))
    if filters.file:
        tests.append((_AMONG.format("id"), as_json(listing.edits_of(memory, filters.file))))
    if filters.person:
        tests.append((_AMONG.format("owner"), as_json(_episodes_of(memory, filters.person))))
    tests += [(f"name IN ({sql_labelled('tag')})", as_json([fold(tag)])) for tag in filters.tags]
    if filters.since is not None or filters.until is not None:
        period = (-1e18 if filters.since is None else filters.since, 1e18 if filters.until is None else filters.until)
        worked = (
            "SELECT 1 FROM json_each(spans) WHERE json_extract(value, '$[1]') >= ? AND json_extract(value, '$[0]') < ?"
        )
        tests.append((f"end >= ? AND start < ? AND (spans IS NULL OR EXISTS ({worked}))", *period, *period))
    return " AND ".join(test[0] for test in tests), [value for test in tests for value in test[1:]]
