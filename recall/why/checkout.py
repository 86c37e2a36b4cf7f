"""Decides whether a session's edit was made to this repository, though its path may be from another machine."""

import os
from enum import Enum
from functools import cache, partial

from lib.memory import Memory
from lib.text import nfc
from recall.why import edits, git
from recall.why.edits import Edit
from session import repository

_LEAST_SHARE_OF_FILES = 0.25


class Place(Enum):
    HERE = "here"
    ELSEWHERE = "elsewhere"
    UNKNOWN = "unknown"
    """The folder is gone or on another machine, and the session names no remote. Only its content can tell."""


def top_of(folder: str) -> str | None:
    """Returns the top folder of the checkout that holds a folder."""
    return next((top for top in repository.lineage(os.path.realpath(folder)) if os.path.exists(f"{top}/.git")), None)


def _remote_name(key: str) -> str:
    """Returns the last part of a hosted remote, which a fork shares. A repository known by a path has none."""
    host, _, rest = key.partition("/")
    return rest.rpartition("/")[2] if host not in ("", "~") and "\\" not in key else ""


class Checkout:
    """A folder of code. It need not be under git."""

    def __init__(self, memory: Memory, top: str) -> None:
        self.memory, self.top = memory, top
        self.repository = repository.find(top)
        self._place = cache(self._find_place)
        self._is_clone = cache(lambda folder: git.share_history(top, folder))
        self.latest_edits = cache(partial(edits.latest, memory))
        self.has_files_of = cache(self._has_files_of)

    def read(self, path: str) -> str | None:
        """Returns a file's text, or None if there is no such file."""
        file = os.path.join(self.top, path)
        if not os.path.isfile(file):
            return None
        with open(file, encoding="utf-8-sig", errors="replace", newline="") as opened:
            return opened.read()

    def place(self, edit: Edit, root: str) -> Place:
        """Says whether `root`, a folder in the edit's path, was a checkout of this repository."""
        return self._place(edit.episode, edit.cwd, root)

    def _find_place(self, episode_id: str, cwd: str, root: str) -> Place:
        if nfc(os.path.realpath(root)) == nfc(self.top):
            return Place.HERE
        if os.path.isdir(root) and (local := repository.find(root)).is_git:
            if not os.path.exists(f"{root}/.git"):  # a file of the same name in a subfolder
                return Place.ELSEWHERE
            is_same = local.key == self.repository.key or (not self._is_other(local.key) and self._is_clone(root))
            return Place.HERE if is_same else Place.ELSEWHERE
        episode = self.memory.visible.get(episode_id)
        if episode and root in repository.lineage(cwd):
            if episode.text("repository") == self.repository.key:
                return Place.HERE
            if self._is_other(episode.text("repository")):
                return Place.ELSEWHERE
        return Place.UNKNOWN

    def _is_other(self, key: str) -> bool:
        ours, theirs = _remote_name(self.repository.key), _remote_name(key)
        return bool(ours and theirs and ours != theirs)

    def _has_files_of(self, episode_id: str, root: str, path: str, commit: str) -> bool:
        """Whether this repository has a fair share of the other files that a session changed below `root`."""
        changed = {edit.path for edit in edits.of_sessions(self.memory, [episode_id])}
        others = {file.removeprefix(f"{root}/") for file in changed if file.startswith(f"{root}/")} - {path}
        enough = _LEAST_SHARE_OF_FILES * len(others)
        if sum(os.path.exists(f"{self.top}/{file}") for file in others) >= enough:
            return True
        return git.count_existing(self.top, commit or "HEAD", others) >= enough
