"""Generates wiki/index.md, which links to the other pages."""

from collections.abc import Iterator
from sqlite3 import Row

from lib.catalog.changes import Change
from lib.dates import clock
from lib.formats import kinds
from lib.memory import Memory
from wiki.pages.page import PageSpec, words

PATH = "wiki/index.md"
_DATED = tuple(kinds.WIKI_FOLDERS.values())
"""Their pages are ordered by the time of their newest episode."""


def keys(memory: Memory, changes: list[Change]) -> list[str]:
    """Returns no keys: the engine marks the index when a page comes or goes."""
    return []


def pages(memory: Memory, key: str) -> Iterator[PageSpec]:
    say = words(memory)
    parts: dict[str, list[Row]] = {folder: [] for folder in say["index_parts"]}
    for row in memory.db.execute("SELECT * FROM wiki_pages WHERE listed NOT NULL ORDER BY place DESC, path"):
        parts.setdefault(row["path"].split("/")[1].removesuffix(".md"), []).append(row)
    if any(parts.values()):
        times = [row["place"] for folder in _DATED for row in parts[folder]]
        updated = {"updated_at": clock.local(max(times), memory.zone)} if times else {}
        yield PageSpec(PATH, say["index"], "index", {"parts": parts}, {"status": "active", **updated})
