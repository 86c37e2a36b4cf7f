"""Gives each repository a project name. `recall.projects` resolves the names that users type."""

import re

from lib.catalog import mirror
from lib.errors import BadInput
from lib.formats.episode import NO_PROJECT
from lib.local_values import Key
from lib.memory import Memory
from lib.text import fingerprint, fold, nfc, one_line
from session import repository
from session.capture import state
from session.repository import NO_PLACE, Repository

_CLAIMED = Key[str]("project/", str, "")
"""By a name's fingerprint: the fingerprint of the repository that has the name."""


def name_of(memory: Memory, repo: Repository, *, merged: bool = True) -> str:
    """Returns a repository's project name.

    That is the name the user chose, or else the name it already has, or else its folder's name. If another repository
    has that name, the owner or a hash is added. Without `merged`, automatic merges are left out.
    """
    repo = state.last_seen(memory, repo)
    if chosen := memory.settings.projects.get(repo.key):
        return chosen
    if repo.key in NO_PLACE:
        return NO_PROJECT
    for key in dict.fromkeys((repo.key, Repository(repo.root).key)):  # it may have gained its remote since
        if known := memory.episodes.find(labels={"repository": key}, newest_first=False, limit=1):
            written = known[0].text("project")
            return known[0].project if merged or not written else memory.settings.projects.get(written, written)
    if joined := mirror.merged_project(memory.db, repo.key):  # sessions in folders that are gone printed this remote
        return joined
    place = repo.root if repo.is_git or not repo.remote else repo.remote
    parts = repository.parts(place)
    name = one_line(parts[-1]).lstrip(".").removesuffix(".git") or NO_PROJECT
    owner = (repo.remote.split("/") if repo.remote else parts)[-2:][0]
    candidates = (name, f"{owner}-{name}".strip("-."), f"{name}-{fingerprint(repo.key)[:6]}")
    free = next((candidate for candidate in candidates if not _is_taken(memory, candidate, repo)), candidates[-1])
    return memory.settings.projects.get(free, free)


def _is_taken(memory: Memory, name: str, repo: Repository) -> bool:
    """Whether another repository has this project name."""
    # A session's name is settled before its episode is written, so those still on their way count too.
    if memory.values.get(_claim_key(name)) not in ("", fingerprint(repo.key)):
        return True
    namesakes = (other for other in memory.episodes.count_by("project", retired=True) if other.lower() == name.lower())
    return any(
        key for other in namesakes for (key,) in memory.episodes.fields("meta.repository", project=other, retired=True)
    )


def _claim_key(name: str) -> Key[str]:
    return _CLAIMED.of(fingerprint(fold(name)))


def claim(memory: Memory, repo: Repository) -> str:
    """Returns the name to write in a file, and keeps other repositories from taking it.

    It leaves automatic merges out, since later evidence can undo one.
    """
    name = name_of(memory, repo, merged=False)
    if not memory.values.get(_claim_key(name)):
        memory.values.set(_claim_key(name), fingerprint(repo.key))
    return name


def rename(memory: Memory, repo: Repository, name: str) -> None:
    """Sets the name in store.toml, so that it holds on every machine and for the episodes already written."""
    name = one_line(nfc(name))
    if not name.strip(".") or re.search(r"[/\\]", name) or len(name) > 64:
        raise BadInput("A project's name has 1 to 64 characters and no slash; choose another.")
    memory.change_setting(["projects", repo.key], name)
