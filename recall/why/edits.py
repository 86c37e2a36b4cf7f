"""A table of the changes that sessions made to files, and of the commits that they made, read from their snapshots."""

import posixpath
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from lib.catalog.episode_table import EpisodeTable
from lib.database import AMONG, as_json
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.text import nfc
from recall.why import lines
from recall.why.git import Commit

if TYPE_CHECKING:
    from session.events import ToolCall

_CLIPPED = " characters left out …]"
_HERE_DOCUMENT = re.compile(r"^([^\n]*)<<-? *['\"]?(\w+)['\"]?([^\n]*)\n(.*?)^\s*\2$", re.MULTILINE | re.DOTALL)
_TARGET = re.compile(r"\b(?:cat +>>?|tee(?: -a)? ) *['\"]?([^\s'\"<>|;&$]+)")
_COMMIT = "/commit"
"""Stands for the file name in the row of a commit, whose `path` is its hash and whose `words` are the command."""
_COMMITS = re.compile(r"\bgit\b[^\n|;&]* commit\b")
_MOST_LATEST = 1000
_COMMIT_SECONDS = 600
"""How long a call may wait for permission, or for the commands before `git commit`."""


class Edit(NamedTuple):
    """One successful change of one file."""

    episode: str
    call: str
    at: float
    cwd: str
    path: str
    """Absolute, on the machine where the session ran."""
    added: frozenset[int]
    removed: frozenset[int]
    words: str
    """The identifiers in the text that it wrote, with spaces between them."""
    is_whole: bool
    """Whether it wrote the whole file. Then some of the added lines may have been there before."""
    is_clipped: bool
    """Whether the snapshot lacks the middle of its text."""


class Committed(NamedTuple):
    """A commit that a session made."""

    episode: str
    call: str
    at: float


def _text(given: dict[str, Any], *names: str) -> str:
    return "\n".join(value for name in names if isinstance(value := given.get(name), str))


def changes(call: "ToolCall") -> Iterator[tuple[str, str, str]]:
    """Yields the path, the old text and the new text of each file that a call changes."""
    if call.name == "Bash":
        if "<<" in (command := _text(call.input, "command")):
            for before, _, after, body in _HERE_DOCUMENT.findall(command):
                yield from ((path, "", body) for path in _TARGET.findall(before + after)[-1:])
    elif path := _text(call.input, "file_path") or _text(call.input, "notebook_path"):
        several = call.input.get("edits")
        parts = [part for part in several if isinstance(part, dict)] if isinstance(several, list) else [call.input]
        old = "\n".join(_text(part, "old_string") for part in parts)
        yield path, old, "\n".join(_text(part, "new_string", "content", "new_source") for part in parts)


def _absolute(cwd: str, path: str) -> str:
    path = nfc(path).replace("\\", "/")
    return posixpath.normpath(path if path[1:3] == ":/" else posixpath.join(cwd, path))


def _rows(memory: Memory, episode: Episode) -> Iterator[tuple[object, ...]]:
    if episode.kind != "session" or not (data := memory.episodes.snapshot(episode)):
        return
    from session import shell
    from session.capture import snapshot
    from session.events import CHANGES, Place, ToolCall, ToolResult

    cwd, calls = "", {}
    with suppress(BadInput):  # what came before the damage stands
        for event in snapshot.load_calls(data, CHANGES, commands=("<<", "commit", "revert", "cherry-pick")):
            if isinstance(event, Place):
                cwd = nfc(event.cwd).replace("\\", "/")
            elif isinstance(event, ToolCall) and event.name in (*CHANGES, "Bash") and not event.taken_back:
                calls[event.call] = event, cwd
            elif isinstance(event, ToolResult) and event.call in calls:
                call, folder = calls.pop(event.call)
                command, worked = shell.command_of(call), not (event.failed or event.refused)
                quiet = {"": ""} if worked and _COMMITS.search(command) else {}
                for made, subject in (shell.commits(command, event.text) or quiet).items():
                    yield _COMMIT, call.call, call.at, folder, made, b"", b"", f"{subject}\n{command}", False, False
                if worked:
                    yield from _edit_rows(call, folder)


def _edit_rows(call: "ToolCall", cwd: str) -> Iterator[tuple[object, ...]]:
    for given, old, new in changes(call):
        path, before, after = _absolute(cwd, given), Counter(lines.keys(old)), Counter(lines.keys(new))
        added, removed = (array("I", difference).tobytes() for difference in (after - before, before - after))
        names = " ".join(sorted(lines.identifiers(new)))
        is_whole, is_clipped = call.name == "Write", _CLIPPED in new
        yield posixpath.basename(path), call.call, call.at, cwd, path, added, removed, names, is_whole, is_clipped


TABLE = EpisodeTable(
    "why",
    2,
    "name TEXT, call TEXT, at REAL, cwd TEXT, path TEXT, added BLOB, removed BLOB, words TEXT, is_whole INTEGER,"
    "is_clipped INTEGER",
    _rows,
    indexes=["name", "at"],
)


def _select(memory: Memory, where: str, values: list[object], rest: str = "ORDER BY at, rowid") -> list[Edit]:
    rows = TABLE.select(memory.visible, ", ".join(Edit._fields), f"{where} AND name != '{_COMMIT}'", values, rest)
    return [
        Edit(*row[:5], frozenset(array("I", row[5])), frozenset(array("I", row[6])), *row[7:])  # type: ignore[call-arg]
        for row in rows
    ]


def of_files(memory: Memory, paths: Iterable[str]) -> list[Edit]:
    """Returns the edits of all files that have the same names as these, in any folder, oldest first."""
    return _select(memory, f"name {AMONG}", [as_json(map(posixpath.basename, paths))])


def of_sessions(memory: Memory, episode_ids: Collection[str]) -> list[Edit]:
    """Returns these sessions' edits, oldest first."""
    return _select(memory, f"episode {AMONG}", [as_json(episode_ids)])


def latest(memory: Memory, since: float, until: float) -> list[Edit]:
    """Returns the last edits of any file between two times, oldest first."""
    return _select(memory, "at BETWEEN ? AND ?", [since, until], f"ORDER BY at DESC LIMIT {_MOST_LATEST}")[::-1]


def making(memory: Memory, commit: Commit) -> list[Committed]:
    """Returns the calls that made a commit: they printed its hash, or gave its subject when it was first made.

    A rebase changes the hash, but keeps the subject and the author's time.
    """
    where = """name = ?1 AND (path != '' AND path = substr(?2, 1, length(path))
                              OR at BETWEEN ?3 AND ?4 AND length(?5) > 3 AND instr(words, ?5))"""
    values = [_COMMIT, commit.hash, commit.authored - _COMMIT_SECONDS, commit.authored + 60, commit.subject]
    return list(map(Committed._make, TABLE.select(memory.visible, "episode, call, at", where, values, "ORDER BY at")))
