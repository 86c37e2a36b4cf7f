"""Reads a session's tool calls: the files that it changed, its checks, what failed, and its list of tasks."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import Literal

import msgspec

from lib import programs
from lib.text import clip, one_line
from session import shell
from session.capture.own_traffic import REFERENCE
from session.events import CHANGES, Event, ToolCall, ToolResult
from session.readers.values import tables

_RUNNER = (
    r"(?:go|cargo|npm|pnpm|yarn|bun|deno|mise|make|just|task|nix|dotnet|mvn|swift|mix|rake|turbo|bazel|\S*gradlew?)"
)
_CHECK = re.compile(
    r"(?:\w+=\S* |(?:time|timeout \w+|npx|bunx|uvx?|poetry|bundle|pnpm|run|exec|python3? -m|mise x --) )*"
    rf"(?:{_RUNNER} (?:\S+ ){{0,3}}?(?:test|lint|build|check|vet|clippy|typecheck|type-check|verify|ci)\b"
    r"|(?:\S*/)?(?:pytest|unittest|jest|vitest|tsc|eslint|biome|ruff check|mypy|pyright|rspec|phpunit"
    r"|golangci-lint|ctest|tox|shellcheck|xcodebuild|playwright test|nix-build|(?:run[-_])?tests?\.sh|tests?/run)\b)"
)
_FAILURE = re.compile(
    r"^[ \t]*(?:\[[\w:-]+\] )?(?:--- FAIL|FAIL\b|FAILED\b|ERROR\b|error(?:\[\w+\])?:|panic:"
    r"|\S+\.\w+:\d+:\d+: (?!warning)).*|.*\b(?:[1-9]\d* (?:failed|failing)|error TS\d+)\b.*",
    re.MULTILINE,
)
_COMMITS = re.compile(r"\bgit(?: -[cC] \S+)* commit\b")
_COMMITS_ALL = re.compile(r" commit (?:-a|--all)")
_ADDS = re.compile(r"\bgit(?: -[cC] \S+)* add ([^;&|\n]+)")


class File(msgspec.Struct):
    path: str
    state: Literal["committed", "uncommitted", "no change left", "no commit seen", "outside the project"]


class Check(msgspec.Struct):
    command: str
    passed: bool
    error: str
    edited_since: bool = False


def _error(output: str) -> str:
    lines = _FAILURE.findall(output) or shell.error_lines(output) or output.strip().splitlines()[-1:]
    return clip(one_line(" / ".join(list(dict.fromkeys(lines))[:2])), 200)


def _steps(command: str) -> list[str]:
    """Splits a command line into its commands, without here-documents, filters and redirections."""
    steps = re.split(r"&&|\|\||[;\n]", command.partition("<<")[0])
    return [one_line(re.sub(r" (?:\| |\d?>).*", "", step)) for step in steps]


@dataclass
class Actions:
    root: str
    files: dict[str, File] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """The commands that failed and never passed afterwards, and what the user declined."""
    commits: dict[str, str] = field(default_factory=dict)
    tasks: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The agent's own list: each task's text and status."""
    _added: list[str] = field(default_factory=list)

    def read(self, events: Iterable[Event]) -> None:
        calls: dict[str, ToolCall] = {}
        for event in events:
            if isinstance(event, ToolCall):
                calls[event.call] = event
            elif isinstance(event, ToolResult) and event.text != REFERENCE and (call := calls.pop(event.call, None)):
                self._add(call, event)

    def _add(self, call: ToolCall, result: ToolResult) -> None:
        command, path = shell.command_of(call), call.input.get("file_path") or call.input.get("notebook_path")
        if result.refused:
            if command or call.name in CHANGES:
                action = clip(one_line(command), 120) if command else f"edit {self._relative(str(path))}"
                self.failures[action] = "not allowed to run"
        elif command and "Sibling tool call errored" not in result.text[:100]:
            self._add_command(command, result)
        elif call.name in CHANGES and isinstance(path, str) and not result.failed:
            self._add_edit(self._relative(path))
        elif not result.failed and (not call.subagent or call.name == "TaskUpdate"):
            self._add_tasks(call, result)

    def _relative(self, path: str) -> str:
        return path.removeprefix(os.path.join(self.root, ""))

    def _add_edit(self, path: str) -> None:
        self.files.pop(path, None)
        self.failures.pop(f"edit {path}", None)
        self.files[path] = File(path, "outside the project" if os.path.isabs(path) else "no commit seen")
        for check in self.checks.values():
            check.edited_since |= not os.path.isabs(path)

    def _add_command(self, command: str, result: ToolResult) -> None:
        steps = _steps(command)
        made = shell.commits(command, result.text)
        self.commits |= made
        for arguments in _ADDS.findall(command.replace("\\\n", " ")):
            self._added += [self._relative(word.strip("'\"")).removeprefix("./") for word in arguments.split()]
        if made or (_COMMITS.search(command) and not result.failed):
            self._commit(is_all=bool(_COMMITS_ALL.search(command)))
        if checks := [step for step in steps if _CHECK.match(step)]:
            if "running in background" in result.text[:100]:
                return
            name, failed = clip(" && ".join(checks), 120), result.failed or bool(_FAILURE.search(result.text))
            for earlier in [key for key in self.checks if key == name or (not failed and key in checks)]:
                del self.checks[earlier]
            self.checks[name] = Check(name, not failed, _error(result.text) if failed else "")
        elif not result.subagent and not shell.only_looks(command):
            name = clip(one_line(command), 120)
            if result.failed:
                self.failures[name] = _error(result.text)
            else:  # the same subcommand has worked since
                self.failures = {k: v for k, v in self.failures.items() if k.split()[:3] != name.split()[:3]}

    def _commit(self, is_all: bool) -> None:
        """Marks the changed files as committed: those that `git add` named, or all if it named none."""
        added, self._added = self._added, []
        is_all = is_all or not added or not {".", "", "-A", "--all", "-u", self.root}.isdisjoint(added)
        for file in self.files.values():
            is_named = any(fnmatch(f"/{file.path}/", f"*/{word.rstrip('/')}/*") for word in added)
            if file.state == "no commit seen" and (is_all or is_named):
                file.state = "committed"

    def _add_tasks(self, call: ToolCall, result: ToolResult) -> None:
        given = call.input
        if call.name in ("TodoWrite", "update_plan"):
            listed = enumerate(tables(given.get("todos") or given.get("plan")))
            self.tasks = {
                str(n): (str(one.get("content") or one.get("step")), str(one.get("status"))) for n, one in listed
            }
        elif call.name == "TaskCreate" and (number := re.search(r"#(\d+)", result.text)):
            self.tasks[number[1]] = str(given.get("subject", "")), "pending"
        elif call.name == "TaskUpdate" and (task := self.tasks.get(key := str(given.get("taskId")))):
            self.tasks[key] = task[0], str(given.get("status", task[1]))

    def ask_git(self, since: float) -> None:
        """Replaces what the transcript suggests about each file by what the checkout says now, if git can tell."""
        inside = [path for path in self.files if not os.path.isabs(path)]
        if not inside or not os.path.isdir(self.root) or not (git := programs.find("git")):
            return
        start = [str(git), "--no-optional-locks", "--literal-pathspecs", "-C", self.root]
        questions = (
            ["diff", "HEAD", "--name-only", "--relative"],
            ["ls-files", "--others"],
            ["log", f"--since=@{int(since)}", "--name-only", "--relative", "--format="],
        )
        with suppress(OSError, subprocess.SubprocessError):
            answers = [programs.run([*start, *one, "-z", "--", *inside], timeout=5) for one in questions]
            if any(answer.returncode for answer in answers):
                return
            changed, new, committed = (set(answer.stdout.split("\0")) for answer in answers)
            for file in map(self.files.__getitem__, inside):
                if file.path in changed | new:
                    file.state = "uncommitted"
                elif file.state != "committed":
                    file.state = "committed" if file.path in committed else "no change left"
