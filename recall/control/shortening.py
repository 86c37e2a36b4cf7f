"""Takes forgotten turns out of a session, and writes it again from the rest, with no model."""

import itertools
from contextlib import suppress
from typing import NamedTuple

from lib import episode_file, facts, front_matter, gate, layout, publishing, removal, saving, segments
from lib.episode import Episode
from lib.errors import BadInput, StoreAway
from lib.gate import Tombstone
from lib.memory import Memory
from lib.segments import Segment
from recall.control import sessions
from recall.control.ban import Ban, name_mark, overlaps
from recall.control.sessions import Session
from recall.control.traces import Owed
from session import recorder, report, snapshot, state, writer
from session.outline import Outline
from session.source import SUMMARIZE


class Finding(NamedTuple):
    chain: dict[str, Segment]
    """The segments that still hold. Overviews run on, so none does after the first that covers a forgotten turn."""
    stone: Tombstone
    """What other machines, and files that land late, need to be told beyond what they have been."""


def examine(ban: Ban, session: Session) -> Finding | None:
    """None if nothing of the session that is here holds a forgotten turn."""
    ban = ban.at(session.host)
    cuts = ban.cuts.get(session.id, [])
    standing = [one for one in session.revisions if not ban.forbids(one)]
    ranges = [closed for one in standing for closed in ban.ranges_unknown_to(one)]
    is_read = not session.snapshots and any(ban.meets(one.start, one.end) for one in session.segments.values())
    if not (cuts or ranges or is_read or any(map(ban.may_touch, session.snapshots.values()))):
        return None
    fenced = session.within(ban.gate)
    held = {turn for copy in session.copies for turn in sessions.refused(copy, fenced)}
    told = {turn for cut in cuts for turn in cut.word.turns}
    if session.original:  # it keeps its turns for good, so they count only where something of ours came from them
        covered = {turn for segment in session.segments.values() for turn in segment.turns}
        refused = set(sessions.refused(session.original, fenced))
        held |= refused & covered | (refused - told if ranges else set())
    unseen = [closed for closed in ranges if not _can_tell(session, closed)]
    is_missing = bool(cuts) and not standing and session.state is not None
    if not (held or unseen or is_missing or len(standing) < len(session.revisions)):
        return None

    query = "SELECT fingerprint, digest FROM facts JOIN files USING (path) WHERE type = ? AND subject = ?"
    rows = session.memory.db.execute(query, (facts.type_name(Segment), session.id)).fetchall()
    banned = {name for name, digest in rows if digest in ban.contents}

    def holds(item: tuple[str, Segment]) -> bool:
        turns, span = set(item[1].turns), [(item[1].start, item[1].end)]
        is_clear = item[0] not in banned and turns.isdisjoint(held) and turns.isdisjoint(fenced.turns)
        return is_clear and not any(overlaps(span, *closed) for closed in unseen)

    chain = dict(itertools.takewhile(holds, session.chain().items()))
    is_news = bool(unseen or held - told)
    spared = {*chain, *(name for one in standing for name in one.items("segments") if not is_news)}
    tainted = tuple(digest for name, digest in rows if name not in spared and digest not in ban.contents)
    if not is_news:
        return Finding(chain, Tombstone(contents=tainted))
    names = {name_mark(path) for path in (*session.snapshots, *(one.path for one in session.revisions))}
    return Finding(
        chain, Tombstone(turns=tuple(sorted(held)), shortened=(session.id,), contents=tainted, names=tuple(names))
    )


def _can_tell(session: Session, closed: tuple[float, float]) -> bool:
    """Whether the turns themselves show what happened in a range. If not, times must do."""
    if transcript := session.transcript:
        last = max((event.at for event in transcript.events()), default=0)
        return last + 1 >= min(closed[1], max(one.end for one in session.revisions))
    read = [(segment.start, segment.end) for segment in session.segments.values()]
    return bool(read) and not any(one.is_digest for one in session.revisions) and not overlaps(read, *closed)


