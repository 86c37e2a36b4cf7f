"""What this machine remembers about a session that it records. It holds no words of the conversation."""

import msgspec

from lib.formats import layout
from lib.formats.episode import Episode
from lib.local_values import Key
from lib.memory import Memory
from session.repository import Repository, lineage


class SessionState(msgspec.Struct, kw_only=True):
    id: str
    agent: str
    session: str
    transcript: str = ""
    path: str
    """The episode's path, fixed when the session is first seen."""
    repository: Repository
    signature: str = ""
    segments: list[str] | None = None
    """The names of the segments summarized so far, while the report does not have them all yet."""
    salt: str = ""
    """Changed to have the same turns read afresh."""
    parts: list[str] = []
    """The ids under which 4.0.0 would have stored the later files of a Codex session."""
    is_automated: bool = False
    """No person attended it, and it used no tool."""
    reports: int = 0
    reported_at: float = 0

    def start_again(self) -> None:
        self.segments, self.salt = [], layout.new_id()

    def save(self, memory: Memory) -> None:
        memory.values.set(_STATES.of(self.id), self)


_STATES = Key[SessionState | None]("session/", SessionState, None)
"""By episode id."""


def load(memory: Memory, episode_id: str) -> SessionState | None:
    return memory.values.get(_STATES.of(episode_id))


def delete(memory: Memory, episode_id: str) -> None:
    memory.values.delete(_STATES.of(episode_id))


def every_id(memory: Memory) -> list[str]:
    return list(memory.values.under(_STATES))


def last_seen(memory: Memory, repo: Repository) -> Repository:
    """Returns the repository. If its git files may not be read now, returns it as an earlier session saw it."""
    if not repo.is_denied or repo.remote:
        return repo
    earlier = (one.repository for one in memory.values.under(_STATES).values() if one)
    return next((one for one in earlier if one.is_git and one.remote and one.root in lineage(repo.root)), repo)


def of_episode(episode: Episode) -> SessionState:
    """Makes the state of a session that another machine or version 3 recorded."""
    return SessionState(
        id=episode.id,
        agent=episode.text("agent") or "claude",
        session=episode.text("session_id"),
        transcript=episode.text("source_jsonl"),
        path=layout.plain(episode.path),
        repository=Repository(episode.text("cwd"), episode.text("repository")),
        is_automated=episode.is_automated,
    )
