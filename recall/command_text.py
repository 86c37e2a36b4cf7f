"""A project's usual commands as text, for a terminal or an agent."""

import re

from lib.formats.checks import Purpose
from lib.markdown import code
from lib.memory import Memory
from recall import projects
from wiki import usual_commands
from wiki.usual_commands import UsualCommand

_ASKS_FOR: dict[Purpose, str] = {
    "build": r"\b(?:build|compil)|ビルド|コンパイル|构建|编译",
    "test": r"\btest|テスト|测试",
    "lint": r"\b(?:lint|type.?check|check)|リント|静的解析|型チェック|检查",
    "format": r"\b(?:format|fmt)|フォーマット|整形|格式",
}
_ASKS_FOR_ANY = r"\bcommands?\b|\bci\b|コマンド|命令"


def _line(one: UsualCommand, project: str = "") -> str:
    place, count = f"[{project}, command] " if project else "", len(one.sources)
    cited = f"passed in {count} sessions, last {one.sources[-1]}" if count > 1 else f"session {one.sources[0]}"
    return f"- {place}{one.purpose.capitalize()}: {code(one.command)} ({cited})"


def section(memory: Memory, project: str) -> str:
    """Returns a section for the project's knowledge base, or "" if its sessions ran no such command."""
    lines = [_line(one) for one in usual_commands.of(memory.public, project)]
    return "\n".join(["## Commands in use", *lines]) if lines else ""


def matching(memory: Memory, query: str, project: str | None) -> list[str]:
    """Returns a line for each command whose purpose or program a query names. With no project, all are searched."""
    query = query.lower()
    purposes = {purpose for purpose, words in _ASKS_FOR.items() if re.search(words, query)}
    wants_all, words = not purposes and re.search(_ASKS_FOR_ANY, query), set(re.findall(r"[a-z][a-z-]+", query))
    return [
        _line(one, name)
        for name in (projects.known(memory.public) if project is None else [project])
        for one in usual_commands.of(memory.public, name)
        if wants_all or one.purpose in purposes or (not purposes and one.command.partition(" ")[0] in words)
    ]
