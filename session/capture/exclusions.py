"""Decides which folders are recorded, from `.episodic-ignore` files, `exclude_projects` and `include_projects`."""

import glob
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from weakref import WeakKeyDictionary

from lib.local_values import Key
from lib.memory import Memory
from lib.text import fingerprint, nfc
from session import repository
from session.capture import worktrees
from session.repository import Repository

IGNORE_FILE = ".episodic-ignore"
_IGNORED = Key[bool]("ignored/", bool, False)
"""By a folder's fingerprint: it had an ignore file when it was last seen."""
_CHECKOUT = Key[Repository | None]("excluded-checkout/", Repository, None)
"""By a folder's fingerprint: the excluded repository that it was seen in."""
_LISTING_SECONDS = 60
_listings: WeakKeyDictionary[Memory, tuple[float, set[Repository]]] = WeakKeyDictionary()


def is_recorded(memory: Memory, cwd: str, repo: Repository) -> bool:
    """Whether a session that starts in this folder is recorded."""
    if is_excluded(memory, cwd, repo):
        return False
    patterns = memory.config.include_projects
    return not patterns or _matches(patterns, _folders(cwd, repo.root, *_main_checkouts(memory, cwd, repo)))


def has_any(memory: Memory) -> bool:
    """Whether any folder is known to be excluded."""
    return bool(memory.config.exclude_projects or memory.values.under(_IGNORED))


def is_excluded(memory: Memory, cwd: str, repo: Repository) -> bool:
    """Whether the folder or its repository is excluded. That is remembered, since the folder may be removed later."""
    if repo.root and _has_rule(memory, _folders(repo.root)):
        if (repo.is_git or repo.remote) and memory.values.get(key := _CHECKOUT.of(fingerprint(cwd))) is None:
            memory.values.set(key, repo)
        return True
    return _has_rule(memory, _folders(cwd, *_main_checkouts(memory, cwd, repo)))


def _folders(*places: str) -> set[str]:
    """Returns these folders, what they link to, and every folder above."""
    linked = map(os.path.realpath, filter(os.path.isabs, places))  # a name such as `chatgpt` is no folder here
    starts = {os.path.normpath(place) for place in (*places, *linked) if place}
    return {folder for start in starts for folder in repository.lineage(start) if folder}


def _has_rule(memory: Memory, folders: set[str]) -> bool:
    return any(_has_ignore_file(memory, one) for one in folders) or _matches(memory.config.exclude_projects, folders)


def _has_ignore_file(memory: Memory, folder: str) -> bool:
    """Whether the folder has an ignore file. For one that is gone or denied, whether it had one when last seen."""
    key = _IGNORED.of(fingerprint(folder))
    had_one = memory.values.get(key)
    try:
        os.lstat(os.path.join(folder, IGNORE_FILE))
    except (OSError, ValueError) as error:
        if had_one and isinstance(error, FileNotFoundError) and os.path.isdir(folder):
            memory.values.delete(key)
            return False
        return had_one
    if not had_one:
        memory.values.set(key, True)
    return True


def _expanded(pattern: str) -> str:
    return nfc(os.path.expanduser(os.path.expandvars(pattern))).removesuffix("/**").rstrip("/") or "/"


def _matches(patterns: tuple[str, ...], folders: set[str]) -> bool:
    for pattern in map(_expanded, patterns):
        forms = {pattern, nfc(os.path.realpath(pattern))} if os.path.isabs(pattern) else {pattern, f"*/{pattern}"}
        for folder in folders:
            if _fits(nfc(folder), forms):
                return True
            if _fits(nfc(folder).lower(), map(str.lower, forms)) and _ignores_case(folder):
                return True
    return False


def _fits(folder: str, patterns: Iterable[str]) -> bool:
    return any(folder == pattern or fnmatchcase(folder, pattern) for pattern in patterns)


def _ignores_case(folder: str) -> bool:
    """Whether the folder's disk ignores case, tested on the nearest existing name that has a letter."""
    for parent, name in map(os.path.split, repository.lineage(folder)):
        if name != name.swapcase() and os.path.exists(path := os.path.join(parent, name)):
            with suppress(OSError):
                return os.path.samefile(path, os.path.join(parent, name.swapcase()))
            return False
    return _ignores_case(home) if folder != (home := os.path.expanduser("~")) else False


def _main_checkouts(memory: Memory, cwd: str, repo: Repository) -> list[str]:
    """Returns the checkouts that a folder may have been a worktree of, if git can no longer say."""
    if repo.is_git or not os.path.isabs(cwd) or (os.path.isdir(cwd) and not (repo.is_denied or repo.remote)):
        return []
    remembered = {key: main for key, main in memory.values.under(_CHECKOUT).items() if main}
    if seen := [remembered[key].root for key in map(fingerprint, repository.lineage(cwd)) if key in remembered]:
        return seen
    known = {*remembered.values(), *_listed(memory), *map(repository.find, worktrees.neighbours(cwd))}
    return [main.root for main in known if worktrees.belongs_to(cwd, repo.remote, main)]


def _listed(memory: Memory) -> set[Repository]:
    """Returns the repositories that the settings name, and those that the agents have been used in."""
    at, found = _listings.get(memory, (0.0, set()))
    if not at or time.monotonic() > at + _LISTING_SECONDS:
        patterns = map(_expanded, (*memory.config.exclude_projects, *memory.config.include_projects))
        named = [folder for pattern in patterns if os.path.isabs(pattern) for folder in glob.glob(pattern)]
        below = [os.path.dirname(git) for folder in named for git in glob.glob(f"{glob.escape(folder)}/*/.git")]
        found = set(map(repository.find, {*named, *below, *worktrees.agents_folders()}))
        _listings[memory] = time.monotonic(), found
    return found
