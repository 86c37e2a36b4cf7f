"""Converts Copilot's and Bob's tools to the names that all readers share."""

import posixpath
from typing import Any

from session.readers.values import arguments, string

_NAMES = {
    "Bash": "bash powershell run_in_terminal execute_command",
    "Read": "view read_file copilot_readFile",
    "Write": "create create_file write_file write_to_file",
    "Edit": "edit str_replace replace_string_in_file insert_edit_into_file "
    "apply_diff search_and_replace insert_content",
    "Grep": "grep rg grep_search search_files",
    "Glob": "glob file_search",
    "AskUserQuestion": "ask_user ask_followup_question",
    "Skill": "skill",
}
_SHARED = {name: shared for shared, names in _NAMES.items() for name in names.split()}
_KEYS = {
    "file_path": "path filePath",
    "old_string": "old_str oldString search",
    "new_string": "new_str newString replace diff code",
    "content": "file_text",
}
_SHARED_KEYS = {key: shared for shared, keys in _KEYS.items() for key in keys.split()}


def shared(name: object, given: object, cwd: str) -> dict[str, Any]:
    """Returns the `name` and `input` of a ToolCall."""
    tool, values = _SHARED.get(string(name), string(name) or "tool"), arguments(given)
    if tool == "use_mcp_tool":
        tool = f"mcp__{string(values.get('server_name'))}__{string(values.get('tool_name'))}"
        values = arguments(values.get("arguments"))
    if tool in ("Read", "Write", "Edit"):
        values = {_SHARED_KEYS.get(key, key): value for key, value in values.items()}
        if path := string(values.get("file_path")):
            values["file_path"] = posixpath.join(cwd, path)
    return {"name": tool, "input": values}
