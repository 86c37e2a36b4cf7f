"""Tracks which pages must be made again. Each page generator has one list of dirty keys."""

from collections.abc import Iterable

from lib.catalog.dirty import DirtyKeys
from lib.memory import Memory

GROUP_PAGES, LOOSE_NOTES, INDEX = "groups", "loose_notes", "index"
"""The names of the generators whose keys other code marks."""


def keys_of(generator: str) -> DirtyKeys:
    return DirtyKeys(f"wiki.pages.{generator}")


def mark(memory: Memory, generator: str, keys: Iterable[str]) -> None:
    keys_of(generator).mark(memory.db, keys)


def mark_paths(memory: Memory, pattern: str) -> None:
    """Marks every page whose path matches the glob pattern."""
    query = "SELECT DISTINCT generator, key FROM wiki_pages WHERE path GLOB ?"
    for generator, key in memory.db.execute(query, (pattern,)).fetchall():
        mark(memory, generator, [key])


def mark_users(memory: Memory, sources: Iterable[str]) -> None:
    """Marks every page that draws on one of these episodes, or shows the notes of one of these addresses."""
    query = "SELECT generator, key FROM wiki_uses JOIN wiki_pages USING (path) WHERE source = ?"
    for generator, key in {tuple(row) for source in sources for row in memory.db.execute(query, (source,))}:
        mark(memory, generator, [key])


def paths(memory: Memory) -> set[str]:
    """Returns the paths of the existing pages that are waiting to be made again."""
    pages = memory.db.execute("SELECT path, generator, key FROM wiki_pages").fetchall()
    generators = {generator for _, generator, _ in pages}
    waiting = {(generator, dirty.key) for generator in generators for dirty in keys_of(generator).oldest(memory.db)}
    return {path for path, generator, key in pages if (generator, key) in waiting}
