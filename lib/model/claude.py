"""`claude -p`, with no tools, hooks, plugins or saved session."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lib.model import answers
from lib.model.call import Call, cause_of
from lib.model.client import ClientProgram, Option, json_object, optional, required

_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@/path` in the text would send that file
    "CLAUDE_CODE_MAX_RETRIES": "1",  # the queue does the retrying
    "DISABLE_AUTOUPDATER": "1",
}


def complete(call: Call) -> str:
    with_schema = optional("--json-schema", json.dumps(call.schema))
    options = [
        required("-p"),
        # Not --bare, which never reads a subscription's login.
        Option(("--safe-mode",), (required("--setting-sources", ""),)),
        # Refused where an administrator manages the MCP servers. Their tools are then hidden from the model.
        Option(("--strict-mcp-config",), (required("--disallowedTools", "mcp__*"),)),
        required("--tools", "WebSearch" if call.web_search else ""),
        *([required("--allowedTools", "WebSearch")] if call.web_search else []),
        *([required("--model", call.model)] if call.model else []),
        optional("--no-session-persistence"),
        required("--system-prompt", call.instructions),
        required("--output-format", "json"),
        with_schema,
    ]

    def prompt(accepted: Sequence[Option]) -> str:
        return call.text if with_schema in accepted else call.text + call.schema_in_words

    variables = _VARIABLES | ({} if call.config.thinking else {"MAX_THINKING_TOKENS": "0"})
    with tempfile.TemporaryDirectory(prefix="episodic-") as empty:
        done = _client(call).run(call, options, prompt, Path(empty), variables)
    result = _result(done.stdout)
    if result.get("subtype") == "error_max_structured_output_retries":
        raise answers.invalid("had the wrong shape each time")
    said = str(result.get("result") or done.stderr or f"exit status {done.returncode}")
    logged_out = not result and cause_of(done.stdout) == "login"  # some versions say so in plain text, and exit 0
    if done.returncode or result.get("is_error") or logged_out:
        said = done.stdout if logged_out else said
        raise call.failure("Claude Code", said, "run `claude auth login`", result.get("api_error_status"))
    return json.dumps(result["structured_output"]) if "structured_output" in result else str(result.get("result", ""))


def _result(printed: str) -> dict[str, Any]:
    """Returns the final message of the output.

    With the user's `verbose` setting, it comes in a list of all the messages.
    """
    try:
        value = json.loads(printed)
    except ValueError:
        return {}
    if isinstance(value, list):
        value = next((one for one in reversed(value) if isinstance(one, dict) and one.get("type") == "result"), {})
    return value if isinstance(value, dict) else {}


def account(call: Call) -> str:
    client = _client(call)
    program = f"Claude Code ({client.program()})"
    status = json_object(client.status("auth", "status").stdout)
    if status.get("loggedIn") is False:
        return f"{program}, which is not logged in yet (run `claude auth login`)"
    if source := status.get("apiKeySource"):
        return f"{program}, billed to the API key from {source}"
    login = status.get("email") or status.get("authMethod")
    return f"{program}, logged in with {login}" if login else f"{program}, on its own login"


def _client(call: Call) -> ClientProgram:
    return ClientProgram("Claude Code", "claude", call.config.claude_binary)
