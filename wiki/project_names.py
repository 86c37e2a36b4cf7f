"""What a project's pages are called: its name as the predecessor spelled it, but in every script."""

import unicodedata

from lib.memory import Memory
from lib.text import fingerprint, nfc

# It steps from shelf to shelf, where GROUP BY would read every session's row.
_OLDEST_FIRST = """
WITH RECURSIVE found (name) AS (
    SELECT min(shelf) FROM wiki_shelves WHERE shelf >= 'projects/' UNION ALL
    SELECT (SELECT min(shelf) FROM wiki_shelves WHERE shelf > name) FROM found WHERE name GLOB 'projects/*'
)
SELECT name FROM found WHERE name GLOB 'projects/*'
ORDER BY (SELECT min(start) FROM wiki_shelves WHERE shelf = name), name"""


def _plain(project: str) -> str:
    kept = "".join(c for c in nfc(project) if unicodedata.category(c)[0] in "LNM" or c in "_-")
    return kept[:64].encode()[:200].decode(errors="ignore") or "unknown"


def suffixed(project: str) -> str:
    return f"{_plain(project)}-{fingerprint(project)[:6]}"


def _by_age(memory: Memory) -> dict[str, str]:
    """Of two that would share a file, even on a share that ignores case, the older keeps the plain name."""
    projects = [shelf.removeprefix("projects/") for (shelf,) in memory.db.execute(_OLDEST_FIRST)]
    oldest = {_plain(project).casefold(): project for project in reversed(projects)}
    return {p: _plain(p) if oldest[_plain(p).casefold()] == p else suffixed(p) for p in projects}


def of(memory: Memory, project: str) -> str:
    return _by_age(memory).get(project) or _plain(project)


def misplaced(memory: Memory, folder: str) -> set[str]:
    """The keys of the projects' pages in this folder that must move, since a namesake has come or gone."""
    made = memory.db.execute("SELECT key, path FROM wiki_pages WHERE path GLOB ?", (f"{folder}/*",)).fetchall()
    names = _by_age(memory)
    return {key for key, path in made if path != f"{folder}/{names.get(key.removeprefix('projects/'))}.md"}
