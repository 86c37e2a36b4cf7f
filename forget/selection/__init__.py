"""Works out what a request to forget would take. Nothing is changed here."""

import math
import os
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from forget import sessions, tombstones
from forget.selection import later_summaries
from forget.selection.person import Person
from forget.sessions import Session
from forget.tombstones import overlaps, project_names, saved_at
from lib.catalog import vanished
from lib.dates import clock
from lib.errors import BadInput, StoreAway
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.gate import Gate, ProjectRange, Tombstone, project_mark
from lib.store import scanning
from lib.text import clip, one_line
from recall import projects
from recording.activity import forgetting as activity
from session import project, repository
from session.capture import split_sessions, state
from session.capture.source import SUMMARIZE
from wiki.knowledge import statements
from wiki.pages import engine
from wiki.user_edits import loose_notes, notes

NO_TITLE = "(not summarized yet)"


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """Each one that is given narrows the others."""

    episodes: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    last: float | None = None
    """Seconds up to now. Unlike `since`, it also takes what was saved in that time under an earlier date."""
    project: str = ""
    person: str = ""
    app: str = ""
    everything: bool = False
    asked: float | None = None
    """When the user was first shown the list, if that was earlier than now. A range ends then, so later work stays."""


class Item(msgspec.Struct, frozen=True):
    id: str
    kind: str
    title: str
    path: str
    date: str
    extent: Literal["whole", "part"]


class Plan(NamedTuple):
    items: list[Item]
    hidden_ids: set[str]
    """Those of a private kind, which are not listed to an agent."""
    mentions: list[Item]
    """Episodes and notes that stay, though they spell the person's name or state the same knowledge."""
    later_summaries: int
    """How many later summaries repeat its words, and so are erased and made again."""
    stones: list[Tombstone]
    activity: activity.ForgottenActivity | None
    """What to take out of the stretches of activity."""

    @property
    def hidden(self) -> int:
        return len(self.hidden_ids)


def plan(memory: Memory, selection: Selection) -> Plan:
    if selection == Selection(asked=selection.asked):
        raise BadInput("Say what to forget: an episode, --last, --since, --until, --project, --person, --app or --all.")
    if selection.app and (selection.episodes or selection.project or selection.person):
        raise BadInput("--app goes only with a range of time; leave out the other selectors.")
    if selection.person and scanning.has_lost_the_store(memory):
        raise StoreAway(f"Who is in which episode is not known until {memory.root} has been read again; mount it.")
    with vanished.included(memory.db, memory.zone) as has_vanished:
        if has_vanished:
            engine.WIKI.update(memory)
        return _Planner(memory, selection).plan()


