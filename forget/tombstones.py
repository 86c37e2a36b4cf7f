"""Writes tombstones, and says what they forbid. A verdict depends only on a file's content, so all machines agree."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import layout
from lib.formats.edits import Edit
from lib.formats.episode import Episode
from lib.formats.facts import Fact
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy import gate
from lib.privacy.gate import AFTER, Gate, Range, Tombstone, project_mark
from lib.store import publishing, saving
from lib.text import fingerprint
from session.readers import lines
from wiki.pages import engine
from wiki.user_edits import loose_notes

ANY_FACT = msgspec.json.Decoder(Fact[Any])
_ITEMS_PER_FILE = 20_000
_TURN_ID = re.compile(rb'"uuid": ?"([^"\\]+)"')
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"\\]+)"')


def for_episode(revisions: Sequence[Episode]) -> Tombstone:
    """The tombstone that forbids one whole episode."""
    return Tombstone(
        episodes=(revisions[0].id,),
        # A copy of a file without an id can be recognised only by its text. Any other text may be saved again.
        contents=tuple({one.fingerprint for one in revisions if not one.text("id")}),
        names=tuple({name_hash(one.path) for one in revisions}),
    )


def save(memory: Memory, stones: Iterable[Tombstone]) -> bool:
    """Joins them into few files. At most one may have a range. False if they were all empty."""
    batches: list[dict[str, Any]] = []
    size = _ITEMS_PER_FILE
    for fields in filter(None, map(msgspec.to_builtins, stones)):
        if size >= _ITEMS_PER_FILE:
            batches.append({})
            size = 0
        for field, value in fields.items():
            if isinstance(value, tuple | list):
                batches[-1].setdefault(field, []).extend(value)
                size += len(value)
            else:
                batches[-1][field] = value
    for batch in batches:
        saving.save_edit(memory, msgspec.convert(batch, Tombstone))
    return bool(batches)


def publish(memory: Memory) -> None:
    """Call it before anything is removed from the store, or another machine might put that back."""
    query = "SELECT path FROM edits WHERE type = ? AND staged"
    for (path,) in memory.db.execute(query, (Tombstone.TYPE,)).fetchall():
        publishing.publish(memory, path)


def name_hash(path: str) -> str:
    """The same for an episode's file, its revisions and its snapshot."""
    return fingerprint(re.sub(r"\.(md|jsonl(\.zst)?)$", "", layout.plain(path).rpartition("/")[2]))


def project_names(episode: Episode) -> list[str]:
    return [name for name in (episode.project, episode.text("project"), episode.text("repository")) if name]


def saved_at(memory: Memory, episode: Episode) -> float:
    """When it was written, which for minutes of an earlier day is not when it happened."""
    with suppress(BadInput):
        return clock.parse_moment(episode.text("updated_at") or episode.text("created_at"), memory.zone)
    return episode.end


def overlaps(spans: Iterable[Range], since: float, until: float) -> bool:
    """A file's times are cut to whole seconds, so a span may have lasted up to a second longer."""
    return any(start < until and end + 1 > since for start, end in spans)


def episodes_during(memory: Memory, ranges: Sequence[Range]) -> set[str]:
    """The ids of those with a revision that overlaps any of the ranges."""
    rows = memory.db.execute("SELECT id, spans FROM episodes") if ranges else ()
    spans = ((episode_id, msgspec.json.decode(stored)) for episode_id, stored in rows)
    return {episode_id for episode_id, worked in spans if any(overlaps(worked, *each) for each in ranges)}


def span_of(snapshot: bytes) -> Range:
    """From its first time to its last, without the cost of parsing it."""
    first, last = math.inf, -math.inf
    for line in lines.read(snapshot):
        for timestamp in _TIMESTAMP.findall(line):
            with suppress(ValueError):
                at = datetime.fromisoformat(timestamp.decode()).timestamp()
                first, last = min(first, at), max(last, at)
    return first, last


def ranges_of(stone: Tombstone) -> list[Range]:
    """Whichever project they hold for."""
    return stone.ranges(stone.project.marks if stone.project else ())


