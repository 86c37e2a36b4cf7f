"""Finds the errors in a command's output. A pipe hides the command's exit status, but not its complaint."""

import re

_FORMS = (
    r"(?:E +)?[\w.]*(?:Error|Exception)\b.{0,20}: ",  # Python, JavaScript, Java
    r"(?i:error|fatal|panic)(?: \w+)?[:\[]|ERROR |(?:エラー|错误|錯誤|致命的)[:：]",
    r"(?:--- )?FAIL(?:ED|URE)?[: \t]|not ok \d|[✕✗✘×●] \S|E   +\S",  # test runners
    r"[^\s:]+\.\w+:\d+:\d+(?::| -) \S|(?<=[ \t])[\w.-]+\.\w+:\d+: \S",  # compilers and linters; Go's tests
    r"[^\s:]+(?::\d+|\(\d+,\d+\)): (?:fatal |error|warning)|\d+:\d+ +error ",  # mypy, tsc, ESLint
    r"npm (?:ERR!|error)|ERR_\w+|g?make(?:\[\d+\])?: \*\*\*|thread '.*' panicked|Caused by: |CONFLICT \(",
    r"\S+: .{0,200}(?:command not found|[Nn]o such file or directory|[Pp]ermission denied|[Cc]onnection refused)",
)
_TASK = r"(?:\[[\w:./@ -]{1,40}\]|[\w@/.-]{1,40}:[\w:-]{1,30}:(?= )|[\w.-]{1,40} *[>|](?= ))?"
"""The label that a task runner puts before each line."""
_ERROR = re.compile(rf"(?m)^{_TASK}[ \t]*(?:{'|'.join(_FORMS)}).*")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PRINTS_FILES = re.compile(r"(?:cd \S+ && )?(?:git (?:grep|show|diff)|grep|rg|ag)\b[^;&]*$")


def find(command: str, output: str) -> str:
    """Returns the lines of `output` that are errors. What a search or a diff prints is only source code."""
    return "" if _PRINTS_FILES.match(command) else "\n".join(_ERROR.findall(_COLOUR.sub("", output)))
