"""Tells which checkout a removed worktree belonged to, from its remote, git's leftovers, or where tools put them."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lib.places import claude_home, codex_home
from session.readers.values import table
from session.repository import Repository, lineage

_COLLECTION = re.compile(r"worktrees?$|^conductor$", re.IGNORECASE)
"""A folder that holds worktrees of many repositories, such as `~/.codex/worktrees` or `~/conductor`."""
_SEPARATOR = re.compile(r"(?<=.)[-._@]")


def belongs_to(cwd: str, remote: str, main: Repository) -> bool:
    """Whether a folder that git can no longer place was in a worktree of `main`. Remotes decide, if both are known."""
    if remote and main.remote:
        return remote == main.remote
    if not (main.is_git or main.remote or main.is_denied):
        return False
    parts = cwd.split("/")
    collection = next((at for at, part in enumerate(parts) if _COLLECTION.search(part)), len(parts))
    is_collected = os.path.basename(main.root) in parts[collection + 1 : collection + 3]
    return is_collected or main.root in neighbours(cwd) or not set(lineage(cwd)).isdisjoint(_registered(main))


def neighbours(cwd: str) -> Iterator[str]:
    """Yields the folders that a removed one may be named after: `shop` for `shop-hotfix` or `shop.worktrees/a`."""
    for folder in lineage(os.path.realpath(cwd)):
        parent, name = os.path.split(folder)
        if _COLLECTION.search(name) or not os.path.isdir(folder):
            yield from (os.path.join(parent, name[: end.start()]) for end in _SEPARATOR.finditer(name))


def _registered(main: Repository) -> Iterator[str]:
    """Yields the repository's worktrees. Git lists a deleted one until it is pruned."""
    with suppress(OSError):
        for file in Path(main.root).glob(".git/worktrees/*/gitdir"):
            yield os.path.dirname(os.path.normpath(file.parent / os.fsdecode(file.read_bytes()).strip()))


def agents_folders() -> Iterator[str]:
    """Yields the folders that Claude Code and Codex have been used in, from their settings."""
    files = [Path.home() / ".claude.json", claude_home() / ".claude.json", codex_home() / "config.toml"]
    for file in files:
        with suppress(OSError, ValueError):
            parse = tomllib.loads if file.suffix == ".toml" else json.loads
            yield from table(table(parse(file.read_text("utf-8-sig"))).get("projects"))
