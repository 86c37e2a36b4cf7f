"""Takes a range of time or an app out of stretches, which keep the rest."""

import math
import time
from collections.abc import Iterable
from typing import ClassVar

import msgspec

from lib.catalog import changes
from lib.formats import edits
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.gate import ClockSkew, Gate, Tombstone
from lib.store import saving
from lib.text import fingerprint
from recording.activity import apps, stretches
from recording.activity.events import Event, Span, outside

_FOLLOWER = "activity-forgetting"


class ForgottenActivity(msgspec.Struct, frozen=True, kw_only=True):
    """An edit. Unlike a Tombstone's range, it leaves sessions alone."""

    TYPE: ClassVar[str] = "forgottenactivity"

    app: str = ""
    """A hash of its name; empty for every app."""
    since: float | None = None
    until: float

    @property
    def span(self) -> Span:
        """Widened to whole seconds, in which stretches are kept."""
        return (math.floor(self.since) if self.since else -math.inf), math.ceil(self.until)


def _hash(app: str) -> str:
    return fingerprint("app", apps.key(app))


def ranges(memory: Memory) -> dict[str, ForgottenActivity]:
    """All that this store has forgotten of activity, by the id of the edit that says so."""
    stones = {stone.id: stone.payload for stone in edits.every(memory.db, Tombstone)}
    found = {key: ForgottenActivity(since=one.since, until=one.until) for key, one in stones.items() if one.until}
    return found | {edit.id: edit.payload for edit in edits.every(memory.db, ForgottenActivity)}


def forgotten(memory: Memory, host: str) -> list[ForgottenActivity]:
    """The ranges that hold for what this host recorded."""
    lags = (edit.payload for edit in edits.every(memory.db, ClockSkew))
    exempt = {lag.tombstone for lag in lags if lag.host == host and not lag.at}
    return [gone for edit_id, gone in ranges(memory).items() if edit_id not in exempt]


def unrecordable(memory: Memory) -> list[ForgottenActivity]:
    """What this machine must not record, which includes what was forgotten in the stores that it has left."""
    left = edits.kept_on_machine(memory.places, ForgottenActivity)
    return forgotten(memory, memory.host) + [edit.payload for edit in left]


def spared(events: Iterable[Event], gone: list[ForgottenActivity]) -> list[Event]:
    by_app: dict[str, list[Event]] = {}
    for one in events:
        by_app.setdefault(one.app, []).append(one)
    spans = {app: [each.span for each in gone if each.app in ("", _hash(app))] for app in by_app}
    return [part for app, group in by_app.items() for part in outside(group, spans[app])]


def describe(app: str = "", since: float | None = None, until: float | None = None) -> ForgottenActivity:
    """An app, a range or both. It ends now at the latest, since what happens from now on is recorded."""
    return ForgottenActivity(
        app=app and _hash(app), since=since, until=min(math.inf if until is None else until, time.time())
    )


def affected(memory: Memory, gone: ForgottenActivity) -> list[Episode]:
    """The stretches that hold something of it."""
    near = memory.episodes.find(kinds=[stretches.KIND], since=gone.span[0], until=gone.span[1], retired=True)
    return _touched(memory, near, [gone])


def forget(memory: Memory, gone: ForgottenActivity) -> None:
    """Replaces each affected stretch by what is left of it. The old one gets a Tombstone, like any episode."""
    saving.save_edit(memory, gone)
    _trim(memory, affected(memory, gone), is_touched=True)


def trim(memory: Memory) -> bool:
    """The worker's chore: another machine's forgetting may be news here, and so may a stretch that it covers."""
    batch = changes.pending(memory.db, _FOLLOWER)
    if not batch:
        return False
    if ranges(memory):
        if any(change.area == "edit" and change.key in ("tombstone", "forgottenactivity") for change in batch):
            found = memory.episodes.find(kinds=[stretches.KIND], retired=True)
        else:
            changed = (memory.episodes.get(change.key) for change in batch if change.area == "episode")
            found = [episode for episode in changed if episode and episode.kind == stretches.KIND]
        _trim(memory, found)
    changes.advance(memory.db, _FOLLOWER, batch[-1].seq)
    return True


def _trim(memory: Memory, found: list[Episode], *, is_touched: bool = False) -> None:
    for host in sorted({episode.host for episode in found}):
        own, gone = [episode for episode in found if episode.host == host], forgotten(memory, host)
        _replace(memory, own if is_touched else _touched(memory, own, gone), gone)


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
    """The rest becomes a digest, since a summary may speak of what is gone. Every machine gives it the same id."""
    for episode in touched:
        if left := _left(episode, gone):
            stretches.save(memory, fingerprint(episode.id, stretches.mark(left)), episode.host, left)
    if touched:
        saving.save_edit(memory, Tombstone(episodes=tuple(episode.id for episode in touched)))
