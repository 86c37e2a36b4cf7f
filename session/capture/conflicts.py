"""Joins two snapshots of a session that was continued on two machines, neither of which saw the other's turns."""

from lib.formats import layout
from lib.memory import Memory
from lib.privacy.gate import Gate
from session import project
from session.capture import history, keys, snapshot, state, turns
from session.capture.source import Source
from session.events import Place, Transcript


def join(memory: Memory, staged: bytes, stored: bytes) -> bytes:
    """Returns the snapshot to publish: the staged one, plus the turns that another machine has stored meanwhile.

    Forgotten turns stay out, and so do turns that this machine once recorded and has since left out.
    """
    if not snapshot.is_gated(stored):
        return staged
    ours, theirs = snapshot.load(staged), snapshot.load(stored)
    our_ids = _event_ids(ours)
    unseen = {name for name in _event_ids(theirs) - our_ids if not memory.values.get(keys.TURN_OWNER.of(name))}
    if not unseen or theirs.session != ours.session:
        return staged
    known = state.load(memory, layout.session_id(ours.agent, ours.session))
    forgotten = Gate.of_store(memory)
    if known:
        forgotten = forgotten.in_project(project.name_of(memory, known.repository), known.repository.key)
    joined = history.joined(ours, [theirs])
    kept = [turn for turn in turns.read(joined, forgotten) if turn.id in our_ids or turn.id in unseen]
    if all(turn.id in our_ids for turn in kept):
        return staged
    if known:  # the report must cover the added turns too
        Source(known.transcript, known.session, worked=True).queue(memory)
    return snapshot.dump(joined, kept)


def _event_ids(transcript: Transcript) -> set[str]:
    return {event.id for event in transcript.events() if not isinstance(event, Place)}
