"""What this machine remembers about a session that it records. It holds no words of the conversation."""

import msgspec

from lib.formats import layout
from lib.formats.episode import Episode
from lib.memory import Memory
from session.repository import Repository


class State(msgspec.Struct, kw_only=True):
    id: str
    agent: str
    session: str
    transcript: str = ""
    path: str
    """The episode's, fixed when the session is first seen."""
    repository: Repository
    signature: str = ""
    segments: list[str] | None = None
    """The chain read so far, while it is ahead of the report's."""
    salt: str = ""
    """Changed to have the same turns read afresh."""
    reports: int = 0
    reported_at: float = 0

    def start_again(self) -> None:
        self.segments, self.salt = [], layout.new_id()

    def save(self, memory: Memory) -> None:
        memory.notes.set(f"session/{self.id}", self)


def load(memory: Memory, episode_id: str) -> State | None:
    return msgspec.convert(memory.notes.get(f"session/{episode_id}"), State | None)


def every_id(memory: Memory) -> list[str]:
    return list(memory.notes.under("session/"))


def of_episode(episode: Episode) -> State:
    """For a session that another machine, or the predecessor, recorded."""
    return State(
        id=episode.id,
        agent=episode.text("agent") or "claude",
        session=episode.text("session_id"),
        transcript=episode.text("source_jsonl"),
        path=layout.plain(episode.path),
        repository=Repository(episode.text("cwd"), episode.text("repository")),
    )
