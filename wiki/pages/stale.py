"""The list of keys whose pages must be made again."""

from collections.abc import Iterable

from lib.memory import Memory
from wiki.jobs import FAMILIES


def mark(memory: Memory, generator: str, keys: Iterable[str]) -> None:
    rows = [(generator, key, FAMILIES.index(generator)) for key in keys]
    memory.db.executemany("INSERT OR IGNORE INTO wiki_stale VALUES (?, ?, ?)", rows)


def mark_paths(memory: Memory, pattern: str) -> None:
    """Every page whose path fits the glob."""
    for generator, key in memory.db.execute(
        "SELECT generator, key FROM wiki_pages WHERE path GLOB ?", (pattern,)
    ).fetchall():
        mark(memory, generator, [key])


def mark_users(memory: Memory, sources: Iterable[str]) -> None:
    """Every page that draws on one of these episodes, or shows the notes of one of these addresses."""
    query = "SELECT generator, key FROM wiki_uses JOIN wiki_pages USING (path) WHERE source = ?"
    for generator, key in {tuple(row) for source in sources for row in memory.db.execute(query, (source,))}:
        mark(memory, generator, [key])
