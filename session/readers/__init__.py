"""Finds agents' sessions and opens them. A new agent is a module that fits `Reader`, and its name in AGENTS."""

import errno
import importlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Protocol, cast

from lib.errors import BadInput
from session.events import Transcript
from session.readers import lines
from session.readers.found import BadExport, Found

__all__ = ["AGENTS", "EXPORTED", "HOOKED", "Found", "agent_of", "discover", "find", "open_transcript", "read", "under"]

AGENTS = ("claude", "codex", "copilot", "vscode", "bob", "cursor", "opencode", "gemini", "pi", "qwen", "kimi")
HOOKED = ("claude", "codex")
"""The agents that tell us of their sessions. The others are swept once connected."""
EXPORTED = ("chatgpt", "claude-ai")
"""The chat services, whose conversations come only by importing a data export."""

_SUFFIXES = (".jsonl", ".jsonl.zst", ".json", ".db", ".vscdb", ".zip")
"""Which files in a folder are looked at. Only its content says what a file is."""
_ACCOUNT_FILES = ("user.json", "users.json")
"""They lie in an unpacked export."""


class Reader(Protocol):
    def recognises(self, record: dict[str, Any]) -> bool:
        """Whether one of a file's first records shows that it is this agent's."""

    def files(self) -> Iterable[Path]:
        """Returns the transcripts in the agent's own folders."""

    def sessions(self, paths: list[Path]) -> Iterator[Found]:
        """Yields the sessions in these files. Every sweep calls it, so it must be cheap. A subagent's file has none."""

    def read(self, found: Found, outputs: bool) -> Transcript:
        """Opens a session. Without `outputs`, it may leave out successful tools' results and `taken_back`."""


def _reader(agent: str) -> Reader:
    return cast(Reader, importlib.import_module(f"{__name__}.{agent.replace('-', '_')}"))


def _sample(path: Path) -> Iterable[dict[str, Any]]:
    if (form := lines.form(path)) == "export":
        from session.readers import exports

        return [exports.sample(path)]
    if form == "records":
        return lines.sample(path)
    from session.readers import databases  # reading a transcript needs no SQLite

    return [databases.sample(path)]


def agent_of(path: Path) -> str:
    try:
        agents = EXPORTED if lines.form(path) == "export" else (*AGENTS, *EXPORTED)
        for record in _sample(path):
            for agent in agents:
                if _reader(agent).recognises(record):
                    return agent
    except OSError as error:
        if error.errno == errno.EBUSY:  # a database that is being written to; the job is tried again
            raise
        raise BadInput(f"{path} cannot be read ({error.strerror}); check the path.") from None
    raise BadInput(f"{path} is not a transcript of a known agent, or not UTF-8; give it as the agent wrote it.")


def discover(agents: Iterable[str] = HOOKED) -> Iterator[Found]:
    """Yields every session in these agents' own folders."""
    for reader in (_reader(agent) for agent in agents if agent in AGENTS):
        yield from reader.sessions(sorted(reader.files()))


def under(*places: Path) -> Iterator[Found]:
    """Yields every session in these folders and files, whichever agent wrote it."""
    below = (path for place in places for path in place.rglob("*") if path.name.lower().endswith(_SUFFIXES))
    paths = sorted({*places, *(path for path in below if path.name.lower() not in _ACCOUNT_FILES)})
    by_agent = defaultdict(list)
    for path in filter(Path.is_file, paths):
        try:
            by_agent[agent_of(path)].append(path)
        except (BadInput, OSError) as error:
            if isinstance(error, BadExport) and (path in places or fnmatch(path.name.lower(), "conversations*.json")):
                raise
    for agent, own in by_agent.items():
        yield from _reader(agent).sessions(own)


def find(path: Path, session: str = "") -> Found:
    """Returns the session in a file. If the file holds several, `session` says which."""
    agent = agent_of(path)
    every = list(_reader(agent).sessions([path]))
    if len(every) > 1 and not session:
        raise BadInput(f"{path} holds {len(every)} sessions; import it, then name one by its id.")
    alone = Found(agent, path, "")  # a subagent's file holds no session, but can be read
    found = next((one for one in every if len(every) == 1 or one.session == session), alone)
    return found._replace(session=session or found.session)


def read(found: Found, *, outputs: bool = True) -> Transcript:
    return _reader(found.agent).read(found, outputs)


def open_transcript(path: Path, session: str = "", *, outputs: bool = True) -> Transcript:
    return read(find(path, session), outputs=outputs)
