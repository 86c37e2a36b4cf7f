"""Reads shell commands and their output."""

import re

from session.events import ToolCall

_SHOWS = r"cat|sed|nl|head|tail|env|printenv|git (?:diff|show)"
_SHOWS_FILES = re.compile(rf"(?:^|&&|[;\n])\s*(?:{_SHOWS})\b")
_LOOKS = re.compile(rf"\s*(?:{_SHOWS}|cd|pwd|echo|ls|tree|find|grep|rg|wc|sort|git (?:status|log))(?: |$)")
_MORE_THAN_LOOKING = re.compile(r"(?<!2)>|<<|\bsed -i| -exec| -delete|\benv .|\.log\b|\blogs?/")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_ERROR = re.compile(
    r"Error|Exception|\berror\b|\bfatal\b|\bpanic\b|\bFAIL(?:ED|:)"
    r"|^\S+\.\w+:\d+:\d+: (?!warning|note)"  # a compiler's or linter's message need not say "error"
)
_PANIC = re.compile(r"^(?:panic|fatal error): .*|^thread .* panicked at .*(?:(?<=:)\n.*)?", re.MULTILINE)
_COMMITS = re.compile(r"\bgit\b.* (?:commit|revert|cherry-pick)\b")
_ANNOUNCED = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_LOGGED = re.compile(r"^([0-9a-f]{7,40}) (?:\(HEAD[^)\n]*\) )?(.+)", re.MULTILINE)


def command_of(call: ToolCall | None) -> str:
    """Returns a shell call's command, or "" for any other tool."""
    return str(call.input.get("command", "")) if call and call.name == "Bash" else ""


def shows_files(command: str) -> bool:
    """Whether the command's output may end in a file's contents."""
    return bool(_SHOWS_FILES.search(command))


def only_looks(command: str) -> bool:
    """Whether the command only looks around the project. Reading a log counts as work, since it finds errors."""
    bare = _QUOTED.sub("", command).strip()
    return all(map(_LOOKS.match, re.split(r"&&|\|\|?|[;\n]", bare))) and not _MORE_THAN_LOOKING.search(bare)


def error_lines(output: str) -> list[str]:
    return [line.strip() for line in output.splitlines() if _ERROR.search(line)]


def panic(output: str) -> re.Match[str] | None:
    """Finds the message with which a Go or Rust program crashed. A long stack follows it."""
    return _PANIC.search(output) if "panic" in output or "fatal error" in output else None


def commits(command: str, output: str) -> dict[str, str]:
    """Returns the subjects of the commits that a command made, by hash.

    `commit -q` prints none, so the output of a `git log` that follows is read too.
    """
    if not _COMMITS.search(command):
        return {}
    quoted = (entry for entry in _LOGGED.findall(output) if re.search(rf"[\"'\n]{re.escape(entry[1])}[\"'\n]", command))
    return dict(_ANNOUNCED.findall(output) or list(quoted)[:1])
