"""Erases the forbidden episodes, snapshots, facts and edits that the catalog holds."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lib import database
from lib.catalog import changes, edit_files, fact_files, snapshots
from lib.catalog.changes import Change
from lib.catalog.fact_files import FactFile
from lib.catalog.snapshots import SnapshotFile
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy import purge_state
from lib.privacy.forgotten import Forgotten, episodes_during, for_episode
from lib.privacy.gate import Tombstone
from lib.privacy.purge_state import CHANGED, SCRUB_DUE, STORE_DUE, VACUUM_DUE, require
from lib.store import erasing
from lib.text import fingerprint
from recording.activity import forgetting as activity
from session.forgetting import scanning, shortening, stored
from session.forgetting.stored import StoredSession
from wiki import forgetting as wiki


class EpisodePlan(NamedTuple):
    whole: list[str]
    """The ids of the episodes that go whole."""
    shortened: dict[str, dict[str, Segment]]
    """The ids of the sessions that lose turns, each with the segments that stay."""
    tombstones: list[Tombstone]
    """These name by id whatever a range was found to cover, so that every machine knows what was drawn from it."""


class StoredFiles:
    """Serves one run of the purge."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.applied: set[str] = set()
        """The paths of the new tombstones that this run has applied to the whole catalog."""

    def erase_forbidden(self) -> bool:
        """Checks the changed files against all tombstones, and all files against new ones. True if any went."""
        memory, db = self.memory, self.memory.db
        activity.TRIMMING.update(memory)
        purge_state.PROGRESS.update(memory)
        new, marks = purge_state.new_tombstones(memory) - self.applied, CHANGED.oldest(db)
        if new:
            require(memory, SCRUB_DUE)
            purge_state.clear_allowed(db)
        orphans = [one for one in snapshots.orphans(db) if not purge_state.is_allowed(db, one.digest)]
        if not (new or marks or orphans):
            return False

        has_earlier = len(edit_files.paths(db, [Tombstone.TYPE])) > len(new)  # changes matter only to those
        changed = list(map(purge_state.as_change, marks)) if has_earlier else []
        if wiki.any_cites_forgotten(memory, [change.key for change in changed if change.area == "page"]):
            require(memory, SCRUB_DUE)
        ids = {*changes.episode_ids(changed, [Segment.TYPE]), *_affected_by(Forgotten(memory, only=new))}
        went = _erase_episodes(memory, ids, orphans)

        forgotten = Forgotten(memory)
        facts = fact_files.find(db) if new or went else _changed_facts(forgotten, changed, ids)
        went |= erasing.remove(memory, {file.path for file in facts if forgotten.forbids_fact(file.data)})
        if new or went or any(change.area == "edit" for change in changed):
            edits = (file for file in edit_files.find(db) if file.type != Tombstone.TYPE)
            went |= erasing.remove(memory, {file.path for file in edits if wiki.forbids_edit(forgotten, file.data)})

        self.applied |= new
        with database.transaction(db):
            for mark in marks:
                CHANGED.finish(db, mark)
        return went


def _affected_by(new: Forgotten) -> set[str]:
    """Returns the ids of the episodes that new tombstones name or may cover."""
    ids = {*new.gate.episodes, *new.shortened}
    if new.names_only_episodes:  # as a type's retention does, and often, so it is spared the costly steps
        return ids
    require(new.memory, VACUUM_DUE)
    ids |= episodes_during(new.memory.episodes, [rule.span for rule in new.ranges])
    return ids | scanning.suspects(new, ids)


def _changed_facts(forgotten: Forgotten, changed: Sequence[Change], ids: Collection[str]) -> Iterator[FactFile]:
    """Yields the facts that changed, and those drawn from any of these episodes that a tombstone names."""
    db = forgotten.memory.db
    for fact_type, subject in (change.key.rsplit("/", 1) for change in changed if change.area == "fact"):
        yield from fact_files.find(db, types=[fact_type], subjects=[subject])
    named = [key for key in ids if key in forgotten.shortened or key in forgotten.gate.episodes]
    yield from fact_files.find(db, drawn_from=named)


def _erase_episodes(memory: Memory, ids: Collection[str], orphans: Sequence[SnapshotFile]) -> bool:
    """Checks these episodes, and these snapshots that have no episode yet. True if anything went."""
    orphans_of = defaultdict[str, list[str]](list, {key: [] for key in ids})
    for one in orphans:
        episode_id = stored.identify(snapshots.get(memory.db, one.path) or b"")
        orphans_of[episode_id or fingerprint(one.path)].append(one.path)
    went = _execute(memory, _plan(Forgotten(memory), orphans_of), orphans_of)
    if not went:
        purge_state.allow(memory.db, [one.digest for one in orphans])
    return went


def _plan(forgotten: Forgotten, orphans_of: dict[str, list[str]]) -> EpisodePlan:
    memory, plan = forgotten.memory, EpisodePlan([], {}, [])
    for key, orphans in sorted(orphans_of.items()):
        revisions = memory.episodes.revisions(key)
        kind = revisions[-1].kind if revisions else "session"
        if key in forgotten.gate.episodes:
            plan.whole.append(key)
        elif kind == "session":
            if cut := shortening.examine(forgotten, StoredSession(memory, key, orphans)):
                plan.shortened[key] = cut.segments
                plan.tombstones.append(cut.tombstone)
        elif kind != "activity" and any(map(forgotten.ranges_in, revisions)):  # activity is trimmed by its owner
            plan.whole.append(key)
            plan.tombstones.append(for_episode(revisions))
    return plan


def _execute(memory: Memory, plan: EpisodePlan, orphans_of: dict[str, list[str]]) -> bool:
    """Erases and shortens as planned. True if anything went."""
    if plan.tombstones:
        require(memory, SCRUB_DUE, VACUUM_DUE)
    went = erasing.erase(memory, plan.whole, plan.tombstones)
    unreported: list[str] = []
    for key in plan.whole:
        session = StoredSession(memory, key, orphans_of[key])
        unreported += session.snapshots
        session.drop_state()
    went |= erasing.remove(memory, unreported)

    forgotten = Forgotten(memory)
    for key, segments in plan.shortened.items():
        if not shortening.shorten(forgotten, StoredSession(memory, key, orphans_of[key]), segments):
            require(memory, STORE_DUE)
    for key in forgotten.shortened.keys() & orphans_of.keys():
        shortening.summarize_again(memory, key)
    return went or bool(plan.shortened)
