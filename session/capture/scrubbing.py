"""Takes secrets out of events, and bounds what tools were given and returned."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from lib.errors import BadInput
from lib.privacy.redaction import PRIVATE, SECRET, private, redact, sources
from lib.privacy.redaction.known import KnownSecrets
from lib.privacy.redaction.sources import SecretSource
from lib.privacy.redaction.spans import replaced
from lib.text import clip_middle
from session import shell
from session.events import CHANGES, Event, Place, Prompt, Reply, ToolCall, ToolResult

_SECRET_NAME = re.compile(r"pass|secret|token|key|auth|credential|cookie", re.IGNORECASE)
_NAMING_KEYS = ("name", "key", "label", "element", "selector")
_VALUE_KEYS = ("value", "text")
_PASSWORD_FIELD = re.compile(
    r"(?:\A|[\s#.=\"'\[-])pass(?:word|code|phrase)\b|パスワード|密码|密碼|비밀번호", re.IGNORECASE
)
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))?")
_SHORTEST_ECHO = 6
_MOST_ECHOES = 200
_WRITTEN = ("content", "old_string", "new_string", "edits")
_DEEPEST = 20
_MOST_ITEMS = 100
_CHANGE_FACTOR = 25
"""The text of an edit may be this many times as long as other input, so that `why` can trace every line."""
_HELD_CHARACTERS = 4_000_000
"""How far back a secret is taken out once it is known. Events are held in memory for that long."""
_ASKS_FOR_SECRET = re.compile(
    r"(?:pass(?:word|code|phrase)|token|api key|secret|\bpin\b|(?:verification"
    r"|2fa|one-time) code|パスワード|パスコード|トークン"
    r"|キー|認証コード|密码|密碼|密钥|验证码|비밀번호|암호|토큰)[^\n]{0,100}\s*\Z",
    re.IGNORECASE,
)


def rewritten(event: Event, change: Callable[[str], str]) -> Event:
    """Returns the event with `change` applied to each of its texts."""
    if isinstance(event, ToolCall):
        return replace(event, input=strings(event.input, change))
    if isinstance(event, Place):
        return replace(event, remote=change(event.remote))
    text = change(event.text)
    return event if text == event.text else replace(event, text=text)


def strings(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    """Returns a JSON value with `change` applied to each string in it."""
    if isinstance(value, str):
        return change(value)
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, list):
        return [strings(item, change, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: _named(_label(key, value), item, change, depth) for key, item in value.items()}
    return value


def _label(key: str, fields: dict[str, Any]) -> str:
    """Returns what names a field's value: its key, or a neighbour as in {"element": "Password box", "text": "…"}."""
    for name in map(fields.get, _NAMING_KEYS) if key in _VALUE_KEYS else ():
        if isinstance(name, str) and _PASSWORD_FIELD.search(name):
            return "password"
        if isinstance(name, str) and name.isidentifier() and _SECRET_NAME.search(name):
            return name
    return key


def texts(value: Any) -> list[str]:
    """Returns every string in a tool's input."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for item in items for text in texts(item)]


def _named(key: str, value: Any, change: Callable[[str], str], depth: int) -> Any:
    """Changes a value together with its key, since only the key shows that {"password": "…"} is a secret."""
    if isinstance(value, str) and _SECRET_NAME.search(key):
        before, pair = f'"{key}": "', change(f'"{key}": "{value}"')
        if pair.startswith(before):
            value = pair.removeprefix(before).removesuffix('"')
    return strings(value, change, depth + 1)


class Redacted(Iterator[Event]):
    """Events that today's rules have redacted already. Whatever is made from them is a plain iterator again."""

    def __init__(self, events: Iterator[Event]) -> None:
        self._events = events

    def __next__(self) -> Event:
        return next(self._events)


