"""A session as this machine has it, turn by turn: which turns must go, and what is left without them."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lib.catalog import snapshots
from lib.errors import BadInput
from lib.formats import facts, layout
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy.forgotten import Forgotten, project_names
from lib.privacy.gate import Gate
from session import project, readers, repository
from session.capture import snapshot, state, turns
from session.capture.gate import admitted
from session.capture.source import SUMMARIZE
from session.events import Place, Transcript, Turn

_OPEN = Gate.of([])


def identify(data: bytes) -> str:
    """Returns the id of a snapshot's episode; empty if it cannot be told."""
    with suppress(BadInput):
        transcript = snapshot.load(data)
        return transcript.session and layout.session_id(transcript.agent, transcript.session)
    return ""


def refused(transcript: Transcript, gate: Gate) -> list[str]:
    """Returns the ids of the turns that the gate keeps out."""
    every = turns.read(transcript, _OPEN)
    return [turn.id for turn in every if not gate.admits_turn(turn.id, (event.at for event in turn.events))]


class StoredSession:
    def __init__(self, memory: Memory, episode_id: str, orphans: Sequence[str] = ()) -> None:
        """`orphans` are the paths of snapshots that no episode claims, as happens until its first report."""
        self.memory, self.id = memory, episode_id
        self.revisions = memory.episodes.revisions(episode_id)
        self.state = state.load(memory, episode_id)
        """None, except on the machine that recorded it."""
        owners = {layout.plain(one.path) for one in (*self.revisions, self.state) if one}
        owners.update(map(layout.snapshot_owner, orphans))
        self.snapshots = {
            path: data for owner in sorted(owners) for path, data in snapshots.of(memory.db, owner).items()
        }

    @property
    def path(self) -> str:
        """Where its episode is, or will be."""
        if self.revisions:
            return layout.plain(self.revisions[-1].path)
        return self.state.path if self.state else layout.snapshot_owner(next(iter(self.snapshots)))

    @property
    def host(self) -> str:
        """The machine that recorded it, whose clock gave its turns their times."""
        if self.revisions:
            return self.revisions[-1].host
        named = (part for path in self.snapshots for part in path.split("_")[1:2])
        return self.memory.host if self.state else next(named, "")

    @cached_property
    def copies(self) -> list[Transcript]:
        """Its snapshots, as far as they can be read."""
        found = []
        for data in self.snapshots.values():
            with suppress(BadInput):
                found.append(snapshot.load(data))
        return found

    @cached_property
    def original(self) -> Transcript | None:
        """The client's transcript, where there is no snapshot to go by."""
        known = self.state or (state.of_episode(self.revisions[-1]) if self.revisions else None)
        if known and Path(known.transcript).is_file() and not (self.copies and self.memory.config.snapshots):
            with suppress(BadInput, OSError):
                found = readers.open_transcript(Path(known.transcript), known.session)
                return found if found.session == known.session else None
        return None

    @property
    def transcript(self) -> Transcript | None:
        return self.original or next(iter(self.copies), None)

    def gate(self, forgotten: Forgotten) -> Gate:
        """Returns the gate for this session's project, by the clock of the machine that recorded it."""
        gate = forgotten.on_host(self.host).gate
        if not gate.by_project or self.revisions:
            return gate.in_project(*(name for one in self.revisions for name in project_names(one)))
        places = (event for copy in self.copies for event in copy.events() if isinstance(event, Place))
        found = (repository.find(place.cwd, place.remote) for place in places)
        repo = self.state.repository if self.state else next(found, None)
        return gate.in_project(repo.key, project.name_of(self.memory, repo)) if repo else gate

    def kept(self, gate: Gate = _OPEN) -> Iterator[Turn]:
        """Yields the turns that the gate admits. A transcript must also pass the pauses and exclusions."""
        if self.original:
            repo = (self.state or state.of_episode(self.revisions[-1])).repository
            own = admitted(self.memory, self.original, self.id, repo)
            return (turn for turn in own if gate.admits_turn(turn.id, (event.at for event in turn.events)))
        return turns.read(self.copies[0], gate) if self.copies else iter(())

    def turn_ids(self) -> list[str]:
        """Returns the ids of its own turns. A fork's transcript also holds its parent's."""
        covered = [turn for segment in self.segments.values() for turn in segment.turns]
        return list(dict.fromkeys([*(turn.id for turn in self.kept()), *covered]))

    @cached_property
    def segments(self) -> dict[str, Segment]:
        return {name: fact.answer for name, fact in facts.about(self.memory.db, Segment, self.id).items()}

    def chain(self) -> dict[str, Segment]:
        """Returns the segments of its newest revision, as far as they are all there."""
        names = self.revisions[-1].items("segments") if self.revisions else []
        return {name: self.segments[name] for name in itertools.takewhile(self.segments.__contains__, names)}

    def drop_state(self) -> None:
        """Deletes the recorder's state, which names the repository. If the session goes on, it starts afresh."""
        state.delete(self.memory, self.id)
        self.memory.queue.cancel(SUMMARIZE, self.id)
