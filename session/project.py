"""What a repository is called in the memory."""

import os
import re

from lib.errors import BadInput
from lib.memory import Memory
from lib.text import fingerprint, fold, nfc, one_line
from session import repository
from session.capture import state
from session.repository import Repository

NO_PROJECT = "default"
_NO_PLACE = ("", "/", "/tmp", "/private/tmp", "~", "~/Desktop", "~/Documents", "~/Downloads")


def name_of(memory: Memory, repo: Repository) -> str:
    """The user's name for it; else the name it already has; else its folder's, qualified if a namesake has that."""
    repo = state.last_seen(memory, repo)
    if chosen := memory.settings.projects.get(repo.key):
        return chosen
    if repo.key in _NO_PLACE:
        return NO_PROJECT
    for key in dict.fromkeys((repo.key, Repository(repo.root).key)):  # it may have gained its remote since
        if known := memory.episodes.find(labels={"repository": key}, newest_first=False, limit=1):
            return known[0].project
    place = repo.root if repo.is_git or not repo.remote else repo.remote
    parts = re.split("/+" if place.startswith("/") else r"[/\\]+", place)  # a transcript may come from Windows
    name = one_line(parts[-1]).lstrip(".").removesuffix(".git") or NO_PROJECT
    owner = (repo.remote.split("/") if repo.remote else parts)[-2:][0]
    candidates = (name, f"{owner}-{name}".strip("-."), f"{name}-{fingerprint(repo.key)[:6]}")
    free = next((candidate for candidate in candidates if not _is_taken(memory, candidate, repo)), candidates[-1])
    return memory.settings.projects.get(free, free)


def _is_taken(memory: Memory, name: str, repo: Repository) -> bool:
    query = """SELECT 1 FROM labels JOIN episodes USING (path)
               WHERE name = 'repository' AND project = ? COLLATE NOCASE LIMIT 1"""
    # A session's name is settled before its episode is written, so those still on their way count too.
    claimed = memory.notes.get(f"project/{fingerprint(fold(name))}", fingerprint(repo.key))
    return claimed != fingerprint(repo.key) or bool(memory.db.execute(query, (name,)).fetchone())


def claim(memory: Memory, repo: Repository) -> str:
    """Like `name_of`, and keeps namesakes from taking the name."""
    name = name_of(memory, repo)
    if memory.notes.get(note := f"project/{fingerprint(fold(name))}") is None:
        memory.notes.set(note, fingerprint(repo.key))
    return name


def name_for(memory: Memory, name_or_path: str) -> str:
    """The project that a user or an agent means."""
    if name_or_path in (".", "..", "~") or "/" in name_or_path:
        return name_of(memory, repository.find(os.path.abspath(os.path.expanduser(name_or_path))))
    name = memory.settings.projects.get(nfc(name_or_path), nfc(name_or_path))
    known = [project for (project,) in memory.db.execute("SELECT DISTINCT project FROM episodes")]
    return name if name in known else next((project for project in known if fold(project) == fold(name)), name)


def rename(memory: Memory, repo: Repository, name: str) -> None:
    """Goes into store.toml, so it holds on every machine and for the episodes already written."""
    name = one_line(nfc(name))
    if not name.strip(".") or re.search(r"[/\\]", name) or len(name) > 64:
        raise BadInput("A project's name has 1 to 64 characters and no slash; choose another.")
    memory.change_setting(["projects", repo.key], name)
