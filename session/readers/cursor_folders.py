"""Finds the folder that a Cursor conversation ran in, which its own records seldom say."""

import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lib.errors import BadInput
from lib.places import home
from session.readers import databases, lines
from session.readers.values import local_path, string, tables

_MOST_GUESSED_WORDS = 7
_DEEPEST = 20


def user_folders() -> list[Path]:
    bases = Path.home() / "Library/Application Support", home("XDG_CONFIG_HOME", "~/.config")
    return [base / "Cursor/User" for base in bases]


def of_composer(user: Path, session: str) -> list[str]:
    """Returns the folders of the editor's workspaces that list this conversation."""
    folders = []
    for path in sorted(user.glob("workspaceStorage/*/state.vscdb")):
        changed = tuple(os.path.getmtime(file) for file in (path, f"{path}-wal") if os.path.exists(file))
        if session in _composers(path, changed):
            folders.append(_workspace(path.with_name("workspace.json")))
    return folders


@functools.lru_cache(maxsize=4096)
def _composers(path: Path, changed: tuple[float, ...]) -> set[str]:
    """Reads one key of a workspace's own database. The login is in the global one."""
    with suppress(BadInput):
        for row in databases.rows(path, "SELECT value FROM ItemTable WHERE key = 'composer.composerData'"):
            listed = tables(databases.json_object(row["value"]).get("allComposers"))
            return {string(one.get("composerId")) for one in listed}
    return set()


def _workspace(file: Path) -> str:
    workspace = lines.document(file)
    return local_path(string(workspace.get("folder")) or string(workspace.get("workspace")).rpartition("/")[0])


def of_transcript(path: Path, used: Iterable[str]) -> list[str]:
    """Returns the folders that fit the name of a transcript's project, the likeliest first.

    That name keeps only a path's ASCII letters and digits, so several may fit. `used` are paths from its tool calls.
    """
    project = next((folder.parent for folder in path.parents if folder.name == "agent-transcripts"), None)
    if not project or not (words := _words(project.name)):
        return []
    if trusted := string(lines.document(project / ".workspace-trusted").get("workspacePath")):
        return [trusted]
    opened = {_workspace(file) for user in user_folders() for file in user.glob("workspaceStorage/*/workspace.json")}
    above = {str(folder) for one in used if one.startswith("/") for folder in (Path(one), *Path(one).parents)}
    ranked = sorted(
        opened | above, key=lambda folder: (folder not in opened, folder not in above, -len(folder), folder)
    )
    known = [folder for folder in ranked if _words(folder) == words]
    reached = sorted(_walk("/", words, _DEEPEST), key=lambda one: (len(one[1]), one[0]))
    existing = [folder for folder, rest in reached if not rest]
    return list(dict.fromkeys(known + existing or _spellings(*reached[0])))


def _words(path: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", path)


def _walk(folder: str, words: list[str], depth: int) -> Iterator[tuple[str, list[str]]]:
    """Yields each existing folder whose path begins the words, with the words that are left."""
    yield folder, words
    with suppress(OSError):
        for name in os.listdir(folder) if depth else ():
            own = _words(name)
            if own == words[: len(own)] and os.path.isdir(below := os.path.join(folder, name)):
                yield from _walk(below, words[len(own) :], depth - 1)


def _spellings(folder: str, words: list[str]) -> Iterator[str]:
    """Yields the paths that a folder which is gone may have had."""
    for separators in itertools.product("-/", repeat=min(len(words) - 1, _MOST_GUESSED_WORDS)):
        pairs = itertools.zip_longest(words, separators, fillvalue="-")
        yield os.path.join(folder, "".join(itertools.chain.from_iterable(pairs))[:-1])
