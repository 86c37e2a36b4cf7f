"""Collects what is known about a session without a model: times, requests, files, commands and commits."""

import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from lib.text import clip, one_line
from session import shell
from session.capture.own_traffic import REFERENCE
from session.events import CHANGES, Event, Place, Prompt, Reply, ToolCall, ToolResult, Turn

BREAK_SECONDS = 1800
"""A longer silence ends a stretch of work."""
_MARKUP = re.compile(r"\*\*(?=\S)|(?<=\S)\*\*|^#+ |^```.*", re.MULTILINE)


class Command(NamedTuple):
    error: str
    """From the last time that it failed, if it ever did."""
    failed: bool
    """The last time that it ran."""
    only_looks: bool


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
    commands: dict[str, Command] = field(default_factory=dict)
    commits: dict[str, str] = field(default_factory=dict)
    _calls: dict[str, ToolCall] = field(default_factory=dict)
    _identity: "hashlib._Hash" = field(default_factory=hashlib.sha256)

    @property
    def is_empty(self) -> bool:
        """Whether nothing was asked, or only the client's commands and our own were run."""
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
        """A hash that changes when the conversation does, but not when the client only adds bookkeeping."""
        return self._identity.hexdigest()[:16]

    def add(self, turn: Turn) -> Turn:
        """Takes in a turn and returns it, so that turns can stream on to the snapshot."""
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
        path = call.input.get("file_path") or call.input.get("notebook_path")
        if (command := shell.command_of(call)) and result.text != REFERENCE:
            self._add_command(command, result)
        elif isinstance(path, str) and not result.failed:
            if call.name in CHANGES:
                self.changed[self.relative(path)] = None
            elif call.name == "Read":
                self.read[self.relative(path)] = None

    def _add_command(self, command: str, result: ToolResult) -> None:
        shown = clip(one_line(command), 160)
        error = self.commands[shown].error if shown in self.commands else ""
        if result.failed:
            error = clip((shell.error_lines(result.text) or result.text.strip().splitlines() or ["?"])[-1], 200)
        self.commands[shown] = Command(error, result.failed, shell.only_looks(command))
        self.commits |= shell.commits(command, result.text)

    def relative(self, path: str) -> str:
        return path.removeprefix(os.path.join(self.cwd, "")) if self.cwd else path
