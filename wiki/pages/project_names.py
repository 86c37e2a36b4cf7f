"""Chooses the file name of a project's pages: as version 3 spelled it, but in every script."""

import unicodedata

from lib.memory import Memory
from lib.text import fingerprint, nfc
from wiki.pages import groups, stale


def _plain(project: str) -> str:
    kept = "".join(c for c in nfc(project) if unicodedata.category(c)[0] in "LNM" or c in "_-")
    return kept[:64].encode()[:200].decode(errors="ignore") or "unknown"


def suffixed(project: str) -> str:
    return f"{_plain(project)}-{fingerprint(project)[:6]}"


def of(memory: Memory, project: str) -> str:
    is_younger = memory.db.execute("SELECT 1 FROM wiki_namesakes WHERE project = ?", (project,)).fetchone()
    return suffixed(project) if is_younger else _plain(project)


def update(memory: Memory) -> None:
    """Decides which projects need a suffix. Of two that would share a file, ignoring case, the older gets none."""
    projects = [group.removeprefix("projects/") for group in groups.names(memory, "projects/")]
    oldest = {_plain(project).casefold(): project for project in reversed(projects)}
    younger = set(projects) - set(oldest.values())
    if younger != {project for (project,) in memory.db.execute("SELECT project FROM wiki_namesakes")}:
        memory.db.execute("DELETE FROM wiki_namesakes")
        memory.db.executemany("INSERT INTO wiki_namesakes VALUES (?)", [(project,) for project in younger])
        stale.mark_paths(memory, "wiki/projects/*")
        stale.mark_paths(memory, "wiki/knowledge/*")
