"""The slow half of recording a session: reading, gating, redacting and compressing. Another process can do it."""

from typing import Literal, NamedTuple

import msgspec

from lib.catalog import mirror
from lib.errors import BadInput, BadSettings
from lib.formats import layout
from lib.formats.episode import Episode
from lib.memory import Memory
from lib.privacy.gate import Gate
from session import project, readers
from session.capture import gate, history, keys, paused_turns, snapshot, split_sessions, state, writer
from session.capture.outline import Outline
from session.capture.source import Source
from session.events import Place, ToolCall, Transcript, Turn
from session.readers import lines
from session.repository import Repository, lineage

Outcome = Literal["recorded", "unchanged", "empty", "excluded", "unreadable"]
SIZEABLE_BYTES = 512 * 1024
"""A client stores its prompts and tools too, so a session with nothing in it can come near this."""


class Content(NamedTuple):
    """A session's turns after the gate."""

    id: str
    agent: str
    session: str
    repository: Repository
    parts: list[str]
    is_automated: bool
    taken_back: set[str]
    outline: Outline
    snapshot: bytes
    gated_as: str
    """The project whose forgotten times were left out, if any project has such times."""


class Prepared(NamedTuple):
    outcome: Outcome
    """It is final only if there is no `content` to save."""
    unknown: int = 0
    """How many records were skipped as unknown or damaged."""
    content: Content | None = None


def prepare(memory: Memory, source: Source, found: readers.Found) -> Prepared:
    """Reads a session. Raises StoreAway if another machine has recorded it, and the store cannot be read."""
    try:
        return _prepare(memory, source, readers.read(found))
    except BadSettings:
        raise
    except BadInput:
        return Prepared("unreadable")


def still_holds(memory: Memory, content: Content) -> bool:
    """Whether the sessions that were saved since this one was prepared leave it as it is. A fork's parent does not."""
    owners = {memory.values.get(keys.TURN_OWNER.of(turn_id)) for turn_id in content.outline.turns}
    is_own = owners <= {"", content.id, *content.parts}
    return is_own and content.gated_as == _name_for_forgetting(memory, content.repository)


def _name_for_forgetting(memory: Memory, repo: Repository) -> str:
    return project.name_of(memory, repo) if Gate.load(memory).by_project else ""


def _copies(memory: Memory, episode_id: str, transcript: Transcript) -> list[Transcript]:
    """Returns the session's snapshots.

    If another machine wrote the last one, it may have added turns, so the store is read. That can raise StoreAway.
    """
    owners = (episode_id, *split_sessions.part_ids(transcript))
    copies = [copy for owner in owners for copy in history.snapshots(memory, owner)]
    if (episode := memory.episodes.get(episode_id)) and episode.host not in ("", memory.host):
        path = layout.plain(episode.path)
        latest = memory.share().read(layout.snapshot_path(path), mirror.MAX_SNAPSHOT_BYTES)
        if latest and latest != writer.stored_snapshot(memory, path):
            copies.append(snapshot.load(latest))
    return copies


def _repository(memory: Memory, source: Source, place: Place | None, episode_id: str) -> Repository:
    known, episode = state.load(memory, episode_id), memory.episodes.get(episode_id)
    cwd = place.cwd if place else source.cwd
    has_stayed = cwd in lineage(source.cwd) or source.cwd in lineage(cwd)  # or the hook saw another repository
    earlier = known.repository if known else None, source.repository if has_stayed else None
    repo = gate.repository_of(memory, place, *earlier, cwd=cwd)
    if episode and not (repo.is_git or repo.remote) and episode.text("repository") not in ("", repo.key):
        return msgspec.structs.replace(repo, remote=episode.text("repository"))  # its folder is on another machine
    return repo


def _is_covered(episode: Episode, transcript: Transcript, outline: Outline) -> bool:
    """Whether the transcript should leave the episode as it is.

    It should if version 3 recorded all of it, or if the episode has later turns than the transcript.
    """
    if not episode.host:
        return episode.status != "superseded" and outline.end < episode.end + 1
    return outline.end < episode.end and max(event.at for event in transcript.events()) < episode.end


def _ran_here(memory: Memory, source: Source, episode: Episode | None) -> bool:
    """Whether a hook announced the session, or the sweep found it and no other machine has recorded it."""
    is_swept = bool(source.quiet) and not (episode and episode.host not in ("", memory.host))
    return source.worked or source.ended or is_swept


def _is_foreign(transcript: Transcript) -> bool:
    """Whether a file that gave no message is in a format that we do not know, as opposed to empty."""
    if transcript.agent in readers.EXPORTED:
        return False
    if transcript.path.stat().st_size > SIZEABLE_BYTES:
        return True
    return bool(transcript.unknown) and 2 * len(transcript.unknown) >= sum(1 for _ in lines.read(transcript.path))


class _Conduct:
    """Notes whether a session used a tool, and which turns were taken back."""

    def __init__(self) -> None:
        self.used_tool = False
        self.taken_back: set[str] = set()

    def add(self, turn: Turn) -> Turn:
        calls = (event for event in turn.events if isinstance(event, ToolCall))
        # A script's answer in JSON is written as a call of StructuredOutput.
        self.used_tool = self.used_tool or any(call.name != "StructuredOutput" for call in calls)
        if turn.taken_back:
            self.taken_back.add(turn.id)
        return turn


def _prepare(memory: Memory, source: Source, transcript: Transcript) -> Prepared:
    episode_id = layout.session_id(transcript.agent, transcript.session)
    if not Gate.load(memory).admits_episode(episode_id):
        return Prepared("excluded")
    episode = memory.episodes.get(episode_id)
    transcript = history.joined(transcript, _copies(memory, episode_id, transcript))
    place = gate.first_place(transcript)
    repo = _repository(memory, source, place, episode_id)
    if not gate.is_recorded(memory, transcript, place.cwd if place else source.cwd, repo):
        return Prepared("excluded")

    name = _name_for_forgetting(memory, repo)
    outline, paused = Outline(), set[str]()
    turns = gate.admitted(memory, transcript, episode_id, repo, paused_ids=paused)
    conduct = _Conduct()
    packed = snapshot.dump(transcript, map(conduct.add, map(outline.add, turns)))
    if _ran_here(memory, source, episode):
        paused_turns.save(memory, paused)
    if outline.is_empty:
        has_no_messages = all(isinstance(event, Place) for event in transcript.events())
        is_foreign = has_no_messages and _is_foreign(transcript)
        return Prepared("unreadable") if is_foreign else Prepared("empty", len(transcript.unknown))
    if episode and not source.again and _is_covered(episode, transcript, outline):
        return Prepared("unchanged", len(transcript.unknown))
    content = Content(
        id=episode_id,
        agent=transcript.agent,
        session=transcript.session,
        repository=repo,
        parts=split_sessions.part_ids(transcript),
        is_automated=transcript.is_unattended and not conduct.used_tool,
        taken_back=conduct.taken_back,
        outline=outline,
        snapshot=packed,
        gated_as=name,
    )
    return Prepared("recorded", len(transcript.unknown), content)
