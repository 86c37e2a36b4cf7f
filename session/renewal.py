"""Finds the digests that 4.0.0 stored, and has each written again."""

import time

from lib.formats.digest import FORMAT_KEY
from lib.memory import Memory
from session.capture import keys

_SLICE_SECONDS = 1


def renew(memory: Memory) -> bool:
    """Renews some digests, newest first. Returns whether it renewed any."""
    names = "id", "host", "meta.summary", f"meta.{FORMAT_KEY}", "meta.source_snapshot"
    rows = memory.episodes.fields(*names, kinds=["session"], staged=False, order="-end")
    old = [key for key, host, summary, format, kept in rows if host and kept and summary == "digest" and not format]
    stop_at, has_renewed = time.monotonic() + _SLICE_SECONDS, False
    for episode_id in old:
        if not memory.values.get(keys.UNRENEWABLE.of(episode_id)) and (episode := memory.episodes.get(episode_id)):
            from session.capture import renewing  # few runs find any

            has_renewed |= renewing.renew(memory, episode)
        if has_renewed and time.monotonic() > stop_at:
            break
    return has_renewed
