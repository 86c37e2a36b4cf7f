"""Compares two versions of one file of the store by their content."""

import re
from contextlib import suppress
from datetime import tzinfo

from lib.dates import clock
from lib.errors import BadInput
from lib.formats import episode_file, layout
from lib.formats.episode import Episode

_REVISION_KEYS = ("status", "supersedes", "superseded_at", "superseded_by")
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"\\]+)"')


def parsed(path: str, data: bytes, zone: tzinfo, modified: float = 0) -> Episode | None:
    try:
        return episode_file.parse(path, data, zone, modified)
    except BadInput:
        return None


def is_same(a: Episode | None, b: Episode | None) -> bool:
    """Whether they differ at most in the keys that revising sets."""
    unmarked = [{key: value for key, value in e.meta.items() if key not in _REVISION_KEYS} for e in (a, b) if e]
    return bool(a and b and a.body == b.body and unmarked[0] == unmarked[1])


def updated(episode: Episode | None, zone: tzinfo) -> float:
    """Its `updated_at`, or 0."""
    try:
        return clock.parse_moment(episode.text("updated_at"), zone) if episode else 0
    except BadInput:
        return 0


def is_older(path: str, one: bytes, other: bytes, zone: tzinfo, *, if_tied: bool = False) -> bool:
    """Whether `one` is the earlier of two different versions. An emptied file is earlier than any.

    `if_tied` is the answer where their content does not tell, as after an edit by hand.
    """
    if not one.strip(b"\0"):
        return True
    area = layout.area(path)
    if area == "episode":
        ranks = [_rank(episode, zone) for data in (one, other) if (episode := parsed(path, data, zone))]
        return len(ranks) == 2 and (if_tied if ranks[0] == ranks[1] else ranks[0] < ranks[1])
    return area == "snapshot" and _last_event(one) < _last_event(other)


def _rank(episode: Episode, zone: tzinfo) -> tuple[bool, float, int]:
    return not episode.is_digest, updated(episode, zone), layout.revision(episode.text("supersedes"))


def _last_event(snapshot: bytes) -> bytes:
    import pyzstd

    with suppress(pyzstd.ZstdError):  # version 3's may be plain
        snapshot = pyzstd.decompress(snapshot)
    return max(_TIMESTAMP.findall(snapshot), default=b"")
