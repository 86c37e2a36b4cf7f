"""What passes between us and a back end.

A back end is a module with `complete(call) -> str`, which returns JSON text or raises ModelFailure, and
`account(call) -> str`, which says who would pay.
"""

import json
import re
from typing import Any, Literal, NamedTuple

from lib.config import Config
from lib.errors import Problem
from lib.redaction import redact
from lib.text import one_line

OWN_CALL_VARIABLE = "EPISODIC_RECORDING_ACTIVE"
"""Set for a client that we start, so that our hooks ignore it."""
OWN_CALL_MARK = "[episodic: automated memory job]"
"""Opens every prompt, so that a transcript of one is never recorded."""

Cause = Literal["none", "setup", "login", "quota", "limit", "offline", "too-long", "timeout", "invalid", "failed"]
"""`none`: no model is wanted or installed. `setup`: one is wanted, and cannot be used as things stand.
`offline`: no connection could be made to a server on another machine."""

_QUOTATION = 16
_OFFLINE_SECONDS = 300
_NO_CONNECTION = re.compile(
    r"error sending request|connection error|unable to connect to api|ENOTFOUND|EAI_AGAIN|E(?:NET|HOST)UNREACH", re.I
)
_THIS_MACHINE = re.compile(r"//(?:localhost|127\.0\.0\.1|\[::1\])(?![\w.-])")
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
        """No other call would fare better, so jobs wait without using their tries."""
        return self.cause in ("none", "setup", "login", "quota", "limit", "offline")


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
        message = f"{who} has no connection ({self.quotable(said)}); jobs wait for the network, or for its server."
        return ModelFailure("offline", message, retry_after=_OFFLINE_SECONDS)

    def failure(self, who: str, said: str, how_to_log_in: str, status: int | None, address: str = "") -> ModelFailure:
        """What a client's or server's complaint means. `address` is any text that names the server, if one does."""
        if not status and _NO_CONNECTION.search(said) and not _THIS_MACHINE.search(address):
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
        """A complaint, up to where it starts to repeat the prompt: messages are logged, and users' words never are."""
        said, prompt = one_line(redact(said))[:220], one_line(self.text)
        starts = range(max(1, len(said) - _QUOTATION + 1))
        return said[: next((at for at in starts if said[at : at + _QUOTATION] in prompt), None)].rstrip(" .:")


def in_words(schema: dict[str, Any]) -> str:
    """For a model that is not shown the schema in any other way."""
    written = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"\n\nAnswer with one JSON object that fits this schema, and nothing else:\n{written}"


def cause_of(said: str, status: int | None = None) -> Cause:
    signs = (cause for cause, sign in _SIGNS.items() if re.search(sign, said, re.IGNORECASE))
    return _STATUSES.get(status) or next(signs, "failed")


def tokens(text: str) -> int:
    """A cautious estimate: a third of a token for each byte, which makes one for each CJK character."""
    return len(text.encode("utf-8", "replace")) // 3 + 1


def answer_tokens(config: Config) -> int:
    return min(config.output_tokens, config.context_tokens // 3)
