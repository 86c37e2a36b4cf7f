"""Reads what a hook's payload says is happening, in Claude Code's form or in Codex's."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from lib.config import HintKind
from lib.text import clean, clip_middle
from session import shell
from session.readers.values import table

_LONGEST_TEXT = 30_000


class Occasion(NamedTuple):
    """A moment at which one kind of hint may apply."""

    kind: HintKind
    event: str
    session: str
    cwd: str
    branch: str = ""
    """Given by a caller that knows better than the checkout, such as a replay of past sessions."""
    command: str = ""
    output: str = ""


def _text(values: Mapping[str, Any], *keys: str) -> str:
    found = (value for key in keys if isinstance(value := values.get(key), str))
    return clean(clip_middle("\n".join(found), _LONGEST_TEXT)).replace("\0", "")


def read(payload: Mapping[str, Any]) -> Occasion | None:
    """Returns the occasion, or None if no kind of hint applies to this payload."""
    event, session, cwd = (_text(payload, key) for key in ("hook_event_name", "session_id", "cwd"))
    given, response = table(payload.get("tool_input")), payload.get("tool_response")
    if not session or not os.path.isabs(cwd):
        return None
    if event == "UserPromptSubmit" and not payload.get("agent_id"):
        return Occasion("branch", event, session, cwd, branch=_text(payload, "git_branch"))
    # Codex does not say whether a command failed, and a pipe hides a failure from either client. So the output decides.
    if event in ("PostToolUse", "PostToolUseFailure") and payload.get("tool_name") == "Bash":
        command = _text(given, "command")
        output = _text(payload, "error", "tool_response") or _text(table(response), "stdout", "stderr")
        if output and not shell.only_looks(command) and "episodic" not in command:
            return Occasion("error", event, session, cwd, command=command, output=output)
    return None