class _Planner:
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
        self.project = wanted.project and projects.resolve(memory, wanted.project.strip())
        self.person = Person(memory, wanted.person) if wanted.person else None

    def plan(self) -> Plan:
        found = [] if self.wanted.app else list(self._chosen())
        repeats = later_summaries.find(self.memory, {e.id: None if whole else set(s.turns) for e, whole, s in found})
        taken = [(episode, is_whole) for episode, is_whole, _ in found]
        cut = None if self.is_named or self.project else activity.describe(self.wanted.app, self.since, self.until)
        for stretch in activity.affected(self.memory, cut) if cut else ():
            taken.append((stretch, not self.wanted.app and self.range[0] <= stretch.start <= stretch.end < self.until))
        gone = {episode.id for episode, is_whole in taken if is_whole}
        stones = [*(stone for _, _, stone in found), self._range_tombstone(), self._notes_tombstone(gone), *repeats]

        staying = self.person.others_naming(gone) if self.person else []
        listed = {*(episode.id for episode in staying), *(session for stone in repeats for session in stone.shortened)}
        staying += [episode for episode in self._stating_the_same(gone) if episode.id not in listed]
        items, mentions = self._items(taken), self._items([(episode, True) for episode in staying])
        mentions += self._notes_naming(self.person, gone) if self.person else []
        hidden = {episode.id for episode, _ in taken} - {item.id for item in items}
        items += self._awaiting_a_report()
        return Plan(items, hidden, mentions, len(repeats), stones, cut)

    def _awaiting_a_report(self) -> Iterator[Item]:
        """This machine's sessions that are recorded, but have no episode yet. The range takes their turns too."""
        memory = self.memory
        if self.is_named or self.wanted.app or "session" in memory.visible.hidden:
            return
        for key in state.every_id(memory):
            known = None if memory.episodes.get(key) else state.load(memory, key)
            if not known or self.project not in ("", project.name_of(memory, known.repository)):
                continue
            times = [[event.at for event in turn.events] for turn in Session(memory, key).kept()]
            if taken := [turn for turn in times if any(self.range[0] <= at < self.until for at in turn)]:
                date, is_whole = clock.iso(min(taken[0]), memory.zone), len(taken) == len(times)
                yield Item(key, "session", NO_TITLE, known.path, date, "whole" if is_whole else "part")

    def _notes_naming(self, person: Person, gone: set[str]) -> list[Item]:
        """The user's notes that stay, each with the page that shows it."""
        pages = {notes.address(path): path for (path,) in self.memory.db.execute("SELECT path FROM pages")}
        found = []
        for edit in person.notes_naming():
            note, date = edit.payload, clock.iso(edit.clock, self.memory.zone)
            if note.kind not in self.memory.visible.hidden and gone.isdisjoint(note.inputs):
                title, page = clip(one_line(note.text or str(note.value)), 80), pages.get(note.page, loose_notes.PATH)
                found.append(Item(edit.id, "note", title, page, date, "whole"))
        return found

    def _stating_the_same(self, gone: set[str]) -> list[Episode]:
        """A model is shown known items, and may say one again. Whether that session knew it too cannot be told."""
        items = {said.id for said in statements.made_by(self.memory, sorted(gone)) if said.id}
        others = {said.episode for item in items for said in statements.of_item(self.memory, item)} - gone
        return list(filter(None, map(self.memory.episodes.get, others)))

    def _items(self, taken: list[tuple[Episode, bool]]) -> list[Item]:
        return [
            Item(e.id, e.kind, e.title, e.path, clock.iso(e.start, self.memory.zone), "whole" if is_whole else "part")
            for e, is_whole in sorted(taken, key=lambda pair: (pair[0].start, pair[0].path))
            if e.kind not in self.memory.visible.hidden
        ]

    def _candidates(self) -> Iterator[Episode]:
        memory = self.memory
        ids = {key for reference in self.wanted.episodes for key in split_sessions.resolve_all(memory, reference)}
        if self.person:
            ids = ids & self.person.episodes if self.wanted.episodes else self.person.episodes
        elif not self.wanted.episodes:
            query = "SELECT id FROM episodes WHERE kind != 'activity' AND ? IN ('', project)"
            ids = {key for (key,) in memory.db.execute(query, (self.project,))} & self._near_the_range()
        return (e for e in map(memory.episodes.get, sorted(ids)) if e and self.project in ("", e.project))

    @cached_property
    def _ahead(self) -> set[str]:
        """The sessions that may have turns in the range which their episodes' times do not show yet."""
        ids = {job.key for job in self.memory.queue.all() if job.kind == SUMMARIZE}
        # A stamp ends in the file's time, and one written well before the range holds nothing of it.
        query = """SELECT id, data FROM files JOIN snapshots USING (path) JOIN episodes ON episodes.path = owner
                   WHERE files.staged OR stamp = '' OR CAST(substr(stamp, instr(stamp, ':') + 1) AS REAL) / 1e9 > ?"""
        rows = self.memory.db.execute(query, (self.range[0] - 86400,)) if self.is_timed else ()
        return ids | {key for key, data in rows if overlaps([tombstones.span_of(data)], *self.range)}

    def _near_the_range(self) -> set[str]:
        """A quick sieve for `_chosen`: those of that time, live sessions, and those that may have been saved then."""
        ids = tombstones.episodes_during(self.memory, [self.range])
        ids |= self._ahead
        if self.wanted.last:
            # SQLite takes a time without an offset for UTC, hence the day's margin. One that it cannot read passes.
            query = """SELECT id FROM episodes WHERE kind != 'session' AND coalesce(CAST(strftime('%s',
                       coalesce(json_extract(meta, '$.updated_at'), json_extract(meta, '$.created_at'))) AS REAL),
                       :since) > :since - 86400"""
            ids.update(key for (key,) in self.memory.db.execute(query, {"since": self.range[0]}))
        return ids

    def _chosen(self) -> Iterator[tuple[Episode, bool, Tombstone]]:
        """Each episode, whether it goes whole, and the tombstone that names it."""
        for episode in self._candidates():
            if not self.is_named and self.meanwhile[0] <= episode.start < self.meanwhile[1]:
                continue
            revisions = self.memory.episodes.revisions(episode.id)
            is_inside = any(overlaps(one.spans, *self.range) for one in revisions)
            if episode.kind == "session":
                if found := self._of_session(episode, is_inside=is_inside):
                    yield episode, *found
            elif self._takes_record(episode, is_inside=is_inside):
                yield episode, True, tombstones.for_episode(revisions)

    def _takes_record(self, episode: Episode, *, is_inside: bool) -> bool:
        """The last hour has what was saved in it under any date, but not an agenda that was saved for next week."""
        if not self.wanted.last:
            return is_inside
        is_just_saved = self.range[0] < saved_at(self.memory, episode) + 1 <= self.range[1]
        return is_just_saved or (is_inside and episode.start <= self.now)

    def _of_session(self, episode: Episode, *, is_inside: bool) -> tuple[bool, Tombstone] | None:
        """A session that goes by time is not banned by id, since it may go on."""
        if not is_inside and episode.id not in self._ahead:
            return None
        if not (self.is_named or self.is_timed) and episode.end < self.now and episode.id not in self._ahead:
            return True, Tombstone()
        session = Session(self.memory, episode.id)
        own = session.turn_ids()
        if self.is_named and not (self.is_timed and session.copies):
            return True, msgspec.structs.replace(tombstones.for_episode(session.revisions), turns=tuple(own))
        if not session.transcript:
            first = next(iter(session.chain().values()), None)
            return not first or first.end >= self.range[0], Tombstone()
        closed = [(self.range[0], self.until), (max(self.range[0], self.meanwhile[1]), self.range[1])]
        refused = set(own).intersection(sessions.refused(session.transcript, Gate.of([], closed)))
        # By id as well: the clock of the machine that recorded them may be ahead.
        return (len(refused) == len(own), Tombstone(turns=tuple(sorted(refused)))) if refused else None

    def _range_tombstone(self) -> Tombstone:
        """The range, which also holds for what is not recorded yet or not known here."""
        if self.is_named or self.wanted.app or self.range[0] >= self.until:
            return Tombstone()
        if not self.project:
            return Tombstone(since=self.since, until=self.until)
        known = self.memory.episodes.find(project=self.project, retired=True)
        names = {self.project, *(name for episode in known for name in project_names(episode))}
        if "/" in self.wanted.project or self.wanted.project in (".", ".."):
            names.add(repository.find(os.path.abspath(os.path.expanduser(self.wanted.project))).key)
        marks = tuple(sorted(map(project_mark, names)))
        return Tombstone(project=ProjectRange(marks=marks, since=self.since, until=self.until))

    def _notes_tombstone(self, gone: set[str]) -> Tombstone:
        """A person's or a project's pages go with their notes. Otherwise a note goes only with what it repeats."""
        if self.is_timed or self.wanted.episodes or self.wanted.app or (self.person and self.project):
            return Tombstone()
        if self.person:
            return self.person.tombstone()
        uses: dict[str, set[str]] = {path: set() for (path,) in self.memory.db.execute("SELECT path FROM pages")}
        query = "SELECT wiki_uses.path, source FROM wiki_uses JOIN episodes ON id = source"
        for path, source in self.memory.db.execute(query):
            uses.setdefault(path, set()).add(source)
        if self.project:
            paths = [path for path, sources in uses.items() if sources and sources <= gone]
            return Tombstone(pages=tuple(map(notes.address, paths)))
        noted = {note.page for note in notes.standing(self.memory).values()}
        worded = self.memory.db.execute(
            """SELECT digest FROM edits JOIN files USING (path) WHERE type IN ('note', 'identity') UNION
               SELECT digest FROM facts JOIN files USING (path) WHERE path NOT IN (SELECT path FROM fact_inputs)"""
        )
        pages = tuple(sorted(noted.union(map(notes.address, uses))))
        return Tombstone(pages=pages, contents=tuple(digest for (digest,) in worded))
