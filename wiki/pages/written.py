"""Looks up the pages that this machine has generated, and what each was made from."""

from collections import defaultdict

from lib.catalog import files
from lib.memory import Memory
from wiki.pages import stale


def paths(memory: Memory) -> set[str]:
    """Returns the paths of all generated pages."""
    return {path for (path,) in memory.db.execute("SELECT path FROM wiki_pages")}


def current_listed_paths(memory: Memory) -> set[str]:
    """Returns the paths of the pages that the index lists and that are up to date."""
    listed = {path for (path,) in memory.db.execute("SELECT path FROM wiki_pages WHERE listed NOT NULL")}
    return listed - stale.paths(memory)


def file_fingerprint(memory: Memory, path: str) -> str:
    """Returns the fingerprint of a file as the catalog last saw it, or "" if there is no such file."""
    file = files.get(memory.db, path)
    return file.digest if file else ""


def is_out_of_date(memory: Memory, path: str) -> bool:
    """Returns whether a generated page is waiting to be made again, or its file has changed since it was made."""
    row = memory.db.execute("SELECT digest FROM wiki_pages WHERE path = ?", (path,)).fetchone()
    return bool(row) and (row["digest"] != file_fingerprint(memory, path) or path in stale.paths(memory))


def episodes_by_page(memory: Memory) -> dict[str, set[str]]:
    """Returns the ids of the episodes that each page draws on, by path. A page without any is left out."""
    known = memory.episodes.ids(current=True)
    found = defaultdict(set)
    for path, source in memory.db.execute("SELECT path, source FROM wiki_uses"):
        if source in known:
            found[path].add(source)
    return dict(found)


def episodes_on(memory: Memory, path: str) -> set[str]:
    """Returns the ids of the episodes that one page draws on."""
    sources = [source for (source,) in memory.db.execute("SELECT source FROM wiki_uses WHERE path = ?", (path,))]
    return memory.episodes.ids(ids=sources, current=True)


def showing_notes_of(memory: Memory, address: str) -> set[str]:
    """Returns the paths of the pages that show the notes kept under this address."""
    return {path for (path,) in memory.db.execute("SELECT path FROM wiki_uses WHERE source = ?", (address,))}
