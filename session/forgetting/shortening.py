"""Takes forgotten turns out of a session, and writes it again from the rest, with no model."""

import itertools
from contextlib import suppress
from typing import NamedTuple

from lib.catalog import fact_files
from lib.errors import BadInput, StoreAway
from lib.formats import episode_file, front_matter, layout, segments
from lib.formats.episode import Episode
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy import gate
from lib.privacy.forgotten import Forgotten, name_hash, overlaps
from lib.privacy.gate import Range, Tombstone
from lib.store import publishing, removal, saving
from session.capture import digest, recorder, report, snapshot, state, user_edits, writer
from session.capture.outline import Outline
from session.capture.source import SUMMARIZE
from session.forgetting import scanning, stored
from session.forgetting.stored import StoredSession


class Cut(NamedTuple):
    segments: dict[str, Segment]
    """Those that stay. Each builds on the one before, so none does after the first that covers a forgotten turn."""
    tombstone: Tombstone
    """What other machines, and files that land late, need to be told beyond what they have been."""


def examine(forgotten: Forgotten, session: StoredSession) -> Cut | None:
    """Plans what a session loses. None if nothing that this machine has of it holds a forgotten turn."""
    forgotten = forgotten.on_host(session.host)
    earlier_cuts = forgotten.shortened.get(session.id, [])
    allowed = [one for one in session.revisions if not forgotten.forbids(one)]
    ranges = [each for one in allowed for each in forgotten.ranges_in(one)]
    if not (earlier_cuts or ranges or _may_hold_more(forgotten, session)):
        return None
    named = {turn for cut in earlier_cuts for turn in cut.turns}
    lost = _turns_to_lose(forgotten, session, named if ranges else None)
    unread = [each for each in ranges if not _has_turns_for(session, each)]
    is_unwritten = bool(earlier_cuts) and not allowed and session.state is not None
    if not (lost or unread or is_unwritten or len(allowed) < len(session.revisions)):
        return None

    found = fact_files.find(session.memory.db, types=[Segment.TYPE], subjects=[session.id])
    files = [(file.fingerprint, file.digest) for file in found]
    banned = {name for name, digest in files if digest in forgotten.contents}

    def stays(item: tuple[str, Segment]) -> bool:
        name, segment = item
        if name in banned or not lost.isdisjoint(segment.turns) or not forgotten.gate.turns.isdisjoint(segment.turns):
            return False
        return not any(overlaps([(segment.start, segment.end)], *each) for each in unread)

    staying = dict(itertools.takewhile(stays, session.chain().items()))
    is_new_cut = bool(unread or lost - named)
    spared = {*staying, *(name for one in allowed for name in one.items("segments") if not is_new_cut)}
    going = tuple(digest for name, digest in files if name not in spared and digest not in forgotten.contents)
    if not is_new_cut:
        return Cut(staying, Tombstone(contents=going))
    names = tuple({name_hash(path) for path in (*session.snapshots, *(one.path for one in session.revisions))})
    return Cut(staying, Tombstone(turns=tuple(sorted(lost)), shortened=(session.id,), contents=going, names=names))


def _may_hold_more(forgotten: Forgotten, session: StoredSession) -> bool:
    """Whether a snapshot or a segment may hold forgotten turns that the episode's own times do not show."""
    if session.snapshots:
        return any(scanning.may_hold(forgotten, data) for data in session.snapshots.values())
    return any(forgotten.overlaps(one.start, one.end) for one in session.segments.values())


def _turns_to_lose(forgotten: Forgotten, session: StoredSession, named: set[str] | None) -> set[str]:
    """Returns the forgotten turns that a file of ours still holds.

    The client's transcript keeps its turns for good. They count only if a segment covers them or, for an episode that
    overlaps a forgotten range, if they are not among those already `named` in a tombstone.
    """
    own_gate = session.gate(forgotten)
    lost = {turn for copy in session.copies for turn in stored.refused(copy, own_gate)}
    if session.original:
        refused = set(stored.refused(session.original, own_gate))
        lost |= refused.intersection(turn for segment in session.segments.values() for turn in segment.turns)
        lost |= set() if named is None else refused - named
    return lost


def _has_turns_for(session: StoredSession, during: Range) -> bool:
    """Whether its turns show what happened in a range. If not, whole segments must go by their times."""
    if transcript := session.transcript:
        last = max((event.at for event in transcript.events()), default=0)
        return last + 1 >= min(during[1], max(one.end for one in session.revisions))
    read = [(segment.start, segment.end) for segment in session.segments.values()]
    return bool(read) and not any(one.is_digest for one in session.revisions) and not overlaps(read, *during)


