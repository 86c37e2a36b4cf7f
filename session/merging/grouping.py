"""Decides which repository keys are one repository. The result depends on the evidence alone, not on its order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from session import repository

_SURE_COMMITS = 2
_SURE_FILES = 8
_SURE_FILES_OF_NAMESAKES = 4
_DOUBTFUL_FILES = 2
_MOST_SHARING = 200
"""A commit or a file links at most so many folders, since each pair of them is counted."""


@dataclass
class Checkout:
    """All the sessions that have one repository key."""

    key: str
    sessions: int = 0
    remote: str = ""
    """Its key, if git gave that, or else the remote that its sessions printed."""
    folders: set[str] = field(default_factory=set)
    """The main checkouts of its sessions' folders."""
    commits: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return repository.parts(repository.main_checkout(self.key))[-1].lstrip(".")


class Link(NamedTuple):
    """A sign that two checkouts are one repository."""

    one: str
    other: str
    reason: str
    is_sure: bool


def _pairs(values: dict[str, Iterable[str]]) -> Counter[tuple[str, str]]:
    """Counts the values that each two keys share."""
    holders = defaultdict(list)
    for key in sorted(values):
        for value in values[key]:
            holders[value].append(key)
    return Counter(pair for keys in holders.values() for pair in combinations(keys[:_MOST_SHARING], 2))


def links(checkouts: dict[str, Checkout]) -> Iterator[Link]:
    """Yields the strongest sign for each two checkouts that have any. A name alone is never sure."""
    folders = _pairs({key: one.folders for key, one in checkouts.items()})
    commits = _pairs({key: one.commits for key, one in checkouts.items()})
    files = _pairs({key: one.files for key, one in checkouts.items()})
    names = _pairs({key: [one.name.lower()] for key, one in checkouts.items()})
    for pair in sorted({*folders, *commits, *files, *names}):
        one, other = checkouts[pair[0]], checkouts[pair[1]]
        enough_files = _SURE_FILES_OF_NAMESAKES if pair in names else _SURE_FILES
        is_half = 2 * files[pair] >= min(len(one.files), len(other.files))
        if pair in folders:
            yield Link(*pair, "the same checkout", True)
        elif commits[pair] >= _SURE_COMMITS or (commits[pair] and (pair in names or files[pair])):
            yield Link(*pair, f"{commits[pair]} shared commit(s)", True)
        elif files[pair] >= enough_files and is_half:
            yield Link(*pair, f"{files[pair]} shared files", True)
        elif commits[pair]:
            yield Link(*pair, "a shared commit", False)
        elif files[pair] >= _DOUBTFUL_FILES and is_half:
            yield Link(*pair, f"{files[pair]} shared files", False)
        elif pair in names and not (one.remote and other.remote):
            yield Link(
                *pair, f"the same folder name{' and a shared file' if files[pair] else ', and nothing else'}", False
            )


def groups(checkouts: dict[str, Checkout]) -> list[list[Checkout]]:
    """Returns the checkouts of each repository.

    Two remotes are never joined, since a fork or a template shares commits and files. Checkouts with no remote are
    joined with each other first, and then with a remote if they point to just one.
    """
    joined = {key: {key} for key, one in checkouts.items() if not one.remote}
    remotes: dict[str, set[str]] = defaultdict(set)
    for one, other, _, is_sure in links(checkouts):
        if is_sure and one in joined and other in joined:
            both = joined[one] | joined[other]
            joined.update(dict.fromkeys(both, both))
        elif is_sure:
            remotes[one].add(checkouts[other].remote)
            remotes[other].add(checkouts[one].remote)
    found = defaultdict(list)
    for key, checkout in sorted(checkouts.items()):
        fitting = {checkout.remote} if checkout.remote else {one for member in joined[key] for one in remotes[member]}
        found[fitting.pop() if len(fitting) == 1 else min(joined[key])].append(checkout)
    return list(found.values())
