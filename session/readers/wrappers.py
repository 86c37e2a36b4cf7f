"""Separates the person's request from the text that a client wraps around it, and a refusal from a failure."""

import re
from typing import NamedTuple

NO_REQUEST = "[no request]"
"""The text of a prompt that held only a wrapper. The prompt stays, since its turn is named after it."""

_HOST_BLOCK = r"<(system[_-]instructions?|in-app-browser-context)(?: [^<>]*)?>(?:(?!</\1>).)*</\1>"
_LEADING_BLOCK = re.compile(rf"{_HOST_BLOCK}\s*", re.DOTALL)
_TRAILING_BLOCK = re.compile(rf"^{_HOST_BLOCK}\s*\Z", re.DOTALL | re.MULTILINE)
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_MENTIONED_FILE = re.compile(r"^## ([^\n:]+): (?:/|~|[A-Za-z]:\\)", re.MULTILINE)
_COMMENT = re.compile(r"^Comment:\s*(.+?)\s*(?=^#|\Z)", re.DOTALL | re.MULTILINE)
_PLAN = re.compile(
    r"(?:Implement the following plan:|PLEASE IMPLEMENT THIS PLAN:"
    r"|A previous agent produced the plan below to accomplish the user's task\.[^\n]*)\s*\n"
)
_AFTER_PLAN = re.compile(
    r"^(?:If you need specific details from before exiting plan mode|If this plan can be broken down into multiple).*",
    re.MULTILINE,
)
_CLARIFY = "The user wants to clarify these questions"
_CHOSEN = re.compile(r"^\s*Answer: (.+)", re.MULTILINE)
_REFUSAL = re.compile(
    r"The user doesn't want to|User rejected |(Exit code \d+\s+)?\[Request interrupted by user"
    r"|(exec command|patch) rejected by user|(Wall time: .*\n)?aborted by user|.{0,200}Rejected\(\W*rejected by user"
)


class Request(NamedTuple):
    text: str
    is_plan: bool = False


def request(text: str) -> Request:
    """Returns what the person asked for. The text is empty if the client wrote all of it."""
    text = text.strip()
    while block := _LEADING_BLOCK.match(text):
        text = text[block.end() :]
    if text.endswith(">"):
        text = _TRAILING_BLOCK.sub("", text).strip()
    if text.startswith("#") and (heading := _REQUEST_HEADING.search(text)):
        text = _with_context(text[heading.end() :].strip(), text[: heading.start()])
    if text.startswith(_CLARIFY):
        return Request("\n".join(_CHOSEN.findall(text)))
    if preamble := _PLAN.match(text):
        return Request(_AFTER_PLAN.sub("", text[preamble.end() :]).strip(), is_plan=True)
    return Request(text)


def is_refusal(result: str) -> bool:
    """Whether a tool's result says that the person refused or interrupted the call."""
    return bool(_REFUSAL.match(result))


def is_from_app(text: str) -> bool:
    """Whether a desktop app wrapped this prompt, which shows that a person typed it there."""
    return bool(_LEADING_BLOCK.match(text.lstrip()))


def _with_context(asked: str, context: str) -> str:
    """Adds the person's own part of the Codex app's context: comments on a diff or a page, and attachments' names."""
    files = _MENTIONED_FILE.findall(context) if "# Files mentioned by the user" in context else []
    return "\n".join(filter(None, [asked, *_COMMENT.findall(context), *(f"[file: {name}]" for name in files)]))
