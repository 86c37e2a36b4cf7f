"""Takes a range of time or an app out of stretches, which keep the rest."""

import math
import time
from collections.abc import Iterable

import msgspec

from lib import edits, saving
from lib.catalog import changes
from lib.episode import Episode
from lib.gate import Gate, Tombstone
from lib.memory import Memory
from lib.text import fingerprint
from recording.activity import apps, episodes, stretches
from recording.activity.sightings import Sighting, Span, outside

_FOLLOWER = "activity-forgetting"


class ForgottenActivity(msgspec.Struct, frozen=True, kw_only=True):
    """An edit. Unlike a Tombstone's range, it leaves sessions alone."""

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


def forgotten(memory: Memory) -> list[ForgottenActivity]:
    stones = (edit.word for edit in edits.every(memory.db, Tombstone))
    ranges = [ForgottenActivity(since=stone.since, until=stone.until) for stone in stones if stone.until is not None]
    return ranges + [edit.word for edit in edits.every(memory.db, ForgottenActivity)]


def spared(sightings: Iterable[Sighting], gone: list[ForgottenActivity]) -> list[Sighting]:
    by_app: dict[str, list[Sighting]] = {}
    for one in sightings:
        by_app.setdefault(one.app, []).append(one)
    spans = {app: [each.span for each in gone if each.app in ("", _hash(app))] for app in by_app}
    return [part for app, group in by_app.items() for part in outside(group, spans[app])]


def forget(
    memory: Memory, *, app: str = "", since: float | None = None, until: float | None = None, apply: bool = False
) -> list[Episode]:
    """The stretches that hold something of an app, a range or both. `apply` replaces each by what is left of it.

    They get a Tombstone, and so are erased like any episode. Without `until`, what happens from now on is recorded.
    """
    now = time.time()
    gone = ForgottenActivity(app=app and _hash(app), since=since, until=now if until is None else min(until, now))
    touched = _touched(memory, memory.episodes.find(kinds=[episodes.KIND], retired=True), [gone])
    if apply:
        saving.save_edit(memory, gone)
        _replace(memory, touched, forgotten(memory))
    return touched


def trim(memory: Memory) -> bool:
    """The worker's chore: another machine's forgetting may be news here, and so may a stretch that it covers."""
    batch = changes.pending(memory.db, _FOLLOWER)
    if not batch:
        return False
    if gone := forgotten(memory):
        if any(change.area == "edit" and change.key in ("tombstone", "forgottenactivity") for change in batch):
            found = memory.episodes.find(kinds=[episodes.KIND], retired=True)
        else:
            changed = (memory.episodes.get(change.key) for change in batch if change.area == "episode")
            found = [episode for episode in changed if episode and episode.kind == episodes.KIND]
        _replace(memory, _touched(memory, found, gone), gone)
    changes.advance(memory.db, _FOLLOWER, batch[-1].seq)
    return True


def _left(episode: Episode, gone: list[ForgottenActivity]) -> list[stretches.Document]:
    return stretches.documents(spared(stretches.sightings_of(episodes.documents_of(episode)), gone))


def _holds(episode: Episode, gone: list[ForgottenActivity]) -> bool:
    near = [each for each in gone if each.span[0] <= episode.end and episode.start < each.span[1]]
    if not near:
        return False
    if documents := episodes.documents_of(episode):
        return set(_left(episode, near)) != set(documents)
    # A file that cannot be taken apart goes whole.
    return any(each.app in ("", *map(_hash, episode.items("apps"))) for each in near)


def _touched(memory: Memory, revisions: list[Episode], gone: list[ForgottenActivity]) -> list[Episode]:
    gate = Gate.load(memory)
    ids = dict.fromkeys(one.id for one in revisions if gate.admits_episode(one.id) and _holds(one, gone))
    return [episode for episode_id in ids if (episode := memory.episodes.get(episode_id))]


def _replace(memory: Memory, touched: list[Episode], gone: list[ForgottenActivity]) -> None:
    """The rest becomes a digest, since a summary may speak of what is gone. Every machine gives it the same id."""
    for episode in touched:
        if left := _left(episode, gone):
            episodes.save(memory, fingerprint(episode.id, episodes.mark(left)), episode.host, left)
    if touched:
        saving.save_edit(memory, Tombstone(episodes=tuple(episode.id for episode in touched)))
