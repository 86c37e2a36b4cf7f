"""The last working day by project, and where each project was left. It reads what is recorded, and calls no model."""

import sys
import time
from collections import defaultdict
from datetime import date, datetime

import msgspec

from lib.catalog.timeline import Scope, Timeline
from lib.dates import buckets
from lib.dates.buckets import ALWAYS, Period
from lib.formats.episode import Episode
from lib.formats.kinds import NOT_WORK
from lib.formats.segments import Decision
from lib.memory import Memory
from recall.timeline.entries import DayEntry, entry
from wiki import knowledge
from wiki.knowledge import statements

MAX_ENTRIES = 20
MAX_THREADS = 10
MAX_PLACES = 3


class ProjectDay(msgspec.Struct, frozen=True, kw_only=True):
    project: str
    work: list[DayEntry]
    more: int
    """How many earlier entries of the day are left out."""
    decisions: list[Decision]
    open_threads: list[str]


class Place(msgspec.Struct, frozen=True, kw_only=True):
    """The last thing done in a project."""

    project: str
    at: datetime
    branch: str
    last: DayEntry
    open_threads: list[str]


class Standup(msgspec.Struct, frozen=True, kw_only=True):
    day: date | None
    """None if no work is recorded before today."""
    projects: list[ProjectDay]
    now: list[Place]
    action_items: list[str] = []
    """What is still open of meetings' action items, whatever the day. The soonest due comes first."""


def standup(memory: Memory, project: str = "", day: Period | None = None, *, every_entry: bool = False) -> Standup:
    """`day` defaults to the last one before today on which any work was recorded.

    A project lists its last MAX_ENTRIES, unless `every_entry` is set.
    """
    work = Timeline(memory, memory.visible.without(NOT_WORK), Scope(project=project))
    today = buckets.containing(time.time(), "day", memory.zone)
    day = day or _last_day(work, today.start)
    return Standup(
        day=buckets.day_of(day.start, memory.zone) if day else None,
        projects=_by_project(memory, work, day, sys.maxsize if every_entry else MAX_ENTRIES) if day else [],
        now=_places(memory, work, latest) if (latest := _last_day(work, today.end)) else [],
        action_items=[item.label for item in knowledge.open_actions(memory, project)],
    )


def _last_day(work: Timeline, before: float) -> Period | None:
    last = next(work.counts("day", Period(ALWAYS.start, before), newest_first=True), None)
    return buckets.containing(last.start, "day", work.zone) if last else None


def _grouped(memory: Memory, work: Timeline, day: Period) -> dict[str, list[DayEntry]]:
    grouped = defaultdict(list)
    for episode, part in work.visits(day):
        grouped[episode.project].append(entry(memory, episode, part))
    return grouped


def _by_project(memory: Memory, work: Timeline, day: Period, most: int) -> list[ProjectDay]:
    """The project that took longest comes first."""
    grouped = _grouped(memory, work, day)
    order = sorted(grouped, key=lambda name: (not name, -sum(done.minutes for done in grouped[name]), name))
    return [
        ProjectDay(
            project=name,
            work=grouped[name][-most:],
            more=max(0, len(grouped[name]) - most),
            decisions=list(dict.fromkeys(decision for done in grouped[name] for decision in done.decisions)),
            open_threads=_threads(memory, name, grouped[name], day),
        )
        for name in order
    ]


def _places(memory: Memory, work: Timeline, day: Period) -> list[Place]:
    grouped = _grouped(memory, work, day)
    last = [max(entries, key=lambda done: done.end.timestamp()) for entries in grouped.values()]
    return [
        Place(
            project=done.project,
            at=done.end,
            branch=_branch(work.episodes.get(done.id)),
            last=done,
            open_threads=_threads(memory, done.project, grouped[done.project], day),
        )
        for done in sorted(last, key=lambda done: -done.end.timestamp())[:MAX_PLACES]
    ]


def _branch(episode: Episode | None) -> str:
    branch = episode.text("git_branch") if episode else ""
    return "" if branch in ("unknown", "HEAD") else branch  # what agents write outside a repository


def _threads(memory: Memory, project: str, entries: list[DayEntry], day: Period) -> list[str]:
    """The day's own threads that nothing has closed since, then the project's older ones that are not stale."""
    known = sorted(knowledge.threads(memory, project, until=day.end), key=lambda item: -item.updated)
    stated = {knowledge.item_id("thread", text): text for done in entries for text in done.open_threads}
    closed = {item.id for item in known if not item.is_current or item.is_action}  # actions have their own list
    meetings = [done.id for done in entries if done.kind == "minutes"]  # the model may have put them in another project
    closed |= {said.id for said in statements.made_by(memory, meetings)} if meetings else set()
    first_ids = {alias: item.id for item in known for alias in item.aliases}
    stated = {first_ids.get(item_id, item_id): text for item_id, text in stated.items()}
    every = stated | {item.id: item.label for item in known if item.updated < day.end}
    return [text for item_id, text in every.items() if item_id not in closed][:MAX_THREADS]
