"""What passes between us and a back end: a module with `complete(call) -> str`, which returns JSON text."""

from typing import Any, Literal, NamedTuple

from lib.config import Config
from lib.errors import Problem

OWN_CALL_VARIABLE = "EPISODIC_RECORDING_ACTIVE"
"""Set for a client that we start, so that our hooks ignore it."""
OWN_CALL_MARK = "[episodic: automated memory job]"
"""Opens every prompt, so that a transcript of one is never recorded."""

Cause = Literal["none", "login", "quota", "limit", "too-long", "timeout", "invalid", "failed"]


class Call(NamedTuple):
    instructions: str
    text: str
    schema: dict[str, Any]
    """Strict: every property is required, and no other is allowed."""
    model: str
    base_url: str
    timeout: float | None
    web_search: bool
    config: Config


class ModelFailure(Problem):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause

    @property
    def blocks_all(self) -> bool:
        """No other call would fare better, so jobs wait without using their tries."""
        return self.cause in ("none", "login", "quota", "limit")
