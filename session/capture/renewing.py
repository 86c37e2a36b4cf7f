"""Writes a digest that 4.0.0 stored again from its snapshot.

Any machine may do it. The result depends only on the store, so two that do it at once write the same file.
"""

from contextlib import suppress

from lib.errors import BadInput
from lib.formats import front_matter, segments, versions
from lib.formats.episode import Episode
from lib.markdown import inline
from lib.memory import Memory
from lib.privacy.forgotten import project_names
from lib.privacy.gate import Gate
from lib.store import publishing, saving
from lib.text import clean
from session.capture import digest, keys, snapshot, turns, user_edits, writer
from session.capture.outline import Outline


def renew(memory: Memory, old: Episode) -> bool:
    """Publishes the digest again as a revision. Returns whether it did."""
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
        memory.values.set(keys.UNRENEWABLE.of(old.id), True)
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
