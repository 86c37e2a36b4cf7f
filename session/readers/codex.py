"""Codex's rollouts in their three layouts: bare, envelope and paginated."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from session.events import Event, Transcript
from session.readers import found, lines, threads
from session.readers.codex_rollout import Rollout
from session.readers.found import Found
from session.readers.values import string, table

_NAME = re.compile(rf"rollout-.*({found.UUID})\.jsonl(\.zst)?")
_PARENT = re.compile(rb'"parent_thread_id": ?"([^"]+)"')
_SUBAGENT = re.compile(rb'"source": ?\{ ?"(?:subagent|internal)"')
_HOUSEKEEPING = re.compile(rb'"subagent": ?(?:\{ ?"other"|"compact"|"memory)')


def recognises(record: dict[str, Any]) -> bool:
    if "payload" in record:
        return record.get("type") in ("session_meta", "response_item", "event_msg")
    return "record_type" in record or ("type" not in record and {"id", "timestamp", "instructions"} <= record.keys())


def discover() -> Iterator[Found]:
    home = found.home("CODEX_HOME", "~/.codex")
    family = _Family(_rollouts(home / "sessions", "**") + _rollouts(home / "archived_sessions", "**"))
    for path in family.roots:
        session = _session(path)
        yield from found.in_files("codex", path, session, family.below(session))


def sessions(path: Path) -> Iterator[Found]:
    if _Family([path]).roots:
        session = _session(path)
        yield from found.in_files("codex", path, session, _subagents(path, session))


def read(path: Path, session: str, outputs: bool) -> Transcript:
    own = _session(path)

    def thread(file: Path, subagent: str) -> Iterator[Event]:
        return Rollout(subagent or own, subagent, int(file.stat().st_mtime)).events(lines.read(file))

    def events() -> Iterator[Event]:
        subagents = [partial(thread, file, _session(file)) for file in _subagents(path, own)]
        return threads.weave(thread(path, "" if _Family([path]).roots else own), subagents)

    return Transcript("codex", session or own, path, events)


def _session(path: Path) -> str:
    if match := _NAME.fullmatch(path.name):
        return match[1]
    header = next(lines.head(lines.read(path)), {})
    return string((table(header.get("payload")) or header).get("id")) or path.stem


def _rollouts(folder: Path, depth: str) -> list[Path]:
    """While Codex compresses a rollout both files exist, and the plain one counts."""
    paths = {path for path in folder.glob(f"{depth}/rollout-*.jsonl*") if path.name.endswith((".jsonl", ".zst"))}
    return sorted(path for path in paths if path.with_suffix("") not in paths)


def _subagents(path: Path, session: str) -> list[Path]:
    """A subagent starts later than its parent, and perhaps in another day's folder."""
    dated = re.fullmatch(r"\d{4}/\d\d/\d\d", "/".join(path.parts[-4:-1]))
    nearby = _rollouts(path.parents[3], "*/*/*") if dated else _rollouts(path.parent, ".")
    since = path.name[: len("rollout-2026-01-01")] if dated else ""
    return _Family(file for file in nearby if file.name >= since and file != path).below(session)


class _Family:
    """Who started whom. Only the start of a rollout's header tells."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.roots: list[Path] = []
        self._children: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            with suppress(OSError):
                header = lines.opening(path).partition(b"\n")[0]
                if not _SUBAGENT.search(header):
                    self.roots.append(path)
                elif (parent := _PARENT.search(header)) and not _HOUSEKEEPING.search(header):
                    self._children[parent[1].decode(errors="replace")].append(path)

    def below(self, session: str) -> list[Path]:
        children = self._children.pop(session, [])
        return children + [path for child in children for path in self.below(_session(child))]
