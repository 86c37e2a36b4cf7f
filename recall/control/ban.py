"""What all the tombstones together forbid. Each verdict comes from a file's own content, so all machines agree."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from lib import clock, layout
from lib.edits import Edit
from lib.episode import Episode
from lib.errors import BadInput
from lib.facts import Fact, type_name
from lib.gate import AFTER, Gate, Tombstone, project_mark, tombstones
from lib.memory import Memory
from lib.segments import Segment
from lib.text import fingerprint
from session.readers import lines
from wiki import loose_notes, tables

_TURN_OR_TIME = re.compile(rb'"(uuid|timestamp)": ?"([^"\\]+)"')


def name_mark(path: str) -> str:
    """The same for an episode, its revisions and its snapshot."""
    return fingerprint(re.sub(r"\.(md|jsonl(\.zst)?)$", "", layout.plain(path).rpartition("/")[2]))


def project_names(episode: Episode) -> list[str]:
    return [name for name in (episode.project, episode.text("project"), episode.text("repository")) if name]


def saved_at(memory: Memory, episode: Episode) -> float:
    """When it was written, which for minutes of an earlier day is not when it happened."""
    with suppress(BadInput):
        return clock.parse_moment(episode.text("updated_at") or episode.text("created_at"), memory.zone)
    return episode.end


def overlaps(spans: Iterable[tuple[float, float]], since: float, until: float) -> bool:
    """A file's times are cut to whole seconds."""
    return any(start < until and end + 1 > since for start, end in spans)


class Ban:
    def __init__(self, memory: Memory, host: str = "") -> None:
        self.memory = memory
        self.stones = tombstones(memory.db, host)
        self._by_host = {host: self}
        self.gate = Gate.of(stone.word for stone in self.stones)
        self.contents = {mark for stone in self.stones for mark in stone.word.contents}
        self.names = {mark for stone in self.stones for mark in stone.word.names}
        self.pages = {page: stone.clock for stone in self.stones for page in stone.word.pages}
        self.cuts: dict[str, list[Edit[Tombstone]]] = defaultdict(list)
        """The tombstones that shortened each session."""
        for stone in self.stones:
            for session in stone.word.shortened:
                self.cuts[session].append(stone)
        self._ranged = [stone for stone in self.stones if stone.word.end is not None]

    def at(self, host: str) -> "Ban":
        """With the ranges as they ended by that host's clock."""
        if host not in self._by_host:
            self._by_host[host] = Ban(self.memory, host)
        return self._by_host[host]

    def forbids(self, revision: Episode) -> bool:
        """It is forgotten whole, or was written before its session was shortened."""
        known = revision.items(AFTER)
        return revision.id in self.gate.episodes or any(cut.id not in known for cut in self.cuts.get(revision.id, ()))

    def ranges_unknown_to(self, revision: Episode) -> list[tuple[float, float]]:
        """The forgotten ranges that it meets, and was not written in knowledge of."""
        marks, known = [*map(project_mark, project_names(revision))], revision.items(AFTER)
        return [
            closed
            for stone in self.at(revision.host)._ranged
            for closed in stone.word.ranges(marks)
            if stone.id not in known and overlaps(revision.spans, *closed) and not self._is_later(revision, stone)
        ]

    def _is_later(self, revision: Episode, stone: Edit[Tombstone]) -> bool:
        """Minutes of a forgotten day can be saved afterwards, and a user's own file dropped in."""
        return revision.kind != "session" and (not revision.host or saved_at(self.memory, revision) > stone.clock)

    def may_touch(self, snapshot: bytes) -> bool:
        """A quick look, which saves reading most snapshots turn by turn."""
        if not self.gate.turns and not self._ranged:
            return False
        first, last = math.inf, -math.inf
        for key, value in (found for line in lines.read(snapshot) for found in _TURN_OR_TIME.findall(line)):
            if key == b"uuid" and value.decode(errors="replace") in self.gate.turns:
                return True
            with suppress(ValueError):
                at = datetime.fromisoformat(value.decode()).timestamp() if key == b"timestamp" else math.nan
                first, last = min(first, at), max(last, at)
        return self.meets(first, last)

    def meets(self, start: float, end: float) -> bool:
        """Whether any part of this time was forgotten, for any project."""
        words = (stone.word for stone in self._ranged)
        closed = (each for word in words for each in word.ranges(word.project.marks if word.project else ()))
        return any(overlaps([(start, end)], *each) for each in closed)

    def forbids_fact(self, data: bytes) -> bool:
        fact = msgspec.json.decode(data, type=Fact[Any])
        if fingerprint(data) in self.contents or not self.gate.episodes.isdisjoint([fact.subject, *fact.inputs]):
            return True
        if fact.type == type_name(Segment):
            return not self.gate.turns.isdisjoint(_listed(fact.answer, "turns"))
        return any(fact.inputs[session] not in self._standing(session) for session in fact.inputs.keys() & self.cuts)

    def _standing(self, session: str) -> list[str]:
        return [one.fingerprint for one in self.memory.episodes.revisions(session) if not self.forbids(one)]

    def forbids_edit(self, data: bytes) -> bool:
        edit = msgspec.json.decode(data, type=Edit[Any])
        inputs, page = _listed(edit.word, "inputs"), str(edit.word.get("page")) if isinstance(edit.word, dict) else ""
        if edit.type == type_name(Tombstone):
            return False
        if fingerprint(data) in self.contents or not self.gate.episodes.isdisjoint(inputs):
            return True
        if any(edit.clock < cut.clock for source in inputs for cut in self.cuts.get(source, ())):
            return True
        return page in self.pages and (edit.clock < self.pages[page] or not self._has_page(page))

    def _has_page(self, address: str) -> bool:
        """A forgotten name can come up again, and what is typed on its new page stays."""
        tables.prepare(self.memory)
        query = "SELECT 1 FROM wiki_uses WHERE source = ? AND path != ?"
        return bool(self.memory.db.execute(query, (address, loose_notes.PATH)).fetchone())


def _listed(values: object, key: str) -> list[str]:
    found = values.get(key) if isinstance(values, dict) else None
    return [str(item) for item in found] if isinstance(found, list | dict) else []
