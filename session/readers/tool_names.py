"""Converts other agents' tools to the names that all readers share."""

import posixpath
import re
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
    "ToolSearch": "tool_search GetMcpTools GetDynamicTools",
}
_SHARED = {name: shared for shared, names in _NAMES.items() for name in names.split()}
_KEYS = {
    "file_path": "path filePath absolute_path",
    "old_string": "old_str oldString oldText search",
    "new_string": "new_str newString newText replace diff code",
    "content": "file_text",
}
_SHARED_KEYS = {key: shared for shared, keys in _KEYS.items() for key in keys.split()}
_MCP_CALLERS = {
    "use_mcp_tool": ("server_name", "tool_name"),
    "CallMcpTool": ("server", "toolName"),
    "CallDynamicTool": ("namespace", "toolName"),
}
"""The tools through which Bob and Cursor call a server's tools, with the keys that name the server and the tool."""
_LOOKS_UP_TOOLS = re.compile(r"(?<![\w.])(?:api|search|searchTools|describeTool|describeNamespace)\(")
_USES_TOOLS = re.compile(r"\btools\b|\bfetch\(")


def shared(name: object, given: object, cwd: str) -> dict[str, Any]:
    """Returns the `name` and `input` of a ToolCall."""
    tool, values = _unwrapped(string(name), arguments(given))
    tool = _SHARED.get(tool, tool or "tool")
    if tool in ("codemode", "execute") and "code" in values:  # a script that calls tools, as Codex's `exec` is
        only_looks = _LOOKS_UP_TOOLS.search(code := string(values["code"])) and not _USES_TOOLS.search(code)
        tool, values = "ToolSearch" if only_looks else "exec", {"input": values["code"]}
    if tool in ("Read", "Write", "Edit"):
        values = _with_shared_keys(values)
        if edits := [_with_shared_keys(edit) for edit in tables(values.pop("edits", None))]:
            tool, values = ("Edit", values | edits[0]) if len(edits) == 1 else ("MultiEdit", values | {"edits": edits})
        if path := string(values.get("file_path")):
            values["file_path"] = posixpath.join(cwd, path)
    return {"name": tool, "input": values}


def _unwrapped(name: str, values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Returns the name and input of the tool that is really called, if this one only passes the call on."""
    if name == "tool_call":  # Qwen Code's
        name = string(values.get("name"))
    elif name in _MCP_CALLERS:
        server, tool = (string(values.get(key)) for key in _MCP_CALLERS[name])
        # Cursor prefixes the servers in the user's settings, and has a namespace for its own tools.
        name = tool if server == "cursor" else f"mcp__{server.removeprefix('user-')}__{tool}"
    else:
        return name, values
    return name, arguments(values.get("arguments"))


def _with_shared_keys(values: dict[str, Any]) -> dict[str, Any]:
    return {_SHARED_KEYS.get(key, key): value for key, value in values.items()}
