"""Finds the digests that 4.0.0 stored, and has each written again."""

import time
from collections.abc import Collection

from lib.catalog import changes
from lib.catalog.derived import Derived
from lib.catalog.dirty import DirtyKeys
from lib.formats.digest import FORMAT_KEY
from lib.memory import Memory
from session.capture import keys

_SLICE_SECONDS = 1
_TO_RENEW = DirtyKeys("renewal")


def _old_among(memory: Memory, ids: Collection[str]) -> list[str]:
    """Returns those of the episodes that are old digests with a snapshot, newest first."""
    names = "id", "host", "meta.summary", f"meta.{FORMAT_KEY}", "meta.source_snapshot"
    rows = memory.episodes.fields(*names, ids=ids, kinds=["session"], staged=False, order="-end")
    return [key for key, host, summary, format, kept in rows if host and kept and summary == "digest" and not format]


def _mark(memory: Memory, batch: list[changes.Change]) -> None:
    _TO_RENEW.mark(memory.db, _old_among(memory, changes.episode_ids(batch)))


OLD_DIGESTS = Derived(name="renewal", version=1, apply=_mark)


def renew(memory: Memory) -> bool:
    """Renews some digests, newest first. Returns whether it renewed any."""
    marked = {dirty.key: dirty for dirty in _TO_RENEW.oldest(memory.db)}
    old = _old_among(memory, marked)
    for episode_id in marked.keys() - set(old):
        _TO_RENEW.finish(memory.db, marked[episode_id])
    stop_at, has_renewed = time.monotonic() + _SLICE_SECONDS, False
    for episode_id in old:
        if not memory.values.get(keys.UNRENEWABLE.of(episode_id)) and (episode := memory.episodes.get(episode_id)):
            from session.capture import renewing  # few runs find any

            has_renewed |= renewing.renew(memory, episode)
        if has_renewed and time.monotonic() > stop_at:
            break
    return has_renewed
