"""Which project a user or an agent means."""

import os

from lib.errors import BadInput
from lib.memory import Memory
from lib.places import ROOT
from lib.text import clip, fold
from session.project import NO_PROJECT, name_for
from wiki.knowledge import PLAYBOOK

GLOBAL = "global"
_MOST_LISTED = 30


def known(memory: Memory) -> list[str]:
    """Those with a visible episode, the latest first."""
    query = "SELECT project, kind FROM episodes WHERE project != '' GROUP BY 1, 2 ORDER BY max(start) DESC"
    return list(dict.fromkeys(name for name, kind in memory.db.execute(query) if kind not in memory.visible.hidden))


def unknown(memory: Memory, cause: str) -> BadInput:
    if not (names := known(memory)):
        return BadInput(f"{cause}; no session is recorded yet, and `episodic import` adds past ones.")
    more = f" and {len(names) - _MOST_LISTED} older ones" if len(names) > _MOST_LISTED else ""
    return BadInput(f"{cause}; name one of these projects: {', '.join(names[:_MOST_LISTED])}{more}.")


def named(memory: Memory, name_or_path: str) -> str:
    if "\0" not in name_or_path and (name := name_for(memory, name_or_path.strip())) in known(memory):
        return name
    raise unknown(memory, f"No project is known as {clip(name_or_path, 200)!r}")


def shelf(memory: Memory, name_or_path: str) -> str:
    """Like `named`, for knowledge, where "global" is the playbook."""
    return PLAYBOOK if fold(name_or_path) == GLOBAL else named(memory, name_or_path)


def at(memory: Memory, folder: str) -> str | None:
    """The project of the folder where we were started. Codex starts us in our own tree, which tells nothing."""
    if not folder or (os.path.realpath(folder) == str(ROOT) and not (ROOT / ".git").exists()):
        return None
    name = name_for(memory, folder)
    return name if name != NO_PROJECT and name in known(memory) else None
