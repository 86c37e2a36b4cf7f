"""The list of keys whose pages must be made again."""

from collections.abc import Iterable

from lib.memory import Memory
from wiki.jobs import FAMILIES


def mark(memory: Memory, family: str, keys: Iterable[str]) -> None:
    rows = [(family, key, FAMILIES.index(family)) for key in keys]
    memory.db.executemany("INSERT OR IGNORE INTO wiki_stale VALUES (?, ?, ?)", rows)


def mark_paths(memory: Memory, pattern: str) -> None:
    """Every page whose path fits the glob."""
    for family, key in memory.db.execute("SELECT family, key FROM wiki_pages WHERE path GLOB ?", (pattern,)).fetchall():
        mark(memory, family, [key])


def mark_users(memory: Memory, sources: Iterable[str]) -> None:
    """Every page that draws on one of these episodes, or shows the notes of one of these addresses."""
    query = "SELECT family, key FROM wiki_uses JOIN wiki_pages USING (path) WHERE source = ?"
    for family, key in {tuple(row) for source in sources for row in memory.db.execute(query, (source,))}:
        mark(memory, family, [key])
