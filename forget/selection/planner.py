"""Finds the episodes, turns and notes that a request takes, and makes their tombstones."""

import math
import time
from collections.abc import Iterator
from functools import cached_property

import msgspec

from forget.selection import later_summaries
from forget.selection.person import Person
from forget.selection.plans import NO_TITLE, Plan, PlannedItem, Selection
from forget.selection.project import Project
from lib.catalog import pages
from lib.dates import clock
from lib.errors import BadInput
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.forgotten import episodes_during, for_episode, overlaps, saved_at
from lib.privacy.gate import Gate, ProjectRange, Tombstone
from lib.text import clip, one_line
from recording.activity import forgetting as activity
from session import project
from session.capture import split_sessions, state
from session.capture.source import SUMMARIZE
from session.forgetting import scanning as snapshot_scanning
from session.forgetting import stored
from session.forgetting.stored import StoredSession
from wiki import forgetting as wiki
from wiki.knowledge import statements
from wiki.user_edits import loose_notes, notes


class Planner:
    def __init__(self, memory: Memory, wanted: Selection) -> None:
        self.memory, self.wanted, self.now = memory, wanted, wanted.asked or time.time()
        self.meanwhile = (self.now, time.time())
        """Work of this time stays. What is dated later still comes from a clock that is ahead, and goes."""
        starts = [wanted.since, None if wanted.last is None else self.now - wanted.last]
        self.since = max((start for start in starts if start is not None), default=None)
        self.range = (
            -math.inf if self.since is None else self.since,
            math.inf if wanted.until is None else wanted.until,
        )
        if self.range[0] >= self.range[1]:
            raise BadInput("The range ends before it begins; give an earlier --since or a later --until.")
        self.until = min(self.now, self.range[1])
        self.is_timed = self.range != (-math.inf, math.inf)
        self.is_named = bool(wanted.episodes or wanted.person)
        """Only what is known now is meant, so no range is closed."""
        self.project = Project(memory, wanted.project) if wanted.project else None
        self.person = Person(memory, wanted.person) if wanted.person else None

    def plan(self) -> Plan:
        found = [] if self.wanted.app else list(self._chosen())
        repeats = later_summaries.find(self.memory, {e.id: None if whole else set(s.turns) for e, whole, s in found})
        taken = [(episode, is_whole) for episode, is_whole, _ in found]
        cut = None if self.is_named or self.project else activity.describe(self.wanted.app, self.since, self.until)
        for stretch in activity.affected(self.memory, cut) if cut else ():
            taken.append((stretch, not self.wanted.app and self.range[0] <= stretch.start <= stretch.end < self.until))
        gone = {episode.id for episode, is_whole in taken if is_whole}
        tombstones = [
            *(tombstone for _, _, tombstone in found),
            self._range_tombstone(),
            self._notes_tombstone(gone),
            *repeats,
        ]

        staying = self.person.others_naming(gone) if self.person else []
        listed = {
            *(episode.id for episode in staying),
            *(session for tombstone in repeats for session in tombstone.shortened),
        }
        staying += [episode for episode in self._stating_the_same(gone) if episode.id not in listed]
        items, mentions = self._items(taken), self._items([(episode, True) for episode in staying])
        mentions += self._notes_naming(self.person, gone) if self.person else []
        hidden = {episode.id for episode, _ in taken} - {item.id for item in items}
        items += self._awaiting_a_report()
        return Plan(items, hidden, mentions, len(repeats), tombstones, cut)

    def _awaiting_a_report(self) -> Iterator[PlannedItem]:
        """Yields this machine's sessions that have turns in the range, but no episode yet."""
        memory = self.memory
        if self.is_named or self.wanted.app or not memory.visible.allows("session"):
            return
        for key in state.every_id(memory):
            known = None if memory.episodes.get(key) else state.load(memory, key)
            if not known or (self.project and self.project.name != project.name_of(memory, known.repository)):
                continue
            times = [[event.at for event in turn.events] for turn in StoredSession(memory, key).kept()]
            if taken := [turn for turn in times if any(self.range[0] <= at < self.until for at in turn)]:
                date, is_whole = clock.iso(min(taken[0]), memory.zone), len(taken) == len(times)
                yield PlannedItem(key, "session", NO_TITLE, known.path, date, "whole" if is_whole else "part")

    def _notes_naming(self, person: Person, gone: set[str]) -> list[PlannedItem]:
        """Returns the user's notes that name the person and stay, each with the page that shows it."""
        paths = {notes.address(path): path for path in pages.paths(self.memory.db)}
        found = []
        for edit in person.notes_naming():
            note, date = edit.payload, clock.iso(edit.clock, self.memory.zone)
            if self.memory.visible.allows(note.kind) and gone.isdisjoint(note.inputs):
                title, page = clip(one_line(note.text or str(note.value)), 80), paths.get(note.page, loose_notes.PATH)
                found.append(PlannedItem(edit.id, "note", title, page, date, "whole"))
        return found

    def _stating_the_same(self, gone: set[str]) -> list[Episode]:
        """Returns the other episodes that state the same knowledge. Whether they copied it cannot be told."""
        items = {said.id for said in statements.made_by(self.memory, sorted(gone)) if said.id}
        others = {said.episode for item in items for said in statements.of_item(self.memory, item)} - gone
        return list(filter(None, map(self.memory.episodes.get, others)))

    def _items(self, taken: list[tuple[Episode, bool]]) -> list[PlannedItem]:
        return [
            PlannedItem(
                e.id, e.kind, e.title, e.path, clock.iso(e.start, self.memory.zone), "whole" if is_whole else "part"
            )
            for e, is_whole in sorted(taken, key=lambda pair: (pair[0].start, pair[0].path))
            if self.memory.visible.allows(e.kind)
        ]

    def _candidates(self) -> Iterator[Episode]:
        memory = self.memory
        ids = {key for reference in self.wanted.episodes for key in split_sessions.resolve_all(memory, reference)}
        if self.person:
            ids = ids & self.person.episodes if self.wanted.episodes else self.person.episodes
        elif not self.wanted.episodes:
            rows = memory.episodes.fields("id", "kind", retired=True)
            ids = {key for key, kind in rows if kind != "activity"} & self._near_the_range()
        if self.project:
            ids = ids & self.project.episodes
        return filter(None, map(memory.episodes.get, sorted(ids)))

    @cached_property
    def _ahead(self) -> set[str]:
        """The ids of the sessions that may have turns in the range which their episodes' times do not show yet."""
        ids = {job.key for job in self.memory.queue.all() if job.kind == SUMMARIZE}
        return ids | snapshot_scanning.with_snapshot_during(self.memory, self.range) if self.is_timed else ids

    def _near_the_range(self) -> set[str]:
        """Returns the ids worth checking: those of that time, live sessions, and what may have been saved then."""
        ids = episodes_during(self.memory.episodes, [self.range])
        ids |= self._ahead
        if self.wanted.last:
            rows = self.memory.episodes.fields("id", "kind", "meta.updated_at", "meta.created_at", retired=True)
            ids.update(
                key for key, kind, updated, created in rows if kind != "session" and self._is_recent(updated or created)
            )
        return ids

    def _is_recent(self, saved: object) -> bool:
        """Whether a stored time may be in the range. One that cannot be read may."""
        try:
            return clock.parse_moment(str(saved), self.memory.zone) + 1 > self.range[0]
        except BadInput:
            return True

    def _chosen(self) -> Iterator[tuple[Episode, bool, Tombstone]]:
        """Yields each episode, whether it goes whole, and the tombstone that names it."""
        for episode in self._candidates():
            if not self.is_named and self.meanwhile[0] <= episode.start < self.meanwhile[1]:
                continue
            revisions = self.memory.episodes.revisions(episode.id)
            is_inside = any(overlaps(one.spans, *self.range) for one in revisions)
            if episode.kind == "session":
                if found := self._of_session(episode, is_inside=is_inside):
                    yield episode, *found
            elif self._takes_record(episode, is_inside=is_inside):
                yield episode, True, for_episode(revisions)

    def _takes_record(self, episode: Episode, *, is_inside: bool) -> bool:
        """Whether it goes. `--last` takes what was just saved under any date, but no older plan for the future."""
        if not self.wanted.last:
            return is_inside
        is_just_saved = self.range[0] < saved_at(episode, self.memory.zone) + 1 <= self.range[1]
        return is_just_saved or (is_inside and episode.start <= self.now)

    def _of_session(self, episode: Episode, *, is_inside: bool) -> tuple[bool, Tombstone] | None:
        """Returns whether a session goes whole, and its tombstone. A range never bans its id, since it may go on."""
        if not is_inside and episode.id not in self._ahead:
            return None
        by_id = self.is_named or bool(self.project and not self.project.covers(episode))
        if not (by_id or self.is_timed) and episode.end < self.now and episode.id not in self._ahead:
            return True, Tombstone()
        session = StoredSession(self.memory, episode.id)
        own = session.turn_ids()
        if by_id and not (self.is_timed and session.copies):
            return True, msgspec.structs.replace(for_episode(session.revisions), turns=tuple(own))
        if not session.transcript:
            first = next(iter(session.chain().values()), None)
            return not first or first.end >= self.range[0], Tombstone()
        closed = [(self.range[0], self.until), (max(self.range[0], self.meanwhile[1]), self.range[1])]
        refused = set(own).intersection(stored.refused(session.transcript, Gate.of([], closed)))
        # By id as well: the clock of the machine that recorded them may be ahead.
        return (len(refused) == len(own), Tombstone(turns=tuple(sorted(refused)))) if refused else None

    def _range_tombstone(self) -> Tombstone:
        """Returns the tombstone for the range, which also holds for what is not recorded yet or not known here."""
        if self.is_named or self.wanted.app or self.range[0] >= self.until:
            return Tombstone()
        if not self.project:
            return Tombstone(since=self.since, until=self.until)
        hashes = tuple(sorted(self.project.hashes))
        return Tombstone(project=ProjectRange(hashes=hashes, since=self.since, until=self.until))

    def _notes_tombstone(self, gone: set[str]) -> Tombstone:
        """Returns the tombstone for the pages that go with their notes: a person's, a project's, or all."""
        if self.is_timed or self.wanted.episodes or self.wanted.app or (self.person and self.project):
            return Tombstone()
        if self.person:
            return self.person.tombstone()
        if self.project:
            return wiki.tombstone_for_pages_of(self.memory, gone)
        return wiki.tombstone_for_everything(self.memory)
