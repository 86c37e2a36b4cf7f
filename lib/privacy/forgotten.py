"""Decodes the tombstones into rules, and says which files those forbid.

A verdict depends only on a file's content, so all machines agree.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import Any, NamedTuple

import msgspec

from lib.catalog.episodes import Episodes
from lib.dates import clock
from lib.errors import BadInput
from lib.formats import layout
from lib.formats.edits import Edit
from lib.formats.episode import Episode
from lib.formats.facts import Fact
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy import gate
from lib.privacy.gate import AFTER, Gate, Range, Tombstone, project_hash
from lib.text import fingerprint

ANY_FACT = msgspec.json.Decoder(Fact[Any])


class RangeRule(NamedTuple):
    """Forbids what happened in a range of time, unless it was written in knowledge of the tombstone."""

    tombstone: str
    clock: float
    span: Range
    projects: tuple[str, ...] | None
    """The hashes of one project's names, or None if it holds for everything."""


class ShorteningRule(NamedTuple):
    """Forbids what was written about a session before it lost some turns."""

    tombstone: str
    clock: float
    turns: tuple[str, ...]


class PageRule(NamedTuple):
    """Forbids the notes that were typed on a page."""

    tombstone: str
    clock: float


class Forgotten:
    """The rules of all the tombstones that are known here, or `only` of those with these paths."""

    def __init__(self, memory: Memory, host: str | None = "", only: Collection[str] | None = None) -> None:
        """The ranges end as they did by the clock of `host`. With None, they are as they were saved."""
        self.memory = memory
        tombstones = [edit for edit in gate.tombstones(memory.db, host) if only is None or edit.path in only]
        self.gate = Gate.of(edit.payload for edit in tombstones)
        """Has the forgotten ids of episodes and turns."""
        self.contents: set[str] = set()
        self.names: set[str] = set()
        self.ranges: list[RangeRule] = []
        self.shortened: dict[str, list[ShorteningRule]] = defaultdict(list)
        """By the session's id."""
        self.pages: dict[str, PageRule] = {}
        """By the page's address."""
        for edit in tombstones:
            self._decode(edit)
        self._by_host = {host: self}

    def _decode(self, edit: Edit[Tombstone]) -> None:
        tombstone = edit.payload
        self.contents.update(tombstone.contents)
        self.names.update(tombstone.names)
        self.ranges += [RangeRule(edit.id, edit.clock, span, None) for span in tombstone.ranges()]
        if project := tombstone.project:
            self.ranges += [RangeRule(edit.id, edit.clock, span, project.hashes) for span in project.ranges()]
        for session in tombstone.shortened:
            self.shortened[session].append(ShorteningRule(edit.id, edit.clock, tombstone.turns))
        self.pages |= dict.fromkeys(tombstone.pages, PageRule(edit.id, edit.clock))

    @property
    def names_only_episodes(self) -> bool:
        return not (self.gate.turns or self.contents or self.names or self.ranges or self.shortened or self.pages)

    def on_host(self, host: str) -> "Forgotten":
        """Returns the rules with the ranges as they ended by that machine's clock."""
        if host not in self._by_host:
            self._by_host[host] = Forgotten(self.memory, host)
        return self._by_host[host]

    def forbids(self, revision: Episode) -> bool:
        """Whether it is forgotten whole, or was written before its session was shortened."""
        is_outdated = any(rule.tombstone not in revision.items(AFTER) for rule in self.shortened.get(revision.id, ()))
        return revision.id in self.gate.episodes or is_outdated

    def ranges_in(self, revision: Episode) -> list[Range]:
        """Returns the forgotten ranges that it overlaps, and that its writer did not know of."""
        projects, known = set(map(project_hash, project_names(revision))), revision.items(AFTER)
        return [
            rule.span
            for rule in self.on_host(revision.host).ranges
            if (rule.projects is None or projects.intersection(rule.projects))
            and rule.tombstone not in known
            and overlaps(revision.spans, *rule.span)
            and not self._is_saved_after(revision, rule)
        ]

    def _is_saved_after(self, revision: Episode, rule: RangeRule) -> bool:
        """Whether it came after the forgetting, as minutes of a forgotten day can, or a user's own file."""
        return revision.kind != "session" and (not revision.host or saved_at(revision, self.memory.zone) > rule.clock)

    def overlaps(self, start: float, end: float) -> bool:
        """Whether any part of this time was forgotten, for any project."""
        return any(overlaps([(start, end)], *rule.span) for rule in self.ranges)

    def forbids_fact(self, data: bytes) -> bool:
        fact = ANY_FACT.decode(data)
        if fingerprint(data) in self.contents or not self.gate.episodes.isdisjoint([fact.subject, *fact.inputs]):
            return True
        if fact.type == Segment.TYPE:
            return not self.gate.turns.isdisjoint(listed(fact.answer, "turns"))
        return any(read not in self._allowed_texts(key) for key, read in fact.inputs.items() if key in self.shortened)

    def _allowed_texts(self, session: str) -> list[str]:
        return [one.fingerprint for one in self.memory.episodes.revisions(session) if not self.forbids(one)]


def for_episode(revisions: Sequence[Episode]) -> Tombstone:
    """Returns the tombstone that forbids one whole episode."""
    return Tombstone(
        episodes=(revisions[0].id,),
        # A copy of a file without an id can be recognised only by its text. Any other text may be saved again.
        contents=tuple({one.fingerprint for one in revisions if not one.text("id")}),
        names=tuple({name_hash(one.path) for one in revisions}),
    )


def name_hash(path: str) -> str:
    """Hashes a file's name. An episode's file, its revisions and its snapshot have the same hash."""
    return fingerprint(re.sub(r"\.(md|jsonl(\.zst)?)$", "", layout.plain(path).rpartition("/")[2]))


def project_names(episode: Episode) -> list[str]:
    return [name for name in (episode.project, episode.text("project"), episode.text("repository")) if name]


def saved_at(episode: Episode, zone: tzinfo) -> float:
    """Returns when it was written, which for minutes of an earlier day is not when it happened."""
    with suppress(BadInput):
        return clock.parse_moment(episode.text("updated_at") or episode.text("created_at"), zone)
    return episode.end


def overlaps(spans: Iterable[Range], since: float, until: float) -> bool:
    """Whether any span overlaps the range. Stored times are cut to whole seconds, so a span gets one more."""
    return any(start < until and end + 1 > since for start, end in spans)


def episodes_during(episodes: Episodes, ranges: Sequence[Range]) -> set[str]:
    """Returns the ids of the episodes with a revision that overlaps any of the ranges."""
    rows = episodes.fields("id", "spans", retired=True) if ranges else ()
    spans = ((episode_id, msgspec.json.decode(stored)) for episode_id, stored in rows)
    return {episode_id for episode_id, worked in spans if any(overlaps(worked, *each) for each in ranges)}


def listed(values: object, key: str) -> list[str]:
    """Returns the list under a key of decoded JSON. Anything else, as a hand edit may leave, counts as empty."""
    found = values.get(key) if isinstance(values, dict) else None
    return [str(item) for item in found] if isinstance(found, list | dict) else []
