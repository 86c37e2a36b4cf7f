"""What passes between us and a back end.

A back end is a module with `complete(call) -> str`, which returns JSON text or raises ModelFailure, and
`account(call) -> str`, which says who would pay.
"""

import json
import re
import sys
from typing import Any, Literal, NamedTuple

from lib.config import Config
from lib.errors import Problem
from lib.privacy.redaction import redact
from lib.text import one_line

OWN_CALL_VARIABLE = "EPISODIC_RECORDING_ACTIVE"
"""Set for a client that we start, so that our hooks ignore it."""
TIMER_VARIABLE = "EPISODIC_TIMER"
"""Set for a worker that launchd or systemd starts."""
OWN_CALL_MARK = "[episodic: automated memory job]"
"""Opens every prompt, so that a transcript of one is never recorded."""

Cause = Literal[
    "none", "setup", "login", "quota", "limit", "offline", "resized", "too-long", "timeout", "invalid", "failed"
]
"""`none`: no model is wanted or installed. `setup`: one is wanted, and cannot be used as things stand.
`offline`: the server cannot be reached, or is not running. `resized`: the server's context proved smaller than we
thought, and `room` now allows for that."""

_QUOTATION = 16
_OFFLINE_SECONDS = 300
_NO_CONNECTION = re.compile(
    r"error sending request|connection (?:error|failed)|conn(?:ection)? ?refused|unable to connect to api"
    r"|ENOTFOUND|EAI_AGAIN|E(?:NET|HOST)UNREACH",
    re.IGNORECASE,
)
_SIGNS: dict[Cause, str] = {
    "too-long": r"context[ _](?:window|length|size)|(?:prompt|input) is too long|input_too_large|input exceeds",
    "quota": r"hit your .{0,30}limit|usage[ _]limit|quota|rate[ _]limit|too many requests|credit balance|spend limit",
    "login": r"unauthorized|not logged in|(?:log|sign) ?in again|/login|codex login|(?:invalid|incorrect) api key"
    r"|(?:refresh|access|oauth) token|missing environment variable",
}
_STATUSES: dict[int | None, Cause] = {401: "login", 402: "quota", 403: "login", 413: "too-long", 429: "quota"}


class ModelFailure(Problem):
    def __init__(self, cause: Cause, message: str, *, sent: bool = True, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.cause, self.retry_after = cause, retry_after
        self.spent = sent and not self.blocks_all
        """Whether the call counts against `daily_call_limit`."""

    @property
    def blocks_all(self) -> bool:
        """Whether every other call would fail too. Jobs then wait without using their tries."""
        return self.cause in ("none", "setup", "login", "quota", "limit", "offline", "resized")


class KeyNotSet(ModelFailure):
    """This process lacks the key's variable. The next worker may have it, so jobs stay due."""

    def __init__(self, message: str) -> None:
        super().__init__("login", message, retry_after=1)


class ContextOverflow(ModelFailure):
    """The server dropped part of the prompt or of the answer, since its context holds only `context_tokens`."""

    def __init__(self, who: str, context_tokens: int) -> None:
        cure = "give it a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH=16384)"
        super().__init__("too-long", f"{who} holds only {context_tokens:,} tokens at a time; {cure}.")
        self.context_tokens = context_tokens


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

    @property
    def schema_in_words(self) -> str:
        return in_words(self.schema)

    def timed_out(self, who: str) -> ModelFailure:
        settings = "`session_codex_timeout_seconds` or `wiki_codex_timeout_seconds`"
        return ModelFailure("timeout", f"{who} gave no answer in {self.timeout:g} s; if it is slow, raise {settings}.")

    def offline(self, who: str, said: str) -> ModelFailure:
        message = f"{who} has no connection ({self.quotable(said)}); jobs wait until the network or the server is back."
        if sys.platform == "darwin" and re.search("no route to host|EHOSTUNREACH", said, re.IGNORECASE):
            message += " If it is running, allow your app in System Settings > Privacy & Security > Local Network."
        return ModelFailure("offline", message, retry_after=_OFFLINE_SECONDS)

    def failure(self, who: str, said: str, how_to_log_in: str, status: int | None) -> ModelFailure:
        """Turns a client's or server's error into a ModelFailure. A local server says 503 while it loads its model."""
        if status == 503 or (status in (None, 502) and _NO_CONNECTION.search(said)):
            return self.offline(who, said)
        cause = cause_of(said, status)
        what, cure = {
            "login": ("has no valid login", how_to_log_in),
            "quota": ("is over its usage limit", "jobs wait, and go on by themselves"),
            "too-long": ("found the text too long", "lower `context_tokens` to what the model takes"),
        }.get(cause, ("failed", "`episodic doctor` tests the model, and `episodic retry` revives jobs"))
        detail = self.quotable(said)
        return ModelFailure(cause, f"{who} {what} ({detail}); {cure}." if detail else f"{who} {what}; {cure}.")

    def quotable(self, said: str) -> str:
        """Returns an error's text up to where it starts to repeat the prompt.

        Errors are logged, and prompts must not be.
        """
        said, prompt = one_line(redact(said))[:220], one_line(self.text)
        starts = range(max(1, len(said) - _QUOTATION + 1))
        return said[: next((at for at in starts if said[at : at + _QUOTATION] in prompt), None)].rstrip(" .:")


def in_words(schema: dict[str, Any]) -> str:
    """Returns the schema as an instruction, for a model that is not shown it in any other way."""
    written = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"\n\nAnswer with one JSON object that fits this schema, and nothing else:\n{written}"


def cause_of(said: str, status: int | None = None) -> Cause:
    signs = (cause for cause, sign in _SIGNS.items() if re.search(sign, said, re.IGNORECASE))
    return _STATUSES.get(status) or next(signs, "failed")


def tokens(text: str) -> int:
    """Estimates tokens cautiously: one for every three bytes, which makes one for each CJK character."""
    return len(text.encode("utf-8", "replace")) // 3 + 1


def answer_tokens(config: Config) -> int:
    return min(config.output_tokens, config.context_tokens // 3)
