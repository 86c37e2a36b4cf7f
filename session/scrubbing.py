"""Takes secrets out of events, and bounds what tools were given and returned."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from lib.redaction import PRIVATE, private_texts, redact
from lib.text import clip_middle
from session.events import Event, Place, Prompt, ToolCall, ToolResult

_SECRET_NAME = re.compile(r"pass|secret|token|key|auth|credential|cookie", re.IGNORECASE)
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))?")
_SHORTEST_ECHO = 6
_MOST_ECHOES = 200
_DEEPEST = 20
_MOST_ITEMS = 100


def rewritten(event: Event, change: Callable[[str], str]) -> Event:
    """The event with `change` applied to each of its texts."""
    if isinstance(event, ToolCall):
        return replace(event, input=strings(event.input, change))
    if isinstance(event, Place):
        return replace(event, remote=change(event.remote))
    text = change(event.text)
    return event if text == event.text else replace(event, text=text)


def strings(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    if isinstance(value, str):
        return change(value)
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, list):
        return [strings(item, change, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: _named(key, item, change, depth) for key, item in value.items()}
    return value


def texts(value: Any) -> list[str]:
    """Every string in a tool's input."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for item in items for text in texts(item)]


def _named(key: str, value: Any, change: Callable[[str], str], depth: int) -> Any:
    """Only its name shows that a value such as {"password": "…"} is a secret."""
    if isinstance(value, str) and _SECRET_NAME.search(key):
        before, pair = f'"{key}": "', change(f'"{key}": "{value}"')
        if pair.startswith(before):
            value = pair.removeprefix(before).removesuffix('"')
    return strings(value, change, depth + 1)


class Scrubber:
    """Redacts one session's events in order. What the person marked private also goes where the agent repeats it."""

    def __init__(self) -> None:
        self._private: dict[str, None] = {}

    def learn(self, event: Event) -> None:
        if isinstance(event, Prompt) and "<" in event.text:
            spans = private_texts(event.text)
            self._private |= dict.fromkeys(span for span in spans if len(span.encode()) >= _SHORTEST_ECHO)
            self._private = dict.fromkeys(list(self._private)[-_MOST_ECHOES:])

    def event(self, event: Event) -> Event:
        self.learn(event)
        event = rewritten(event, self.text)
        if isinstance(event, ToolResult) and "\x1b" in event.text:
            # Redacted again, since a colour code may have split a secret, just as it may have set one apart.
            return replace(event, text=self.text(_TERMINAL_CODE.sub("", event.text)))
        return event

    def text(self, text: str) -> str:
        for span in self._private:
            text = text.replace(span, PRIVATE)
        return redact(text)


def bounded(event: Event, limit: int) -> Event:
    """Prose stays whole. The slack leaves a text alone that was already clipped."""
    if not isinstance(event, ToolCall | ToolResult):
        return event
    if isinstance(event, ToolCall):
        items = {key: item[:_MOST_ITEMS] if isinstance(item, list) else item for key, item in event.input.items()}
        event = replace(event, input=items)
    return rewritten(event, lambda text: clip_middle(text, limit) if len(text) > limit + 50 else text)
