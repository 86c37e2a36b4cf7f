"""Finds Codex's rollouts, and works out which of them continue another or are its subagents."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from lib.places import codex_home
from session.events import Event, Notice, Prompt, Transcript, Unknown
from session.readers import lines, rewinds, threads
from session.readers.codex_rollout import History, Rollout
from session.readers.found import UUID, Found, continuation, in_files
from session.readers.values import string, table

_NAME = re.compile(rf"rollout-.*?({UUID})(_{UUID})?\.jsonl(\.zst)?")
_EDITED = "The user edited an earlier prompt into this one. That prompt's turn and those after it were taken back."
_PARENT = re.compile(rb'"parent_thread_id": ?"([^"]+)"')
_SUBAGENT = re.compile(rb'"source": ?\{ ?"(?:subagent|internal)"')
_HOUSEKEEPING = re.compile(rb'"subagent": ?(?:\{ ?"other"|"compact"|"memory)')


def recognises(record: dict[str, Any]) -> bool:
    if "payload" in record:
        return record.get("type") in ("session_meta", "response_item", "event_msg")
    return "record_type" in record or ("type" not in record and {"id", "timestamp", "instructions"} <= record.keys())


def files(home: Path | None = None) -> set[Path]:
    return _rollouts(home or codex_home(), "sessions/**", "archived_sessions/**")


def sessions(paths: list[Path]) -> Iterator[Found]:
    split = _split_sessions(paths)
    every = [*paths, *(path for parts in split.values() for path in parts)]
    tree = _SubagentTree({*every, *_neighbours(every)})
    for path in paths:
        if path in tree.roots:
            parts = split.get(session := _session(path), [path])
            if session in split:
                split[session] = []  # its other files yield nothing more
            if parts:
                yield from in_files("codex", parts[-1], session, tree.below(session), parts[:-1])


def read(found: Found, outputs: bool) -> Transcript:
    own, unknown, parts = _session(found.path), Unknown(), [*found.earlier, found.path]

    def thread(file: Path, subagent: str) -> Iterator[Event]:
        rollout = Rollout(subagent or own, subagent, int(file.stat().st_mtime), unknown, History())
        events = rollout.events(lines.read(file))
        return _after_edit(events) if continuation(file.name) else events

    taken_back = cache(partial(_taken_back, own, parts))

    def events() -> Iterator[Event]:
        main = (event for file in parts for event in thread(file, "" if _SubagentTree([file]).roots else own))
        merged = threads.merge_subagents(main, [partial(thread, file, _session(file)) for file in found.subagents])
        return rewinds.marked(merged, lambda event_id: event_id.partition(":")[0] in taken_back())

    later = [names[1] for file in parts if (names := continuation(file.name))]
    is_unattended = _header(found.path).get("source") == "exec"
    return Transcript("codex", found.session or own, found.path, events, unknown, later, is_unattended=is_unattended)


def _taken_back(session: str, parts: list[Path]) -> set[str]:
    """Returns the ids of the turns that a rollback removed, or that a later file does not build on."""
    history = History()
    if len(parts) > 1 or any(b'"thread_rolled_back"' in line for line in lines.read(parts[0])):
        for file in parts:
            kept = table(_header(file).get("history_base")).get("end_ordinal_exclusive")
            history.revert(kept if isinstance(kept, int) else 0)
            deque(Rollout(session, "", 0, Unknown(), history).events(lines.read(file)), maxlen=0)
    return history.taken_back


def _header(path: Path) -> dict[str, Any]:
    record = next(lines.head(path), {})
    return table(record.get("payload")) or record


def _after_edit(events: Iterator[Event]) -> Iterator[Event]:
    """Adds a notice after an edited prompt. The turns that were taken back stay, since their work was done."""
    for event in events:
        yield event
        if isinstance(event, Prompt):
            yield Notice(id=f"{event.id}:edited", at=event.at, text=_EDITED)
            break
    yield from events


def _split_sessions(paths: list[Path]) -> dict[str, list[Path]]:
    """Returns the files, oldest first, of each session that went on in a new file after a message was edited.

    Only the names tell: after an edit of the first message, the header has no `history_base`.
    """
    bases = {path.parents[3] if _is_dated(path) else path.parent for path in paths}
    homes = {base.parent for base in bases if base.name in ("sessions", "archived_sessions")}
    bases.update(home / name for home in homes for name in ("sessions", "archived_sessions"))
    by_session = defaultdict(list)
    for file in {*paths, *(file for base in bases for file in _rollouts(base, ".", "[0-9]*/[0-9]*/[0-9]*"))}:
        if match := _NAME.fullmatch(file.name):
            by_session[match[1]].append((match[2] or "", file))  # a file's own id is ordered by time
    wanted = (parts for parts in by_session.items() if any(own for own, _ in parts[1]))
    asked = {match[1] for path in paths if (match := _NAME.fullmatch(path.name))}
    return {session: [file for _, file in sorted(parts)] for session, parts in wanted if session in asked}


def _is_dated(path: Path) -> bool:
    return bool(re.fullmatch(r"\d{4}/\d\d/\d\d", "/".join(path.parts[-4:-1])))


def _session(path: Path) -> str:
    if match := _NAME.fullmatch(path.name):
        return match[1]
    return string(_header(path).get("id")) or path.stem


def _rollouts(base: Path, *folders: str) -> set[Path]:
    """Returns the rollouts in these folders. While Codex compresses one, both files exist and the plain one counts."""
    paths = {path for folder in folders for path in base.glob(f"{folder}/rollout-*.jsonl*")}
    return {path for path in paths if path.suffix in (".jsonl", ".zst") and path.with_suffix("") not in paths}


def _neighbours(paths: list[Path]) -> Iterator[Path]:
    """Yields the rollouts that may be their subagents. Those start later, and perhaps in another day's folder."""
    dated = set(filter(_is_dated, paths))
    first_day = min((path.name[: len("rollout-2026-01-01")] for path in dated), default="")
    for base in {path.parents[3] for path in dated}:
        yield from (file for file in _rollouts(base, "*/*/*") if file.name >= first_day)
    for folder in {path.parent for path in paths if path not in dated}:
        yield from _rollouts(folder, ".")


class _SubagentTree:
    """Maps each session to its subagents, from the start of each rollout's header."""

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
