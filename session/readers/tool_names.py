"""Converts other agents' tools to the names that all readers share."""

import posixpath
from typing import Any

from session.readers.values import arguments, string, tables

_NAMES = {
    "Bash": "bash powershell run_in_terminal execute_command shell run_shell_command",
    "Read": "read view read_file copilot_readFile",
    "Write": "write create create_file write_file write_to_file",
    "Edit": "edit replace str_replace replace_string_in_file insert_edit_into_file "
    "apply_diff search_and_replace insert_content",
    "Grep": "grep rg search_file_content grep_search search_files",
    "Glob": "glob file_search",
    "AskUserQuestion": "ask_user ask_user_question question ask_followup_question",
    "Skill": "skill activate_skill",
    "Agent": "task agent subagent invoke_agent",
    "WebFetch": "webfetch web_fetch FetchURL",
    "WebSearch": "websearch web_search google_web_search",
    "TodoWrite": "todowrite todo_write write_todos",
    "ExitPlanMode": "exit_plan_mode",
}
_SHARED = {name: shared for shared, names in _NAMES.items() for name in names.split()}
_KEYS = {
    "file_path": "path filePath absolute_path",
    "old_string": "old_str oldString oldText search",
    "new_string": "new_str newString newText replace diff code",
    "content": "file_text",
}
_SHARED_KEYS = {key: shared for shared, keys in _KEYS.items() for key in keys.split()}


def shared(name: object, given: object, cwd: str) -> dict[str, Any]:
    """Returns the `name` and `input` of a ToolCall."""
    if name == "tool_call":  # Qwen Code calls most MCP tools through this one
        name, given = arguments(given).get("name"), arguments(given).get("arguments")
    tool, values = _SHARED.get(string(name), string(name) or "tool"), arguments(given)
    if tool == "use_mcp_tool":
        tool = f"mcp__{string(values.get('server_name'))}__{string(values.get('tool_name'))}"
        values = arguments(values.get("arguments"))
    if tool in ("codemode", "execute") and "code" in values:  # a script that calls tools, as Codex's `exec` is
        tool, values = "exec", {"input": values["code"]}
    if tool in ("Read", "Write", "Edit"):
        values = _with_shared_keys(values)
        if edits := [_with_shared_keys(edit) for edit in tables(values.pop("edits", None))]:
            tool, values = ("Edit", values | edits[0]) if len(edits) == 1 else ("MultiEdit", values | {"edits": edits})
        if path := string(values.get("file_path")):
            values["file_path"] = posixpath.join(cwd, path)
    return {"name": tool, "input": values}


def _with_shared_keys(values: dict[str, Any]) -> dict[str, Any]:
    return {_SHARED_KEYS.get(key, key): value for key, value in values.items()}
