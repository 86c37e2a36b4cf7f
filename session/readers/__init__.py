"""Finds agents' sessions and opens them. A new agent is a module that fits `Reader`, and its name in AGENTS."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, cast

from lib.errors import BadInput
from session.events import Transcript
from session.readers import lines
from session.readers.found import Found

__all__ = ["AGENTS", "HOOKED", "Found", "discover", "open_transcript", "stamp", "under"]

AGENTS = ("claude", "codex", "copilot", "vscode", "bob")
HOOKED = ("claude", "codex")
"""The agents that tell us of their sessions. The others are swept once connected."""

_SUFFIXES = (".jsonl", ".jsonl.zst", ".json", ".db")


class Reader(Protocol):
    def recognises(self, record: dict[str, Any]) -> bool:
        """Whether one of a file's first records shows that it is this agent's."""

    def discover(self) -> Iterator[Found]:
        """The sessions in the agent's own folders."""

    def sessions(self, path: Path) -> Iterator[Found]:
        """The sessions in one file. A subagent's file holds none."""

    def read(self, path: Path, session: str, outputs: bool) -> Transcript: ...


def _reader(agent: str) -> Reader:
    return cast(Reader, importlib.import_module(f"{__name__}.{agent}"))


def _reader_of(path: Path) -> Reader:
    try:
        for record in lines.sample(path):
            for agent in AGENTS:
                if (reader := _reader(agent)).recognises(record):
                    return reader
    except OSError as error:
        raise BadInput(f"{path} cannot be read ({error.strerror}); check the path.") from None
    raise BadInput(f"{path} is not a transcript of a known agent; give a UTF-8 file as the agent wrote it.")


def open_transcript(path: Path, session: str = "", *, outputs: bool = True) -> Transcript:
    """Without `outputs`, a reader may save time by leaving the text of successful tool results empty."""
    return _reader_of(path).read(path, session, outputs)


def discover(agents: Iterable[str] = HOOKED) -> Iterator[Found]:
    for agent in agents:
        if agent in AGENTS:
            yield from _reader(agent).discover()


def under(folder: Path) -> Iterator[Found]:
    """Every session in a folder or a file, whichever agent wrote it."""
    files = sorted(p for p in folder.rglob("*") if p.name.endswith(_SUFFIXES)) if folder.is_dir() else [folder]
    for path in filter(Path.is_file, files):
        with suppress(BadInput, OSError):
            yield from _reader_of(path).sessions(path)


def stamp(path: Path, session: str = "") -> str:
    """Changes when the session grows, a subagent's work included. Empty if the file holds no session."""
    found = list(under(path)) if path.is_file() else []
    return next((one.stamp for one in found if len(found) == 1 or one.session == session), "")