def shorten(ban: Ban, session: Session, chain: dict[str, Segment]) -> None:
    """The rest is staged before anything goes, so an interruption loses none of it."""
    memory, outline = session.memory, Outline()
    packed = b""
    if transcript := session.transcript:
        packed = snapshot.dump(transcript, map(outline.add, session.kept(session.within(ban.at(session.host).gate))))
    elif chain:
        outline.spans = [(segment.start, segment.end) for segment in chain.values()]
        outline.turns = [turn for segment in chain.values() for turn in segment.turns]
    is_left = not outline.is_empty if transcript else bool(chain)
    written = []
    if is_left and packed and session.snapshots:
        written.append(layout.snapshot_path(_path(session)))
        saving.stage(memory, written[-1], packed)
    standing = [one for one in session.revisions if not ban.forbids(one) and one.status != "superseded"]
    if is_left and (session.state or session.revisions) and not any(one.end + 1 > outline.end for one in standing):
        written.append(_path(session))
        data = _episode(session, outline, chain)
        removal.unstage(memory, written[-1:])
        saving.stage(memory, written[-1], data)
    forbidden = [one.path for one in session.revisions if ban.forbids(one)]
    if not removal.remove(memory, [path for path in (*session.snapshots, *forbidden) if path not in written]):
        Owed(memory).store = True
    if session.state and is_left:
        session.state.segments, session.state.signature = None, outline.signature
        session.state.save(memory)
    elif not is_left:
        disown(memory, session.id)
    _publish(ban, written)


def _publish(ban: Ban, paths: list[str]) -> None:
    try:
        for path in paths:
            _make_room(ban, path)
            publishing.publish(ban.memory, path)
    except StoreAway:
        Owed(ban.memory).store = True


def _path(session: Session) -> str:
    if session.revisions:
        return layout.plain(session.revisions[-1].path)
    return session.state.path if session.state else layout.snapshot_owner(next(iter(session.snapshots)))


def _episode(session: Session, outline: Outline, chain: dict[str, Segment]) -> bytes:
    """A report if the segments that hold cover all that is left; else a digest, which passes them on to the next."""
    memory, old = session.memory, session.revisions[-1] if session.revisions else None
    is_summarized = {turn for segment in chain.values() for turn in segment.turns}.issuperset(outline.turns)
    if is_summarized:
        text = report.report(outline, list(chain.values()), memory.settings.language, memory.zone)
    else:
        text = report.digest(outline, memory.settings.language)
    known = session.state or state.of_episode(session.revisions[-1])
    meta = writer.describe(memory, known, outline, text.title, chain if is_summarized else {})
    meta |= {"segments": list(chain), "host": old.host or None if old else memory.host}
    meta["source_snapshot"] = layout.snapshot_path(known.path) if session.snapshots else None
    if old:
        meta |= {key: old.text(key) or None for key in ("project", "repository", "agent")}
        meta["status"] = "deprecated" if old.status == "deprecated" else "active"
    return front_matter.dump(meta | gate.stamp(memory, meta), text.body)


def _stored(memory: Memory, path: str) -> Episode | None:
    with suppress(BadInput):
        if layout.area(path) == "episode" and (data := memory.share().read(path)) is not None:
            return episode_file.parse(path, data, memory.zone)
    return None


def _make_room(ban: Ban, path: str) -> None:
    """Publishing would keep the store's version as a revision, or even in front of a digest."""
    if (stored := _stored(ban.memory, path)) and ban.forbids(stored):
        ban.memory.share().remove(path)


def rejoin(ban: Ban) -> None:
    """Settles what was shortened while the store was away. Another machine's session may have gone on since."""
    memory = ban.memory
    for episode_id, path in memory.db.execute("SELECT id, path FROM episodes WHERE staged").fetchall():
        if episode_id in ban.cuts and not state.load(memory, episode_id) and _stored(memory, path):
            removal.unstage(memory, [path, layout.snapshot_path(path)])
            removal.drop(memory, [path, layout.snapshot_path(path)])
        elif episode_id in ban.cuts:
            _make_room(ban, path)


def summarize_again(memory: Memory, episode_id: str) -> None:
    """Only the machine that recorded it pays, and only for a session that had a summary."""
    known, episode = state.load(memory, episode_id), memory.episodes.get(episode_id)
    is_owed = known and episode and episode.is_digest and (known.reports or segments.of(memory.db, episode))
    if is_owed and not memory.queue.get(SUMMARIZE, episode_id) and recorder.can_summarize(memory):
        memory.queue.put(SUMMARIZE, episode_id, rank=1)


def disown(memory: Memory, episode_id: str) -> None:
    """The cursor names the repository. If the session goes on, it starts afresh."""
    memory.notes.delete(f"session/{episode_id}")
    memory.queue.cancel(SUMMARIZE, episode_id)
