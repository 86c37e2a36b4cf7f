"""Writes the digests that 4.0.0 stored again from their snapshots, as revisions.

Any machine may do it. The result depends only on the store, so two that do it at once write the same file.
"""

import time
from contextlib import suppress

from lib.errors import BadInput
from lib.formats import front_matter, segments, versions
from lib.formats.digest import FORMAT_KEY
from lib.formats.episode import Episode
from lib.local_values import Key
from lib.markdown import inline
from lib.memory import Memory
from lib.privacy.forgotten import project_names
from lib.privacy.gate import Gate
from lib.store import publishing, saving
from lib.text import clean
from session.capture import digest, snapshot, turns, user_edits, writer
from session.capture.outline import Outline

_UNRENEWABLE = Key("unrenewable/", bool, False)
"""By episode id: its snapshot is damaged, or does not cover it."""
_SLICE_SECONDS = 1


def renew(memory: Memory) -> bool:
    """Renews some digests, newest first. Returns whether it renewed any."""
    names = "id", "host", "meta.summary", f"meta.{FORMAT_KEY}", "meta.source_snapshot"
    rows = memory.episodes.fields(*names, kinds=["session"], staged=False, order="-end")
    old = [key for key, host, summary, format, kept in rows if host and kept and summary == "digest" and not format]
    stop_at, has_renewed = time.monotonic() + _SLICE_SECONDS, False
    for episode_id in old:
        if not memory.values.get(_UNRENEWABLE.of(episode_id)) and (episode := memory.episodes.get(episode_id)):
            has_renewed |= _renew(memory, episode)
        if has_renewed and time.monotonic() > stop_at:
            break
    return has_renewed


def _renew(memory: Memory, old: Episode) -> bool:
    if not (packed := memory.episodes.snapshot(old)):
        return False
    stored = memory.share().read(old.path)
    if not stored or not versions.is_same(now := versions.parsed(old.path, stored, memory.zone), old):
        return False  # it has changed since the last scan
    if not now or now.status != old.status:
        return False
    outline = Outline()
    with suppress(BadInput):
        for turn in turns.read(snapshot.load(packed), Gate.of_store(memory).in_project(*project_names(old))):
            outline.add(turn)
    if outline.is_empty or int(outline.end) != int(old.end):
        memory.values.set(_UNRENEWABLE.of(old.id), True)
        return False
    saving.stage(memory, old.path, _renewed(memory, old, stored, outline))
    publishing.publish(memory, old.path)  # at once, so that it cannot replace what another machine writes later
    return True


def _renewed(memory: Memory, old: Episode, stored: bytes, outline: Outline) -> bytes:
    """Returns the new file. Its project, host, times, tags and the user's own keys keep their bytes."""
    text = digest.digest(outline, memory.settings.language, memory.zone)
    new = {"status": old.status, "tags": []}
    meta, body = user_edits.carried_over(old, segments.of(memory.db, old), new, text.body)
    title = text.title
    if _has_own_title(old):
        title, body = old.title, body.replace(f"# {inline(text.title)}", f"# {inline(old.title)}", 1)
    changes = {"title": title, **writer.findings(outline, is_digest=True), user_edits.HASHES: meta[user_edits.HASHES]}
    head = front_matter.amend(stored, **changes).partition(b"\n---\n")[0]
    return head + f"\n---\n\n{clean(body)}".encode()


def _has_own_title(old: Episode) -> bool:
    """Whether the user changed the title. 4.0.0's was the start of a request that the digest also lists."""
    start = old.title.rstrip("…`").replace("\\", "")
    return f": {start}" not in old.body.replace("\\", "")
