"""Joins a transcript with the session's snapshots, so that a shorter copy of it loses no turn."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice

from lib.catalog import snapshots as stored_snapshots
from lib.catalog import vanished
from lib.formats import layout
from lib.memory import Memory
from session.capture import snapshot, state
from session.events import DRAFT, Event, Place, Prompt, Transcript
from session.readers import rewinds

Placed = tuple[Event, Place | None]


def snapshots(memory: Memory, episode_id: str) -> list[Transcript]:
    """Returns the session's snapshots. Machines that recorded it unaware of each other have one each.

    Those that vanished from the store count too, since a restored backup may have left a shorter one.
    """
    known = state.load(memory, episode_id)
    owners = {layout.plain(one.path) for one in (*memory.episodes.revisions(episode_id), known) if one}
    stored = [data for owner in sorted(owners) for data in islice(stored_snapshots.of(memory.db, owner).values(), 1)]
    kept = [data for owner in sorted(owners) for data in vanished.versions_of(memory.db, layout.snapshot_path(owner))]
    return [snapshot.load(data) for data in (*stored, *kept)]


def joined(transcript: Transcript, copies: Iterable[Transcript]) -> Transcript:
    """Returns the transcript with the events that only the copies have. The result has not passed the gate."""
    for copy in copies:
        if copy.agent == transcript.agent:  # version 3 rewrote other agents' sessions as Claude Code's, with other ids
            transcript = _with_copy(transcript, copy)
    return transcript


def _with_copy(transcript: Transcript, copy: Transcript) -> Transcript:
    present = {event.id for event, _ in _placed(transcript)}
    drafts = {name.partition(DRAFT)[0] for name in present if DRAFT in name}
    finished, taken_back = set(), set[str]()
    whole_turns: list[list[Placed]] = []
    before: dict[str, list[Placed]] = {}
    after: dict[str, list[Placed]] = defaultdict(list)
    for turn in _turns(copy):
        name, is_draft, _ = turn[0][0].id.partition(DRAFT)
        if is_draft and (name in present or name in drafts):
            continue
        if name in drafts:
            finished.add(name)
        missing: list[Placed] = []
        anchor = ""
        taken_back.update(event.id for event, _ in turn if event.taken_back)
        for event, place in turn:
            if event.id not in present:
                (after[anchor] if anchor else missing).append((event, place))
            else:
                if missing and not anchor:
                    before[event.id] = missing
                anchor = event.id
        if not anchor:
            whole_turns.append(missing)
    if not (whole_turns or before or after):
        return transcript
    added = {event.id for part in (*whole_turns, *before.values(), *after.values()) for event, _ in part}
    abandoned = {name for name in added if name.partition(":")[0] in transcript.abandoned}
    # A transcript that knows all of the copy's messages is no older, so it says which branch is current.
    taken_back = abandoned if abandoned == added else taken_back | abandoned
    taken_back |= _deleted_by_rewinds(transcript, whole_turns)

    def events() -> Iterator[Event]:
        own = (one for one in _placed(transcript) if one[0].id.partition(DRAFT)[0] not in finished)
        merged = _with_places(_merge(own, whole_turns, before, after))
        return rewinds.marked(merged, taken_back.__contains__)  # the transcript may end before the rewind

    return transcript._replace(events=events)


def _deleted_by_rewinds(transcript: Transcript, missing: list[list[Placed]]) -> set[str]:
    """Returns the ids of their events. Turns after the transcript's end do not count, since it may be an old copy."""
    end = max((event.at for event in transcript.events()), default=0) if transcript.deletes_rewound_turns else 0
    return {event.id for turn in missing if turn[0][0].at < end for event, _ in turn}


def _merge(
    own: Iterable[Placed],
    whole_turns: list[list[Placed]],
    before: dict[str, list[Placed]],
    after: dict[str, list[Placed]],
) -> Iterator[Placed]:
    """Inserts missing turns by their time, and a turn's missing events next to their neighbours in that turn."""
    waiting = deque(whole_turns)
    for number, (event, place) in enumerate(own):
        while waiting and (number == 0 or _opens_turn(event)) and waiting[0][0][0].at < event.at:
            yield from waiting.popleft()
        yield from before.get(event.id, ())
        yield event, place
        yield from after.get(event.id, ())
    for turn in waiting:
        yield from turn


def _opens_turn(event: Event) -> bool:
    return isinstance(event, Prompt) and not event.mid_turn


def _turns(transcript: Transcript) -> Iterator[list[Placed]]:
    turn: list[Placed] = []
    for event, place in _placed(transcript):
        if turn and _opens_turn(event):
            yield turn
            turn = []
        turn.append((event, place))
    if turn:
        yield turn


def _placed(transcript: Transcript) -> Iterator[Placed]:
    place = None
    for event in transcript.events():
        if isinstance(event, Place):
            place = event
        else:
            yield event, place


def _with_places(events: Iterable[Placed]) -> Iterator[Event]:
    shown = None
    for event, place in events:
        if place and shown != (where := (place.cwd, place.branch, place.remote)):
            shown = where
            yield place
        yield event
