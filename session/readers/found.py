"""A session as seen from outside, before it is read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Found(NamedTuple):
    agent: str
    path: Path
    session: str
    stamp: str = ""
    """Changes when the session grows, a subagent's work included."""
    modified: float = 0
    subagents: Sequence[Path] = ()


def in_files(agent: str, path: Path, session: str, subagents: Sequence[Path] = ()) -> Iterator[Found]:
    """The session, unless its client has just deleted it."""
    stats = []
    for file in (path, *subagents):
        with suppress(OSError):
            stats.append(file.stat())
    if path.is_file() and stats:
        modified = max(stat.st_mtime for stat in stats)
        yield Found(agent, path, session, f"{sum(stat.st_size for stat in stats)}:{modified:.6f}", modified, subagents)
