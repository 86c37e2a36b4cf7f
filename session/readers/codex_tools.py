"""Converts Codex's tool calls to the names that all readers share."""

import re
import shlex
from typing import Any

from session.readers import lines
from session.readers.values import arguments, prose, string, table

NamedCall = tuple[str, dict[str, Any]]

_SHELLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_SCRIPTED = re.compile(r'tools\.(?:exec_command\(\s*\{\s*"?cmd"?\s*:|(apply_patch)\()\s*("(?:[^"\\]|\\.)*")')
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_FAILED = ("Script failed", "apply_patch verification failed", "exec_command failed", "failed in sandbox", "aborted")


def command_line(command: object) -> str:
    """Returns a command without the `bash -lc` around it."""
    if not isinstance(command, list):
        return string(command)
    words = [string(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c", "-Command") else shlex.join(words)


def direct(name: str, given: object) -> list[NamedCall]:
    """Converts a call that the model made by name. A patch becomes one call for each file."""
    values = arguments(given)
    if name in _SHELLS:
        command = command_line(values.get("cmd") or values.get("command"))
        patch = _patch(command.replace("'\"'\"'", "'")) if command.startswith("apply_patch") else []
        return patch or [("Bash", {"command": command})]
    if name == "view_image":
        return [("Read", {"file_path": string(values.get("path"))})]
    if name == "apply_patch" and (patch := _patch(string(values.get("input")))):
        return patch
    return [("AskUserQuestion" if name == "request_user_input" else name or "tool", values)]


def scripted(script: str) -> list[NamedCall]:
    """Returns the commands and patches that can be seen in a piece of JavaScript."""
    calls: list[NamedCall] = []
    for patch, literal in _SCRIPTED.findall(script):
        text = string(lines.decode(lines.ANY, literal))
        calls += _patch(text) if patch else [("Bash", {"command": text})]
    return calls or [("exec", {"input": script})]


def _patch(text: str) -> list[NamedCall]:
    parts = _PATCHED_FILE.split(text.partition("*** End Patch")[0])
    return [_change(how.lower(), path, diff) for how, path, diff in zip(*(parts[n::3] for n in (1, 2, 3)), strict=True)]


def _change(how: str, path: str, diff: str) -> NamedCall:
    old, new = ("\n".join(line[1:] for line in diff.split("\n") if line.startswith(sign)) for sign in "-+")
    if how == "add":
        return "Write", {"file_path": path, "content": new}
    return "Edit", {"file_path": path, "old_string": old, "new_string": new} | (
        {"deleted": True} if how == "delete" else {}
    )


def finished(kind: str, item: dict[str, Any]) -> tuple[list[NamedCall], str, bool]:
    """Reads Codex's report of finished work. Returns the calls, the output, and whether it failed."""
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code")) or item.get("success") is False
    if kind in ("CommandExecution", "exec_command_end"):
        return [("Bash", {"command": command_line(item.get("command"))})], string(item.get("aggregated_output")), failed
    if kind in ("FileChange", "patch_apply_end"):
        changes = [_reported_change(path, table(change)) for path, change in table(item.get("changes")).items()]
        return changes, string(item.get("stdout")) + string(item.get("stderr")), failed
    if kind in ("McpToolCall", "mcp_tool_call_end"):
        call, result = table(item.get("invocation")) or item, table(item.get("result"))
        name, answer = f"mcp__{call.get('server')}__{call.get('tool')}", table(result.get("Ok")) or result
        failed = failed or bool(answer.get("isError")) or "Err" in result
        return [(name, arguments(call.get("arguments")))], prose(answer.get("content") or result.get("Err")), failed
    if kind in ("WebSearch", "Extension", "web_search_end") and item.get("query"):
        return [("WebSearch", {"query": string(item["query"])})], "", failed
    return [], "", False


def _reported_change(path: str, change: dict[str, Any]) -> NamedCall:
    if change.get("type") == "add":
        return "Write", {"file_path": path, "content": string(change.get("content"))}
    return _change(string(change.get("type")), path, string(change.get("unified_diff")))


def output(value: object) -> tuple[str, bool]:
    """Returns a direct call's output without its envelope, and whether the call failed."""
    text = prose(value)
    if text.startswith('{"output"') and (wrapped := table(lines.decode(lines.ANY, text))):
        return string(wrapped.get("output")), bool(table(wrapped.get("metadata")).get("exit_code"))
    header, found, rest = text.partition("\nOutput:\n")
    if found and len(header) < 300:
        code = _EXIT.search(header)
        return rest.lstrip("\n"), code[1] != "0" if code else header.startswith(_FAILED)
    return text, text.startswith(_FAILED)


def answers(text: str) -> str:
    """Returns what the person chose or typed in answer to a question."""
    given = table(table(lines.decode(lines.ANY, text)).get("answers"))
    return "\n".join(prose(table(answer).get("answers")) for answer in given.values()).strip()
