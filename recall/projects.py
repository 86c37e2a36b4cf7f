"""Resolves what a user or an agent calls a project: a name, an earlier name, or a folder."""

import os

from lib.catalog.episodes import Episodes
from lib.errors import BadInput
from lib.formats.episode import NO_PROJECT
from lib.memory import Memory
from lib.places import ROOT
from lib.text import clean, clip, fold, nfc

GLOBAL = "global"
_MOST_LISTED = 30


def resolve(memory: Memory, name_or_path: str) -> str:
    """Returns the project's name as the catalog spells it. A name that matches no project is returned as it is."""
    typed = name_or_path.strip()
    name = nfc(clean(typed))
    if memory.episodes.has(project=name, retired=True):
        return name
    if is_path(typed):
        from session import project, repository  # their imports would slow every search

        return project.name_of(memory, repository.find(os.path.abspath(os.path.expanduser(typed))))
    name = memory.settings.projects.get(name, name)
    names = known(memory.episodes)
    return name if name in names else next((other for other in names if fold(other) == fold(name)), name)


def is_path(text: str) -> bool:
    return "\0" not in text and (text in (".", "..", "~") or "/" in text)


def known(episodes: Episodes) -> list[str]:
    """Returns the projects that have more than automated runs, the latest first."""
    return [name for name in episodes.count_by("project", retired=True, automated=False) if name]


def unknown(memory: Memory, cause: str) -> BadInput:
    """Returns an error that gives the cause and lists the projects to choose from."""
    if not (names := known(memory.visible)):
        return BadInput(f"{cause}; no session is recorded yet, and `episodic import` adds past ones.")
    more = f" and {len(names) - _MOST_LISTED} older ones" if len(names) > _MOST_LISTED else ""
    return BadInput(f"{cause}; name one of these projects: {', '.join(names[:_MOST_LISTED])}{more}.")


def named(memory: Memory, name_or_path: str) -> str:
    """Like `resolve`, but raises BadInput unless the project has a visible episode."""
    name = resolve(memory, name_or_path)
    if name and memory.visible.has(project=name, retired=True):
        return name
    raise unknown(memory, f"No project is known as {clip(name_or_path, 200)!r}")


def named_or_global(memory: Memory, name_or_path: str) -> str:
    """Like `named`, but "global" gives the empty name, under which knowledge that holds everywhere is kept."""
    return "" if fold(name_or_path) == GLOBAL else named(memory, name_or_path)


def at(memory: Memory, folder: str) -> str | None:
    """Returns the recorded project of the folder where we were started, if it has one."""
    # Codex starts a plugin's server in the plugin's own folder, which says nothing about the user's project.
    if not folder or (os.path.realpath(folder) == str(ROOT) and not (ROOT / ".git").exists()):
        return None
    name = resolve(memory, folder)
    return name if name != NO_PROJECT and memory.visible.has(project=name, retired=True) else None
