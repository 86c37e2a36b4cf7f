"""Recognizes checks: the commands that build, test, lint or format a project. A session's file lists those it ran."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

Purpose = Literal["build", "test", "lint", "format"]
KEY = "checks"
"""The front-matter key."""
_MOST_CHARACTERS = 100
_LAUNCHERS = re.compile(
    r"(?:(?:\w+=\S*|time|timeout \S+|npx|bunx|uvx|python[\d.]* -m|(?:uv|poetry|pipenv|pdm|hatch) run"
    r"|(?:bundle|pnpm|direnv) exec(?: \.)?|nix develop(?: \S+)? (?:-c|--command)|(?:ba)?sh) )*"
)
_TASK_RUNNERS = re.compile(
    r"make|just|task|mise|rake|p?npm|yarn|bun|deno|turbo|nx|vp|go|cargo|swift|zig|dotnet|mix|mvnw?|gradlew?|sbt|nix"
    r"|cmake|cabal|stack|composer|flutter|dart|docker|next|vite|astro|xcodebuild|rails|darwin-rebuild|nixos-rebuild"
    r"|home-manager|bazel"
)
_TOOLS: dict[Purpose, str] = {
    "format": r"prettier|black|gofmt|rustfmt|nixfmt|alejandra|treefmt|oxfmt|ruff format|biome format",
    "lint": r"ruff|mypy|pyright|flake8|pylint|eslint|oxlint|biome|(?:vue-)?tsc|tsgo|golangci-lint|rubocop"
    r"|shellcheck|statix|deadnix|swiftlint|phpstan|pre-commit run",
    "test": r"pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|playwright test|node --test",
    "build": r"nix-build|ninja|webpack|make$",
}
_TASKS: dict[Purpose, str] = {
    "format": r"fmt|format",
    "lint": r"lint|clippy|vet|type-?check|check|analyze",
    "test": r"tests?|nextest|e2e|spec",
    "build": r"build|compile|assemble",
}
_NOT_A_TASK = re.compile(
    r" (?:--help|-h|--version|install|add|remove|uninstall|mod|get|exec|logs)(?: |$)|^(?:go|cargo) run"
)
_QUOTED = r"'[^']*'|\"[^\"]*\""
_SIMPLE_COMMAND = re.compile(rf"(?:{_QUOTED}|[<>]&|[^;&\n])+")
_BEFORE_OUTPUT = re.compile(rf"(?:{_QUOTED}|(?! \d?>)[^|>])*")


@lru_cache(1024)
def purpose(command: str) -> Purpose | None:
    """Returns what a simple command is for, or None if it is not a check."""
    command = _LAUNCHERS.sub("", re.sub(r"^cd \S+ && ", "", command), 1)
    path, *arguments = command.split(" ")
    program = path.rpartition("/")[2]
    if _NOT_A_TASK.search(command):
        return None
    for name, tools in _TOOLS.items():
        if re.match(rf"(?:{tools})(?: |$)", " ".join([program, *arguments])):
            return name
    is_script = "/" in path and not path.startswith(("/", "~", "$"))
    if _TASK_RUNNERS.fullmatch(program):
        named = [word for word in arguments if word == "--build" or not word.startswith("-")][:3]
    else:
        named = [program] * is_script
    found = (
        name for word in named for name, tasks in _TASKS.items() if re.search(rf"(?<![a-z])(?:{tasks})(?![a-z])", word)
    )
    return next(found, None)


def in_command_line(line: str, cwd: str) -> Iterator[str]:
    """Yields the checks in a command line, without what is done to their output.

    A `cd` to one of the project's folders stays. Commands that run outside `cwd`, or name a place there, are left out.
    """
    if line.startswith(("git ", "gh ")) and "&&" not in line:  # most commands, and none is a check
        return
    folder = ""
    for part in _SIMPLE_COMMAND.findall(line.partition("<<")[0][:2000].replace("\\\n", " ")):
        command = " ".join(_BEFORE_OUTPUT.findall(part.strip())[0].split())
        command = command.replace(f"{cwd}/", "./").replace(cwd, ".") if len(cwd) > 1 else command
        if command.startswith("cd "):
            folder = command[3:].strip("\"'").removeprefix("./")
        elif command and len(command) <= _MOST_CHARACTERS and purpose(command):
            whole = command if folder in ("", ".") else f"cd {folder} && {command}"
            if not re.search(r"[ =\"'][/~]|\$|\.\./", whole):
                yield whole
