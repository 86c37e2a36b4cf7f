"""What code can know about a session without a model: times, requests, files, commands and commits."""

import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass, field

from lib.text import clip, one_line
from session.events import Event, Place, Prompt, Reply, ToolCall, ToolResult, Turn
from session.own_traffic import REFERENCE

BREAK_SECONDS = 1800
"""A longer silence ends a stretch of work."""
_COMMIT = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_ERROR_LINE = re.compile(r"^.*(?:Error|Exception|\berror\b|\bfatal\b|\bpanic\b|FAILED).*$", re.MULTILINE)
_MARKUP = re.compile(r"\*\*(?=\S)|(?<=\S)\*\*|^#+ |^```.*", re.MULTILINE)
_CHANGES = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def error_lines(text: str) -> list[str]:
    return [line.strip() for line in _ERROR_LINE.findall(text)]


@dataclass
class Outline:
    cwd: str = ""
    branch: str = ""
    messages: int = 0
    turns: list[str] = field(default_factory=list)
    spans: list[tuple[float, float]] = field(default_factory=list)
    models: Counter[str] = field(default_factory=Counter)
    requests: list[str] = field(default_factory=list)
    replies: dict[int, str] = field(default_factory=dict)
    """The last reply to a request, by the request's index."""
    changed: dict[str, None] = field(default_factory=dict)
    read: dict[str, None] = field(default_factory=dict)
    commands: dict[str, str] = field(default_factory=dict)
    """Each with its error line, if it ever failed."""
    commits: dict[str, str] = field(default_factory=dict)
    _calls: dict[str, ToolCall] = field(default_factory=dict)
    _identity: "hashlib._Hash" = field(default_factory=hashlib.sha256)

    @property
    def is_empty(self) -> bool:
        """Nothing was asked, or only the client's commands and our own were run."""
        worked = self.requests and (self.replies or self.commands or self.changed)
        return not (self.spans and (self.in_own_words or worked))

    @property
    def in_own_words(self) -> list[str]:
        return [request for request in self.requests if not request.startswith("/") and request != REFERENCE]

    @property
    def start(self) -> float:
        return self.spans[0][0]

    @property
    def end(self) -> float:
        return self.spans[-1][1]

    @property
    def signature(self) -> str:
        """Changes when the conversation does, and not when the client only adds bookkeeping."""
        return self._identity.hexdigest()[:16]

    def add(self, turn: Turn) -> Turn:
        for event in turn.events:
            self._add(event)
        self._calls.clear()
        self.turns.append(turn.id)
        return turn

    def _add(self, event: Event) -> None:
        if isinstance(event, Place):
            self.cwd, self.branch = self.cwd or event.cwd, event.branch or self.branch
            return
        self._add_time(event.at)
        if isinstance(event, Prompt):
            self.requests.append(clip(one_line(event.text), 400))
        elif isinstance(event, Reply) and not event.subagent:
            if event.text != REFERENCE:
                self.replies[len(self.requests) - 1] = clip(one_line(_MARKUP.sub("", event.text[:3000])), 600)
            self.models[event.model] += bool(event.model)
        elif isinstance(event, ToolCall):
            self._calls[event.call] = event
        elif isinstance(event, ToolResult) and event.call in self._calls:
            self._add_result(self._calls.pop(event.call), event)
        if isinstance(event, Prompt | Reply | ToolCall | ToolResult):
            self.messages += not event.subagent
            self._identity.update(f"{event.id}\n".encode())

    def _add_time(self, at: float) -> None:
        if at <= 0:
            return
        if not self.spans or at > self.end + BREAK_SECONDS:
            self.spans.append((at, at))
        elif at > self.end:
            self.spans[-1] = (self.spans[-1][0], at)

    def _add_result(self, call: ToolCall, result: ToolResult) -> None:
        if call.name == "Bash" and result.text != REFERENCE:
            command = clip(one_line(str(call.input.get("command", ""))), 160)
            error = (error_lines(result.text) or result.text.strip().splitlines() or ["?"])[-1] if result.failed else ""
            self.commands[command] = clip(error, 200) or self.commands.get(command, "")
            if "commit" in str(call.input.get("command")):
                self.commits.update(_COMMIT.findall(result.text))
        elif not result.failed and isinstance(
            path := call.input.get("file_path") or call.input.get("notebook_path"), str
        ):
            if call.name in _CHANGES:
                self.changed[self.relative(path)] = None
            elif call.name == "Read":
                self.read[self.relative(path)] = None

    def relative(self, path: str) -> str:
        return path.removeprefix(os.path.join(self.cwd, "")) if self.cwd else path
