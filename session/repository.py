"""Which repository a folder belongs to, read from git's own files so that no `git` is needed."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lib.text import nfc

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?(.+?)"?\s*$', re.MULTILINE)
_CLIENT_WORKTREE = re.compile(r"/\.claude/worktrees/.*")


class Repository(msgspec.Struct, frozen=True):
    root: str
    """The main checkout; outside a repository, the folder itself."""
    remote: str = ""
    """As `host/owner/name`, with no login."""
    is_git: bool = False

    @property
    def key(self) -> str:
        """The same for every clone and worktree, on every machine as far as that can be known."""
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
    """The folder, then each one above it."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _plain_remote(url: str) -> str:
    address = re.sub(r"^[\w+]+://|[?#].*", "", url.strip())
    address = re.sub(r"^.*@(?=[^@/]+[:/])", "", address)
    address = re.sub(r"^([^/:]+):(?:\d+(?=/))?/?", r"\1/", address)
    return nfc(address.rstrip("/").removesuffix(".git").lower())


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes()).strip()
    return ""


def _of_checkout(checkout: Path) -> Repository:
    git = checkout / ".git"
    if os.path.isfile(git):  # a worktree or a submodule
        git = checkout / _text(git).removeprefix("gitdir:").strip()
    shared = _text(git / "commondir")
    common = Path(os.path.realpath(git / shared))
    root = checkout if not shared else common.parent if common.name.startswith(".") else common
    remotes = dict(_REMOTE.findall(_text(common / "config")))
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    is_relative = url.startswith(".")
    return Repository(nfc(str(root)), "" if is_relative else _plain_remote(url), is_git=True)


def find(cwd: str, remote: str = "") -> Repository:
    """`remote` is the transcript's word for it, which still holds once the folder is gone."""
    if not os.path.isabs(cwd):
        return Repository(nfc(cwd), _plain_remote(remote))
    folder, home = os.path.realpath(cwd), _home()
    for candidate in lineage(folder):
        # Dotfiles kept in the home folder do not make everything below it one project.
        if os.path.exists(f"{candidate}/.git") and (candidate != home or folder == home):
            return _of_checkout(Path(candidate))
    return Repository(nfc(_CLIENT_WORKTREE.sub("", folder)), _plain_remote(remote))
