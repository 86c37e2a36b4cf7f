"""Shows each of Codex's tool calls once, though a rollout has it as an item, as an event when it is over, or both."""

from collections.abc import Callable
from typing import Any

from session.events import ToolCall, ToolResult
from session.readers import codex_tools as tools
from session.readers.values import prose, string


class ToolCallTracker:
    def __init__(self, add: Callable[..., None]) -> None:
        self.add = add
        self.direct: dict[str, str] = {}
        """The tool of each call that was made by name, since an event reports it again."""
        self.unanswered: dict[str, list[str]] = {}
        self.scripts: dict[str, str] = {}
        """JavaScript of which no event has yet said what it ran."""
        self.running: dict[str, str] = {}
        """Commands that outlived their script, and the call that already shows each."""

    def called(self, item: dict[str, Any]) -> None:
        call, space, name = (string(item.get(key)) for key in ("call_id", "namespace", "name"))
        if item.get("type") == "custom_tool_call" and name == "exec":
            self.scripts[call] = string(item.get("input"))
            return
        name = f"{space.rstrip('_')}__{name.lstrip('_')}" if space.startswith("mcp__") else name or "local_shell"
        calls = tools.direct(name, item.get("arguments") or item.get("input") or item.get("action"))
        self.direct[call] = calls[0][0]
        self.unanswered[call] = self._show(call, calls)

    def returned(self, item: dict[str, Any]) -> str:
        """Adds a call's result. Returns the person's answer, if the call was a question."""
        call, (text, failed) = string(item.get("call_id")), tools.output(item.get("output"))
        if call in self.scripts:
            calls = tools.scripted(self.scripts.pop(call))
            self.unanswered[call] = self._show(call, calls)
            if not failed and (command := string(calls[0][1].get("command"))):
                self.running[command] = call
        for name in self.unanswered.pop(call, ()):
            self.add(ToolResult, call=name, text=text, failed=failed)
        if call in self.direct and "\nProcess running with session ID" in prose(item.get("output"))[:200]:
            self.direct[call] = "running"
        return tools.answers(text) if self.direct.get(call) == "AskUserQuestion" else ""

    def reported(self, kind: str, event: dict[str, Any]) -> None:
        call = string(event.get("call_id") or event.get("id"))
        calls, text, failed = tools.finished(kind, event)
        if not calls or self.direct.get(call, "running") != "running":
            return
        self.scripts.clear()
        shown = call if call in self.direct else self.running.pop(string(calls[0][1].get("command")), "")
        for name in [shown] if shown else self._show(call, calls):
            self.add(ToolResult, call=name, text=text, failed=failed)

    def show_scripts(self) -> None:
        """Adds the calls of scripts that never returned. Called at the end of a turn."""
        for call, script in self.scripts.items():
            self._show(call, tools.scripted(script))
        self.scripts.clear()

    def _show(self, call: str, calls: list[tools.NamedCall]) -> list[str]:
        names = [f"{call}+{n}" if n else call for n in range(len(calls))]
        for name, (tool, given) in zip(names, calls, strict=True):
            self.add(ToolCall, call=name, name=tool, input=given)
        return names