def shorten(forgotten: Forgotten, session: StoredSession, staying: dict[str, Segment]) -> bool:
    """Writes the session again without its forgotten turns. False if the store's part has to wait.

    The rest is staged before anything goes, so a crash loses none of it.
    """
    memory, outline, packed = session.memory, Outline(), b""
    if transcript := session.transcript:
        packed = snapshot.dump(transcript, map(outline.add, session.kept(session.gate(forgotten))))
    elif staying:
        outline.spans = [(segment.start, segment.end) for segment in staying.values()]
        outline.turns = [turn for segment in staying.values() for turn in segment.turns]
    has_rest = not outline.is_empty if transcript else bool(staying)
    written = []
    if has_rest and packed and session.snapshots:
        written.append(layout.snapshot_path(session.path))
        saving.stage(memory, written[-1], packed)
    allowed = [one for one in session.revisions if not forgotten.forbids(one) and one.status != "superseded"]
    if has_rest and (session.state or session.revisions) and not any(one.end + 1 > outline.end for one in allowed):
        written.append(session.path)
        data = _episode(session, outline, staying)
        removal.unstage(memory, [session.path])
        saving.stage(memory, session.path, data)
    forbidden = [one.path for one in session.revisions if forgotten.forbids(one)]
    is_removed = removal.remove(memory, [path for path in (*session.snapshots, *forbidden) if path not in written])
    if not has_rest:
        session.drop_state()
    elif session.state:
        session.state.segments, session.state.signature = None, outline.signature
        session.state.save(memory)
    try:
        for path in written:
            _remove_if_forbidden(forgotten, path)
            publishing.publish(memory, path)
    except StoreAway:
        return False
    return is_removed


def _episode(session: StoredSession, outline: Outline, staying: dict[str, Segment]) -> bytes:
    """Returns a report if the staying segments cover all that is left; else a digest, which lists them for later."""
    memory, old = session.memory, session.revisions[-1] if session.revisions else None
    is_summarized = {turn for segment in staying.values() for turn in segment.turns}.issuperset(outline.turns)
    if is_summarized:
        text = report.report(outline, list(staying.values()), memory.settings.language, memory.zone)
    else:
        text = digest.digest(outline, memory.settings.language, memory.zone)
    known = session.state or state.of_episode(session.revisions[-1])
    meta = writer.describe(memory, known, outline, text.title, staying if is_summarized else {})
    meta |= {"segments": list(staying), "host": old.host or None if old else memory.host}
    meta["source_snapshot"] = layout.snapshot_path(known.path) if session.snapshots else None
    if old:
        meta |= {key: old.text(key) or None for key in ("project", "repository", "agent")}
        meta, body = user_edits.carried_over(old, segments.of(memory.db, old), meta, text.body, forgetting=True)
    else:
        meta, body = user_edits.with_hashes(meta, text.body), text.body
    return front_matter.dump(meta | gate.stamp(memory, meta), body)


def _in_store(memory: Memory, path: str) -> Episode | None:
    with suppress(BadInput):
        if layout.area(path) == "episode" and (data := memory.share().read(path)) is not None:
            return episode_file.parse(path, data, memory.zone)
    return None


def _remove_if_forbidden(forgotten: Forgotten, path: str) -> None:
    """Removes the store's version if it is forbidden. Publishing would otherwise keep it as a revision."""
    if (episode := _in_store(forgotten.memory, path)) and forgotten.forbids(episode):
        forgotten.memory.share().remove(path)


def settle_staged(forgotten: Forgotten) -> bool:
    """Readies what was shortened while the store was away. True if there was any.

    Another machine's session may have gone on since, so our version is dropped, and made again from the store's.
    """
    memory = forgotten.memory
    staged = memory.episodes.fields("id", "path", staged=True, retired=True)
    shortened = [(key, path) for key, path in staged if key in forgotten.shortened]
    for key, path in shortened:
        if not state.load(memory, key) and _in_store(memory, path):
            removal.unstage(memory, [path, layout.snapshot_path(path)])
            removal.drop(memory, [path, layout.snapshot_path(path)])
        else:
            _remove_if_forbidden(forgotten, path)
    return bool(shortened)


def summarize_again(memory: Memory, episode_id: str) -> None:
    """Queues a new summary, if the session had one and this machine recorded it."""
    known, episode = state.load(memory, episode_id), memory.episodes.get(episode_id)
    had_summary = known and episode and episode.is_digest and (known.reports or segments.of(memory.db, episode))
    if had_summary and not memory.queue.get(SUMMARIZE, episode_id) and recorder.can_summarize(memory):
        memory.queue.put(SUMMARIZE, episode_id, rank=1)


def forbids_snapshot(forgotten: Forgotten, path: str, data: bytes) -> bool:
    """Whether a snapshot is of a forgotten session, or holds a forgotten turn."""
    session = StoredSession(forgotten.memory, stored.identify(data), [path])
    own_gate = session.gate(forgotten)
    return session.id in own_gate.episodes or bool(stored.refused(snapshot.load(data), own_gate))
