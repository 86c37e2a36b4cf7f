"""Reads mistakes from a command's output: broken rules, and commands, flags or paths that do not exist.

Failing tests are left out, since the same test fails for a new reason each time.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lib.markdown import code
from lib.text import clip, one_line

_MOST_CHARACTERS, _LONGEST_LINE, _LONGEST_MESSAGE = 20_000, 400, 140
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PLACE = r"\S+\.\w+:\d+(?::\d+)?:"
_RULES = [
    re.compile(pattern)
    for pattern in (
        r"\berror (?P<name>(?:TS|CS)\d+): (?P<message>.+)",  # tsc, dotnet
        r"^error\[(?P<name>E\d+)\]: (?P<message>.+)",  # rustc
        r"\d+:\d+ +error +(?P<message>\S.*?) {2,}(?P<name>[@\w/-]+)$",  # ESLint
        rf"{_PLACE} error: (?P<message>.+?) +\[(?P<name>[\w-]+)\]$",  # mypy, gcc
        rf"(?:^|{_PLACE} )(?P<name>[A-Z]{{1,4}}\d{{3,4}}):? (?:\[\*\] )?(?P<message>[A-Z`a-z].+)",  # Ruff, Pylint
        rf"{_PLACE} [CWE]: (?:\[\w+\] )?(?P<name>\w+/\w+): (?P<message>.+)",  # RuboCop
        r"\^-*\^? (?P<name>SC\d+)(?: \(\w+\))?: (?P<message>.+)",  # ShellCheck
        r":\d+:\d+ (?P<name>lint/\w+/\w+)(?P<message>)",  # Biome
        r"`-D (?P<name>clippy::[\w-]+)`(?P<message>)",
        r"\S+\.\w+:\d+:\d+: (?P<message>.+) \((?!typecheck)(?P<name>[a-z][\w-]+)\)$",  # golangci-lint, SwiftLint
    )
]
_NAME = r"""['"`‘]?(?P<name>[^\s'"`‘’:]+)['"`’]?"""
_MISSING = [
    (kind, re.compile(pattern, re.IGNORECASE))
    for kind, pattern in (
        ("command", rf"command not found: {_NAME}$"),
        ("command", rf"(?:^|: ){_NAME}: (?:command not found|コマンドが見つかりません|未找到命令)$"),
        ("flag", rf"(?:unknown|unrecognized|invalid|unexpected) (?:flag|option|argument)s?:? (?=.?--?\w){_NAME}"),
        ("task", rf"(?:missing script:|no rule to make target) {_NAME}"),
        ("path", rf"cd:\d*:? no such file or directory: {_NAME}$"),
        ("path", rf"^(?:\S+: )?(?:line \d+: )?\w+: (?:cannot access )?{_NAME}: no such file or directory"),
    )
]
_HINT = re.compile(r"\d|clippy|not found|見つかり|未找到|no such|No such|option|flag|argument|ssing script|No rule")


class Mistake(NamedTuple):
    kind: str
    """`rule`, `command`, `flag`, `task` or `path`."""
    name: str
    shape: str
    """The first plain words of a rule's message, since one linter's name can stand for many checks."""
    message: str


def in_output(output: str, *, is_check: bool) -> Iterator[Mistake]:
    """Yields the mistakes that an output reports. Rules count only in a check's output, not in a file that is shown."""
    for line in _COLOUR.sub("", output[:_MOST_CHARACTERS]).splitlines():
        if len(line) > _LONGEST_LINE or not _HINT.search(line):
            continue
        line = line.strip()
        if is_check and (rule := next(filter(None, (pattern.search(line) for pattern in _RULES)), None)):
            has_code = any(map(str.isdigit, rule["name"]))
            words = [] if has_code else re.findall(r"(?<!\S)[a-z]+(?![^\s:,])", rule["message"])[:2]
            yield Mistake("rule", rule["name"], " ".join(words), clip(one_line(rule["message"]), _LONGEST_MESSAGE))
            continue
        for kind, pattern in _MISSING:
            if found := pattern.search(line):
                yield Mistake(kind, found["name"], "", clip(one_line(line), _LONGEST_MESSAGE))
                break


def instruction(mistake: Mistake, step: str) -> str:
    """Returns a line for CLAUDE.md or AGENTS.md. `step` is the command that reported the mistake most often."""
    name, command = code(mistake.name), code(step) if step else "this project's tools"
    example = f", such as {code(mistake.message)}" if mistake.message else ""
    return {
        "rule": f"Write code that passes {name} in {command}. Avoid what it reports{example}.",
        "command": f"Do not call {name}: it is not on the PATH here.",
        "flag": f"Do not pass {name} to {command}: there is no such option.",
        "task": f"Do not run the task {name}: this project has none of that name.",
        "path": f"Do not assume that {name} exists: that path is often not found.",
    }[mistake.kind]