class Forgotten:
    """What all the tombstones that are known here forbid together."""

    def __init__(self, memory: Memory, host: str = "") -> None:
        self.memory = memory
        self.stones = gate.tombstones(memory.db, host)
        self.gate = Gate.of(stone.payload for stone in self.stones)
        self.contents = {digest for stone in self.stones for digest in stone.payload.contents}
        self.names = {name for stone in self.stones for name in stone.payload.names}
        self.shortened: dict[str, list[Edit[Tombstone]]] = defaultdict(list)
        """For each session that lost turns, the tombstones that took them."""
        for stone in self.stones:
            for session in stone.payload.shortened:
                self.shortened[session].append(stone)
        self._pages = {page: stone for stone in self.stones for page in stone.payload.pages}
        self._with_range = [stone for stone in self.stones if stone.payload.end is not None]
        self._ranges = [each for stone in self._with_range for each in ranges_of(stone.payload)]
        self._by_host = {host: self}

    def on_host(self, host: str) -> "Forgotten":
        """With the ranges as they ended by that machine's clock."""
        if host not in self._by_host:
            self._by_host[host] = Forgotten(self.memory, host)
        return self._by_host[host]

    def forbids(self, revision: Episode) -> bool:
        """It is forgotten whole, or was written before its session was shortened."""
        cuts = self.shortened.get(revision.id, ())
        return revision.id in self.gate.episodes or any(cut.id not in revision.items(AFTER) for cut in cuts)

    def ranges_in(self, revision: Episode) -> list[Range]:
        """The forgotten ranges that it overlaps, and that its writer did not know of."""
        projects, known = [*map(project_mark, project_names(revision))], revision.items(AFTER)
        return [
            each
            for stone in self.on_host(revision.host)._with_range
            for each in stone.payload.ranges(projects)
            if stone.id not in known and overlaps(revision.spans, *each) and not self._is_saved_after(revision, stone)
        ]

    def _is_saved_after(self, revision: Episode, stone: Edit[Tombstone]) -> bool:
        """Minutes of a forgotten day can be saved afterwards, and a user's own file dropped in."""
        return revision.kind != "session" and (not revision.host or saved_at(self.memory, revision) > stone.clock)

    def overlaps(self, start: float, end: float) -> bool:
        """Whether any part of this time was forgotten, for any project."""
        return any(overlaps([(start, end)], *each) for each in self._ranges)

    def may_be_in(self, snapshot: bytes) -> bool:
        """A quick look for forgotten turns and times, which saves parsing most snapshots."""
        records = lines.read(snapshot) if self.gate.turns else ()
        if any(turn.decode(errors="replace") in self.gate.turns for line in records for turn in _TURN_ID.findall(line)):
            return True
        return bool(self._ranges) and self.overlaps(*span_of(snapshot))

    def forbids_fact(self, data: bytes) -> bool:
        fact = ANY_FACT.decode(data)
        if fingerprint(data) in self.contents or not self.gate.episodes.isdisjoint([fact.subject, *fact.inputs]):
            return True
        if fact.type == Segment.TYPE:
            return not self.gate.turns.isdisjoint(_listed(fact.answer, "turns"))
        return any(read not in self._allowed_texts(key) for key, read in fact.inputs.items() if key in self.shortened)

    def _allowed_texts(self, session: str) -> list[str]:
        return [one.fingerprint for one in self.memory.episodes.revisions(session) if not self.forbids(one)]

    def forbids_edit(self, data: bytes) -> bool:
        edit = msgspec.json.decode(data, type=Edit[Any])
        inputs, page = (
            _listed(edit.payload, "inputs"),
            str(edit.payload.get("page")) if isinstance(edit.payload, dict) else "",
        )
        if edit.type == Tombstone.TYPE:
            return False
        if fingerprint(data) in self.contents or not self.gate.episodes.isdisjoint(inputs):
            return True
        if any(edit.clock < cut.clock for source in inputs for cut in self.shortened.get(source, ())):
            return True
        if not (stone := self._pages.get(page)) or stone.id in _listed(edit.payload, AFTER):  # or from another store
            return False
        return edit.clock < stone.clock or not self._has_page(page)

    def _has_page(self, address: str) -> bool:
        """A forgotten name can come up again, and what is typed on its new page stays."""
        engine.WIKI.prepare(self.memory)
        query = "SELECT 1 FROM wiki_uses WHERE source = ? AND path != ?"
        return bool(self.memory.db.execute(query, (address, loose_notes.PATH)).fetchone())


def _listed(values: object, key: str) -> list[str]:
    found = values.get(key) if isinstance(values, dict) else None
    return [str(item) for item in found] if isinstance(found, list | dict) else []
