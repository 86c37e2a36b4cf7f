"""Describes a session that was found on disk, before it is read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lib.errors import BadInput

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Found(NamedTuple):
    agent: str
    path: Path
    session: str
    stamp: str = ""
    """Changes when the session grows, a subagent's work included."""
    modified: float = 0
    subagents: Sequence[Path] = ()
    earlier: Sequence[Path] = ()
    """The files that hold the session's turns before `path`, oldest first."""
    part: tuple[str, int, int] | None = None
    """Where it lies in an export: the archive's member, if any, then its offset and size in bytes."""


class BadExport(BadInput):
    """An export that cannot be read. Its message gives the cause."""


def continuation(name: str) -> tuple[str, str] | None:
    """Returns the session's id and the file's own, if Codex began this file after a message was edited."""
    match = re.fullmatch(rf"rollout-.*({UUID})_({UUID})\.jsonl(\.zst)?", name)
    return (match[1], match[2]) if match else None


def in_files(
    agent: str, path: Path, session: str, subagents: Sequence[Path] = (), earlier: Sequence[Path] = ()
) -> Iterator[Found]:
    """Yields the session in these files, unless its client has just deleted it."""
    stats = []
    for file in (path, *subagents, *earlier):
        with suppress(OSError):
            stats.append(file.stat())
    if path.is_file() and stats:
        modified = max(stat.st_mtime for stat in stats)
        stamp = f"{sum(stat.st_size for stat in stats)}:{modified:.6f}"
        yield Found(agent, path, session, stamp, modified, subagents, earlier)