class Scrubber:
    """Redacts one session's events in order, with what the session has shown so far.

    A secret or a private span also goes where it is repeated, and a tool's result is judged by the call that made it.
    """

    def __init__(self) -> None:
        self._private: dict[str, None] = {}
        self._known = KnownSecrets()
        self._sources: dict[str, SecretSource] = {}
        """By call, where its result will hold secrets."""
        self._last_words = ""

    def events(self, events: Iterable[Event]) -> Iterator[Event]:
        """Redacts a session's events. A secret is also removed from events that came before it was recognised."""
        held: deque[tuple[Event, int, int]] = deque()
        size = 0
        damage = None
        try:
            for event in map(self.event, events):
                length = 200 + sum(map(len, _texts_of(event)))
                held.append((event, self._known.added, length))
                size += length
                while size > _HELD_CHARACTERS:
                    oldest, known, length = held.popleft()
                    size -= length
                    yield self._caught_up(oldest, known)
        except BadInput as error:  # a damaged file still gives what came before the damage
            damage = error
        yield from (self._caught_up(event, known) for event, known, _ in held)
        if damage:
            raise damage

    def _caught_up(self, event: Event, known: int) -> Event:
        return event if known == self._known.added else rewritten(event, self._known.redact)

    def learn(self, event: Event) -> None:
        """Takes in a prompt's secrets and private spans, for a caller that redacts only some texts."""
        if isinstance(event, Prompt):
            self.event(event)

    def event(self, event: Event) -> Event:
        if isinstance(event, Prompt) and "<" in event.text:
            spans = private.texts(event.text)
            self._private |= dict.fromkeys(span for span in spans if len(span.encode()) >= _SHORTEST_ECHO)
            self._private = dict.fromkeys(list(self._private)[-_MOST_ECHOES:])
        source, known = self._source_of(event), self._known.added
        certain = bool(source) or (isinstance(event, ToolCall) and event.name == "Bash")
        event = rewritten(event, lambda text: self.text(text, certain=certain))
        if isinstance(event, ToolResult) and "\x1b" in event.text:
            # Redacted again, since a colour code may have split a secret, just as it may have set one apart.
            event = replace(event, text=self.text(_TERMINAL_CODE.sub("", event.text)))
        if source and isinstance(event, ToolCall):
            written = {key: event.input[key] for key in _WRITTEN if key in event.input}
            event = replace(event, input=event.input | strings(written, lambda text: self._from_source(text, source)))
        elif source:
            event = rewritten(event, lambda text: self._from_source(text, source))
        return self._caught_up(event, known)

    def text(self, text: str, *, certain: bool = False) -> str:
        for span in self._private:
            text = text.replace(span, PRIVATE)
        found: list[str] = []
        text = redact(text, found)
        if found:
            self._known.add(found, certain=certain)
        return self._known.redact(text)

    def _source_of(self, event: Event) -> SecretSource | None:
        """Returns the kind of source, if an event's text comes from or goes to a place that holds secrets."""
        if isinstance(event, ToolResult):
            source = self._sources.get(event.call)
            return "settings" if source and event.failed else source
        if isinstance(event, ToolCall):
            command, path = event.input.get("command"), event.input.get("file_path") or event.input.get("path")
            source = sources.of_file(path) if isinstance(path, str) else None
            if printed := source or (sources.of_command(command) if isinstance(command, str) else None):
                self._sources[event.call] = printed
            return source
        if isinstance(event, Reply):
            self._last_words = event.text[-200:]
        elif isinstance(event, Prompt):
            asked, self._last_words = self._last_words, ""
            return "secret" if sources.is_bare_answer(event.text) and _ASKS_FOR_SECRET.search(asked) else "person"
        return None

    def _from_source(self, text: str, source: SecretSource) -> str:
        spans = list(sources.find(text, source))
        self._known.add((text[start:end] for start, end in spans), certain=source == "secret")
        return replaced(text, spans, SECRET)


def _texts_of(event: Event) -> list[str]:
    return texts(event.input) if isinstance(event, ToolCall) else [getattr(event, "text", "")]


def bounded(event: Event, limit: int) -> Event:
    """Clips a tool's input or result. Some slack is allowed, so that a clipped text is not clipped again."""
    if not isinstance(event, ToolCall | ToolResult):
        return event
    if isinstance(event, ToolResult) and len(event.text) > limit + 50 and (panic := shell.panic(event.text)):
        before = clip_middle(event.text[: panic.start()], limit // 3)
        return replace(event, text=before + clip_middle(event.text[panic.start() :], max(0, limit - len(before))))
    if isinstance(event, ToolCall):
        items = {key: item[:_MOST_ITEMS] if isinstance(item, list) else item for key, item in event.input.items()}
        event = replace(event, input=items)
        limit *= _CHANGE_FACTOR if event.name in CHANGES else 1
    return rewritten(event, lambda text: clip_middle(text, limit) if len(text) > limit + 50 else text)
