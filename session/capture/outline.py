"""Collects what is known about a session without a model: times, requests, files, commands and commits."""

import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from lib.formats import checks
from lib.text import clip, one_line
from session import conclusions, introduction, shell, titles
from session.capture.own_traffic import REFERENCE
from session.events import CHANGES, TITLE, Event, Notice, Place, Prompt, Reply, ToolCall, ToolResult, Turn, plan_of
from session.readers.wrappers import NO_REQUEST

BREAK_SECONDS = 1800
"""A longer silence ends a stretch of work."""
_KEPT_CHARACTERS = 4000
_ROUTINE = re.compile(
    r"(?:cd \S+ && )?(?:git (?:-C \S+ )?(?!push|rebase|merge |reset|revert|cherry-pick|tag )"
    r"|gh (?!\w+ (?:create|merge))|grep|tail|mkdir|touch|sleep|which|chmod|cat|echo|ls|for |if |#|\w+=[$\"'])"
)


class Command(NamedTuple):
    error: str
    """From the last time that it failed, if it ever did."""
    failed: bool
    """The last time that it ran."""
    weight: int
    """How much it tells of the work: 2 for a check, 0 for looking around and routine use of git, otherwise 1."""


@dataclass
class Step:
    """A turn, with the details that a digest lists."""

    exchange: conclusions.Exchange
    plan: str = ""
    """The name of the plan that its prompt approves."""
    answered_at: float = 0
    asides: list[str] = field(default_factory=list)
    """What the person said while the agent worked."""
    commands: dict[str, Command] = field(default_factory=dict)
    commits: list[str] = field(default_factory=list)

    @property
    def requests(self) -> list[str]:
        return [text for text in (self.exchange.request, *self.asides) if text not in ("", REFERENCE, NO_REQUEST)]


@dataclass
class Outline:
    cwd: str = ""
    branch: str = ""
    title: str = ""
    """The one that a chat service gave the conversation."""
    messages: int = 0
    turns: list[str] = field(default_factory=list)
    spans: list[tuple[float, float]] = field(default_factory=list)
    models: Counter[str] = field(default_factory=Counter)
    requests: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    plans: list[str] = field(default_factory=list)
    """The names of the plans that were proposed or approved."""
    approved: dict[str, None] = field(default_factory=dict)
    about: dict[str, str] = field(default_factory=dict)
    """What the project is, by the name of the file that the agent read it in."""
    changed: dict[str, None] = field(default_factory=dict)
    read: dict[str, None] = field(default_factory=dict)
    checks: dict[str, None] = field(default_factory=dict)
    """Those that passed."""
    commits: dict[str, str] = field(default_factory=dict)
    _calls: dict[str, ToolCall] = field(default_factory=dict)
    _identity: bytearray = field(default_factory=bytearray)

    @property
    def is_empty(self) -> bool:
        """Whether nothing was asked, or only the client's commands and our own were run."""
        worked = self.requests and (self.changed or any(step.exchange.outcome or step.commands for step in self.steps))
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
        return hashlib.sha256(self._identity).hexdigest()[:16]

    def add(self, turn: Turn) -> Turn:
        """Takes in a turn and returns it, so that turns can stream on to the snapshot."""
        told = conclusions.exchange(turn.events)
        request, outcome = told.request[:_KEPT_CHARACTERS], told.outcome[:_KEPT_CHARACTERS]
        self.steps.append(Step(told._replace(request=request, outcome=outcome)))
        for event in turn.events:
            self._add(event)
            if isinstance(event, Reply) and event.text is told.outcome:
                self.steps[-1].answered_at = event.at
            elif isinstance(event, Notice) and event.text.startswith(TITLE) and not event.taken_back:
                self.title = event.text.removeprefix(TITLE)
        self._calls.clear()
        self.turns.append(turn.id)
        return turn

    def _add(self, event: Event) -> None:
        if isinstance(event, Place):
            self.cwd, self.branch = self.cwd or event.cwd, event.branch or self.branch
            return
        self._add_time(event.at)
        if (plan := plan_of(event)) and not event.taken_back and (name := titles.plan_name(plan.heading)):
            self.plans.append(name)
            if isinstance(event, Prompt):
                self.steps[-1].plan, self.approved[name] = name, None
        if isinstance(event, Prompt):
            self.requests.append(clip(one_line(event.text), 400))
            if event.mid_turn and not event.taken_back and event.text is not self.steps[-1].exchange.request:
                self.steps[-1].asides.append(self.requests[-1])
        elif isinstance(event, Reply) and not event.subagent:
            self.models[event.model] += bool(event.model)
        elif isinstance(event, ToolCall):
            self._calls[event.call] = event
        elif isinstance(event, ToolResult) and event.call in self._calls:
            self._add_result(self._calls.pop(event.call), event)
        if isinstance(event, Prompt | Reply | ToolCall | ToolResult):
            self.messages += not event.subagent
            self._identity += f"{event.id}\n".encode()

    def _add_time(self, at: float) -> None:
        if at <= 0:
            return
        if not self.spans or at > self.end + BREAK_SECONDS:
            self.spans.append((at, at))
        elif at > self.end:
            self.spans[-1] = (self.spans[-1][0], at)

    def _add_result(self, call: ToolCall, result: ToolResult) -> None:
        if result.refused:
            return
        path = call.input.get("file_path") or call.input.get("notebook_path")
        if (command := shell.command_of(call)) and result.text != REFERENCE:
            self._add_command(command, result)
        elif (plan := plan_of(call)) and not (result.failed or call.taken_back):
            self.approved |= dict.fromkeys(filter(None, [titles.plan_name(plan.heading)]))
        elif isinstance(path, str) and not result.failed:
            if call.name in CHANGES:
                self.changed[self.relative(path)] = None
            elif call.name == "Read":
                self.read[self.relative(path)] = None
                if self.relative(path) in introduction.FILES and not call.input.get("offset"):
                    self.about[self.relative(path)] = introduction.of(result.text)

    def _add_command(self, command: str, result: ToolResult) -> None:
        step, found = self.steps[-1], list(checks.in_command_line(command, self.cwd))
        shown = " && ".join(found) or one_line(command[:1000]).removeprefix(f"cd {self.cwd} && ").replace(" 2>&1", "")
        shown = clip(shown.replace(os.path.join(self.cwd, ""), "") if len(self.cwd) > 1 else shown, 120)
        error = step.commands[shown].error if shown in step.commands else ""
        if result.failed:
            error = clip((shell.error_lines(result.text) or result.text.strip().splitlines() or ["?"])[-1], 160)
        else:
            self.checks |= dict.fromkeys(found)
        is_routine = not found and (bool(_ROUTINE.match(shown)) or "\n" in command or shell.only_looks(command))
        step.commands[shown] = Command(error, result.failed, 2 if found else 0 if is_routine else 1)
        made = shell.commits(command, result.text)
        self.commits |= made
        step.commits += made.values()

    def relative(self, path: str) -> str:
        return path.removeprefix(os.path.join(self.cwd, "")) if self.cwd else path
