"""Tells the person's words from what Claude Code writes in their name."""

import re
from typing import Literal

from session.readers import threads
from session.readers.values import tagged

UserTextKind = Literal["prompt", "command", "shell", "output", "notice", "nothing"]

_BUILT_IN = re.compile(
    r"/(add-dir|agents|clear|compact|config|context|copy|cost|doctor|effort|exit|export|fast|help|hooks|ide|login|logout"
    r"|mcp|memory|model|permissions|plugins?|quit|reload-plugins|rename|resume|rewind|skills|status|tasks|theme|usage)"
)
_ADDED = re.compile(r"<(system-reminder|ide_\w+)>.*?</\1>\s*", re.DOTALL)
_CLIENTS_OWN = ("<local-command-", "Caveat: The messages below", "This session is being continued from a previous")
_RELAYED = ("[Request interrupted by user", "<teammate-message", "<user-prompt-submit-hook>")
_REJECTED = re.compile(r"the user said:\s*(.*?)(?:\n\nNote: The user's next message|\Z)", re.DOTALL | re.IGNORECASE)
_ANSWER = re.compile(r'"="(.*?)"(?=, "|\. You can now|\.?\s*\Z| selected preview| user notes)', re.DOTALL)


def classify(text: str) -> tuple[UserTextKind, str]:
    """Returns the kind of a `user` text, and the part of it that is worth keeping."""
    text = (_ADDED.sub("", text) if "<" in text else text).strip()
    if not text or text.startswith(_CLIENTS_OWN):
        return "nothing", ""
    if text.startswith(_RELAYED):
        return "notice", text
    if text.startswith("<task-notification>"):
        origin = tagged("tool-use-id", text) or tagged("task-id", text)
        return "notice", threads.task_notice(origin, f"{tagged('summary', text)}\n{tagged('result', text)}".strip())
    if text.startswith(("<command-name>", "<command-message>", "<command-args>")):
        name = "/" + (tagged("command-name", text) or tagged("command-message", text)).removeprefix("/")
        return ("nothing", "") if _BUILT_IN.fullmatch(name) else ("command", f"{name} {tagged('command-args', text)}")
    if text.startswith("<bash-input>"):
        return "shell", tagged("bash-input", text)
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        return "output", f"{tagged('bash-stdout', text)}\n{tagged('bash-stderr', text)}".strip()
    return "prompt", text


def is_caveat(text: str) -> bool:
    """Whether this is what the client writes before a command that it runs itself, with no model."""
    return text.startswith(("<local-command-caveat>", "Caveat: The messages below"))


def rejection(result: str) -> str:
    """Returns what the person typed when they refused a tool call."""
    match = result.startswith("The user doesn't want to") and _REJECTED.search(result)
    return match[1].strip() if match else ""


def answers(result: str) -> str:
    """Returns what the person chose or typed in answer to AskUserQuestion."""
    return "\n".join(_ANSWER.findall(result))
