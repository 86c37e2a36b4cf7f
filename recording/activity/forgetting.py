"""Takes a range of time or an app out of stretches, which keep the rest."""

import math
import time
from collections.abc import Iterable
from typing import ClassVar

import msgspec

from lib import database
from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.formats import edits
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.gate import ClockSkew, Gate, Tombstone
from lib.store import erasing, saving
from lib.text import fingerprint
from recording.activity import apps, stretches
from recording.activity.events import Event, Span, outside

_TO_CHECK = DirtyKeys("activitytrim")


class ForgottenActivity(msgspec.Struct, frozen=True, kw_only=True):
    """A user edit that forgets activity. Unlike a Tombstone's range, it leaves sessions alone."""

    TYPE: ClassVar[str] = "forgottenactivity"

    app: str = ""
    """A hash of its name; empty for every app."""
    since: float | None = None
    until: float

    @property
    def span(self) -> Span:
        """Its range, widened to whole seconds, in which stretches are kept."""
        return (math.floor(self.since) if self.since else -math.inf), math.ceil(self.until)


def _hash(app: str) -> str:
    return fingerprint("app", apps.key(app))


def ranges(memory: Memory) -> dict[str, ForgottenActivity]:
    """Returns all that this store has forgotten of activity, by the id of the edit that says so."""
    tombstones = {tombstone.id: tombstone.payload for tombstone in edits.every(memory.db, Tombstone)}
    found = {key: ForgottenActivity(since=one.since, until=one.until) for key, one in tombstones.items() if one.until}
    return found | {edit.id: edit.payload for edit in edits.every(memory.db, ForgottenActivity)}


def forgotten(memory: Memory, host: str) -> list[ForgottenActivity]:
    """Returns the ranges that hold for what this host recorded."""
    skews = (edit.payload for edit in edits.every(memory.db, ClockSkew))
    exempt = {skew.tombstone for skew in skews if skew.host == host and not skew.at}
    return [gone for edit_id, gone in ranges(memory).items() if edit_id not in exempt]


def unrecordable(memory: Memory) -> list[ForgottenActivity]:
    """Returns what this machine must not record, which includes what was forgotten in the stores that it has left."""
    left = edits.kept_on_machine(memory.places, ForgottenActivity)
    return forgotten(memory, memory.host) + [edit.payload for edit in left]


def spared(events: Iterable[Event], gone: list[ForgottenActivity]) -> list[Event]:
    by_app: dict[str, list[Event]] = {}
    for one in events:
        by_app.setdefault(one.app, []).append(one)
    spans = {app: [each.span for each in gone if each.app in ("", _hash(app))] for app in by_app}
    return [part for app, group in by_app.items() for part in outside(group, spans[app])]


def describe(app: str = "", since: float | None = None, until: float | None = None) -> ForgottenActivity:
    """Returns the edit for an app, a range or both. It ends now at the latest, so later activity is recorded."""
    return ForgottenActivity(
        app=app and _hash(app), since=since, until=min(math.inf if until is None else until, time.time())
    )


def affected(memory: Memory, gone: ForgottenActivity) -> list[Episode]:
    """Returns the stretches that hold something of it."""
    near = memory.episodes.find(kinds=[stretches.KIND], since=gone.span[0], until=gone.span[1], retired=True)
    return _touched(memory, near, [gone])


def forget(memory: Memory, gone: ForgottenActivity) -> None:
    """Saves what is forgotten, and replaces each affected stretch by what is left of it."""
    saving.save_edit(memory, gone)
    TRIMMING.update(memory)


def _mark(memory: Memory, batch: list[changes.Change]) -> None:
    """Marks the stretches that changed, or all of them when something was forgotten."""
    if changes.has_edit(batch, Tombstone.TYPE, ForgottenActivity.TYPE):
        ids = memory.episodes.ids(kinds=[stretches.KIND], retired=True)
    else:
        ids = memory.episodes.ids(kinds=[stretches.KIND], ids=changes.episode_ids(batch), retired=True)
    if ids and ranges(memory):
        _TO_CHECK.mark(memory.db, ids)


def _trim(memory: Memory) -> bool:
    """Takes what is forgotten out of the marked stretches, and returns whether any were marked."""
    if not (marks := _TO_CHECK.oldest(memory.db)):
        return False
    found = memory.episodes.find(ids=[mark.key for mark in marks], retired=True)
    for host in sorted({episode.host for episode in found}):
        gone = forgotten(memory, host)
        _replace(memory, _touched(memory, [episode for episode in found if episode.host == host], gone), gone)
    with database.transaction(memory.db):
        for mark in marks:
            _TO_CHECK.finish(memory.db, mark)
    return True


TRIMMING = Derived(name="activitytrim", version=1, apply=_mark, work=_trim)
"""Applies other machines' forgetting here, and ours to stretches that arrive late."""


def _left(episode: Episode, gone: list[ForgottenActivity]) -> list[stretches.Document]:
    return stretches.documents(spared(stretches.events_of(stretches.documents_of(episode)), gone))


def _holds(episode: Episode, gone: list[ForgottenActivity]) -> bool:
    near = [each for each in gone if each.span[0] <= episode.end and episode.start < each.span[1]]
    if not near:
        return False
    if documents := stretches.documents_of(episode):
        return set(_left(episode, near)) != set(documents)
    # A file that cannot be taken apart goes whole.
    return any(each.app in ("", *map(_hash, episode.items("apps"))) for each in near)


def _touched(memory: Memory, revisions: list[Episode], gone: list[ForgottenActivity]) -> list[Episode]:
    gate = Gate.of_store(memory)
    ids = dict.fromkeys(one.id for one in revisions if gate.admits_episode(one.id) and _holds(one, gone))
    return [episode for episode_id in ids if (episode := memory.episodes.get(episode_id))]


def _replace(memory: Memory, touched: list[Episode], gone: list[ForgottenActivity]) -> None:
    """Erases the stretches, and saves the rest of each with no summary, under an id that all machines agree on."""
    for episode in touched:
        if left := _left(episode, gone):
            stretches.save(memory, fingerprint(episode.id, stretches.mark(left)), episode.host, left)
    erasing.erase(memory, [episode.id for episode in touched])
