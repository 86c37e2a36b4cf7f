"""A transcript that waits to be recorded, and what the hooks have told us about it."""

from typing import Self

import msgspec

from lib.memory import Memory
from lib.text import fingerprint
from lib.work.queue import Job
from session.readers import HOOKED, Found
from session.repository import Repository

RECORD = "session.record"
SUMMARIZE = "session.summarize"
IDLE_SECONDS = 600
SWEEP_SECONDS = 300


class Source(msgspec.Struct, omit_defaults=True):
    path: str
    session: str = ""
    """Which one, where a file holds many."""
    cwd: str = ""
    repository: Repository | None = None
    worked: bool = False
    """A hook saw a turn, so the session is not one of the past, which is summarized only on request."""
    ended: bool = False
    again: bool = False
    """The report is to be written afresh."""
    imported: bool = False
    """An import had to leave it for later, so no model reads it."""
    quiet: float = 0
    """For how many seconds the file must have been still."""

    @property
    def key(self) -> str:
        return fingerprint(self.path, self.session)

    @classmethod
    def of(cls, job: Job) -> Self:
        return msgspec.convert(job.payload, cls)

    @classmethod
    def found(cls, found: Found, quiet: float = 0) -> Self:
        """Makes the source of a session that was found on disk. It has the key that the session's hooks would give."""
        return cls(str(found.path), "" if found.agent in HOOKED else found.session, quiet=quiet)

    def queue(self, memory: Memory, delay: float = 0) -> None:
        memory.queue.put(RECORD, self.key, msgspec.to_builtins(self), delay, rank=not self.ended)
