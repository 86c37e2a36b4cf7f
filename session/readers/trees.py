"""Finds the current branch of a conversation whose messages each name their parent."""

from collections.abc import Iterable, Mapping


def branch(parents: Mapping[str, str], leaf: str) -> list[str]:
    """Returns the ids from the root to `leaf`. It starts after a missing parent, and a loop is followed once."""
    found: dict[str, None] = {}
    while leaf in parents and leaf not in found:
        found[leaf] = None
        leaf = parents[leaf]
    return list(reversed(found))


def abandoned(links: Iterable[tuple[str, str]]) -> set[str]:
    """Returns the ids that are off the last message's branch, given each id and its parent's in the order of a log.

    A root's parent is "". A message whose parent is missing follows the one before it, so damage takes nothing back.
    """
    parents: dict[str, str] = {}
    last = ""
    for name, parent in links:
        if name and name not in parents:
            parents[name] = parent if not parent or parent in parents else last
            last = name
    return parents.keys() - branch(parents, last)
