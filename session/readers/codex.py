"""Codex's sessions: which rollouts there are, and which of them are another's subagents."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lib.places import codex_home
from session.events import Event, Transcript, Unknown
from session.readers import lines, threads
from session.readers.codex_rollout import Rollout
from session.readers.found import UUID, Found, in_files
from session.readers.values import string, table

_NAME = re.compile(rf"rollout-.*({UUID})\.jsonl(\.zst)?")
_PARENT = re.compile(rb'"parent_thread_id": ?"([^"]+)"')
_SUBAGENT = re.compile(rb'"source": ?\{ ?"(?:subagent|internal)"')
_HOUSEKEEPING = re.compile(rb'"subagent": ?(?:\{ ?"other"|"compact"|"memory)')


def recognises(record: dict[str, Any]) -> bool:
    if "payload" in record:
        return record.get("type") in ("session_meta", "response_item", "event_msg")
    return "record_type" in record or ("type" not in record and {"id", "timestamp", "instructions"} <= record.keys())


def files() -> set[Path]:
    return _rollouts(codex_home(), "sessions/**", "archived_sessions/**")


def sessions(paths: list[Path]) -> Iterator[Found]:
    family = _Family({*paths, *_neighbours(paths)})
    for path in paths:
        if path in family.roots:
            yield from in_files("codex", path, session := _session(path), family.below(session))


def read(found: Found, outputs: bool) -> Transcript:
    own, unknown = _session(found.path), Unknown()

    def thread(file: Path, subagent: str) -> Iterator[Event]:
        return Rollout(subagent or own, subagent, int(file.stat().st_mtime), unknown).events(lines.read(file))

    def events() -> Iterator[Event]:
        main = thread(found.path, "" if _Family([found.path]).roots else own)
        return threads.weave(main, [partial(thread, file, _session(file)) for file in found.subagents])

    return Transcript("codex", found.session or own, found.path, events, unknown)


def _session(path: Path) -> str:
    if match := _NAME.fullmatch(path.name):
        return match[1]
    header = next(lines.head(path), {})
    return string((table(header.get("payload")) or header).get("id")) or path.stem


def _rollouts(base: Path, *folders: str) -> set[Path]:
    """While Codex compresses a rollout both files exist, and the plain one counts."""
    paths = {path for folder in folders for path in base.glob(f"{folder}/rollout-*.jsonl*")}
    return {path for path in paths if path.suffix in (".jsonl", ".zst") and path.with_suffix("") not in paths}


def _neighbours(paths: list[Path]) -> Iterator[Path]:
    """The rollouts that may be their subagents. Those start later, and perhaps in another day's folder."""
    dated = {path for path in paths if re.fullmatch(r"\d{4}/\d\d/\d\d", "/".join(path.parts[-4:-1]))}
    first_day = min((path.name[: len("rollout-2026-01-01")] for path in dated), default="")
    for base in {path.parents[3] for path in dated}:
        yield from (file for file in _rollouts(base, "*/*/*") if file.name >= first_day)
    for folder in {path.parent for path in paths if path not in dated}:
        yield from _rollouts(folder, ".")


class _Family:
    """Who started whom. Only the start of a rollout's header tells."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.roots: set[Path] = set()
        self._children: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(paths):
            with suppress(OSError):
                header = lines.opening(path).partition(b"\n")[0]
                if not _SUBAGENT.search(header):
                    self.roots.add(path)
                elif (parent := _PARENT.search(header)) and not _HOUSEKEEPING.search(header):
                    self._children[parent[1].decode(errors="replace")].append(path)

    def below(self, session: str) -> list[Path]:
        children = self._children.pop(session, [])  # removed, so that a damaged header cannot make a loop
        return children + [path for child in children for path in self.below(_session(child))]
