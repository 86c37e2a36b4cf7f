"""Finds the repository that a folder belongs to. It reads git's own files, so no `git` is needed."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lib.text import nfc

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?(.+?)"?\s*$', re.MULTILINE)
NO_PLACE = ("", "/", "/tmp", "/private/tmp", "~", "~/Desktop", "~/Documents", "~/Downloads")
"""The keys of folders that are no project."""
_HOME = r"(?:~|/root|/(?:Users|home)/[^/]+|[A-Z]:/Users/[^/]+)"
_WORKTREE_LAYOUTS = [
    re.compile(r"(.*/(?:conductor/workspaces|\.cursor/worktrees|\.claude-worktrees)/[^/]+)/.*"),
    re.compile(rf"({_HOME}/\.(?:claude/)?worktrees/[^/]+).*"),
    re.compile(r"(.+?)(?:/\.claude/|/\.|\.|__)worktrees/.*"),
]
"""Where tools put worktrees. The group is the main checkout, or else the folder for that repository's worktrees."""


class Repository(msgspec.Struct, frozen=True):
    root: str
    """The main checkout; outside a repository, the folder itself."""
    remote: str = ""
    """As `host/owner/name`, with no login."""
    is_git: bool = False
    """Whether git's files were found and read."""
    is_denied: bool = False
    """Whether reading them was denied, as by macOS's folder protection. Then an empty `remote` means unknown."""

    @property
    def key(self) -> str:
        """Identifies the repository across clones, worktrees and, as far as possible, machines."""
        if self.remote:
            return self.remote
        home = nfc(_home())
        return "~" + self.root.removeprefix(home) if f"{self.root}/".startswith(f"{home}/") else self.root


@functools.cache
def _resolved(home: str) -> str:
    return os.path.realpath(home)


def _home() -> str:
    return _resolved(os.path.expanduser("~"))


def lineage(folder: str) -> Iterator[str]:
    """Yields the folder, then each one above it."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def main_checkout(folder: str) -> str:
    """Returns the checkout that a worktree belongs to by its path alone, or else the folder itself."""
    path = folder if folder.startswith("/") else folder.replace("\\", "/")
    return next((folder[: found.end(1)] for one in _WORKTREE_LAYOUTS if (found := one.fullmatch(path))), folder)


def parts(place: str) -> list[str]:
    """Splits a path or a remote. A transcript may come from Windows."""
    return re.split("/+" if place.startswith("/") else r"[/\\]+", place)


def is_relative(path: str) -> bool:
    return not re.match(r"[/~\\]|[A-Za-z]:", path)


def is_remote(key: str) -> bool:
    """Whether a repository's key is a remote rather than a folder."""
    return "/" in key and is_relative(key)


def plain_remote(url: str) -> str:
    """Returns a remote's address as `host/owner/name`."""
    address = re.sub(r"^[\w+]+://|[?#].*", "", url.strip())
    address = re.sub(r"^.*@(?=[^@/]+[:/])", "", address)
    address = re.sub(r"^([^/:]+):(?:\d+(?=/))?/?", r"\1/", address)
    return nfc(address.rstrip("/").removesuffix(".git").lower())


def _text(file: Path) -> str:
    """Returns a file's text, which is empty if there is no such file. Raises PermissionError."""
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except PermissionError:
        raise
    except OSError:
        return ""


def _is_checkout(folder: str) -> bool:
    """Whether the folder has a `.git`. Raises PermissionError."""
    try:
        os.stat(f"{folder}/.git")
    except PermissionError:
        raise
    except (OSError, ValueError):
        return False
    return True


def _of_checkout(checkout: Path, remote: str) -> Repository:
    git = checkout / ".git"
    if os.path.isfile(git):  # a worktree or a submodule
        git = checkout / _text(git).removeprefix("gitdir:").strip()
    shared = _text(git / "commondir")
    common = Path(os.path.realpath(git / shared))
    root = checkout if not shared else common.parent if common.name.startswith(".") else common
    try:
        remotes = dict(_REMOTE.findall(_text(common / "config")))
    except PermissionError:
        return Repository(nfc(str(root)), plain_remote(remote), is_denied=True)
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    return Repository(nfc(str(root)), "" if url.startswith(".") else plain_remote(url), is_git=True)


def find(cwd: str, remote: str = "") -> Repository:
    """Returns the folder's repository.

    The transcript's `remote` is used if git cannot say, as when the folder is gone.
    """
    if not os.path.isabs(cwd):
        return Repository(nfc(main_checkout(cwd)), plain_remote(remote))
    folder, home = os.path.realpath(cwd), _home()
    for candidate in lineage(folder):
        # Dotfiles kept in the home folder do not make everything below it one project.
        try:
            if (candidate != home or folder == home) and _is_checkout(candidate):
                return _of_checkout(Path(candidate), remote)
        except PermissionError:
            root = candidate if os.path.exists(f"{candidate}/.git") else folder
            return Repository(nfc(main_checkout(root)), plain_remote(remote), is_denied=True)
    return Repository(nfc(main_checkout(folder)), plain_remote(remote))
