"""Reads a checkout's branch from git's own files, since a hook cannot wait for `git` to start."""

from contextlib import suppress
from pathlib import Path

from session.repository import lineage

_USUAL_MAIN = ("main", "master", "trunk", "develop")


def _text(file: Path) -> str:
    with suppress(OSError, ValueError):
        return file.read_text("utf-8").strip()
    return ""


def _git_folder(cwd: str) -> Path | None:
    for folder in lineage(cwd):
        if _text(Path(folder, ".git/HEAD")):
            return Path(folder, ".git")
        if link := _text(Path(folder, ".git")):  # a worktree or a submodule
            return Path(folder, link.removeprefix("gitdir:").strip())
    return None


def current(cwd: str) -> str:
    """Returns the branch that is checked out, or "" if there is none or git keeps its refs in a reftable."""
    head = _text(git / "HEAD") if (git := _git_folder(cwd)) else ""
    name = head.removeprefix("ref: refs/heads/")
    return "" if name in (head, ".invalid") else name


def is_main(cwd: str, branch: str) -> bool:
    """Whether a branch has one of the usual names for a main branch, or is the default branch of `origin`."""
    git = _git_folder(cwd)
    default = _text(git / _text(git / "commondir") / "refs/remotes/origin/HEAD") if git else ""
    return branch in _USUAL_MAIN or default == f"ref: refs/remotes/origin/{branch}"
