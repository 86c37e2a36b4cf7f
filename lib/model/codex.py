"""`codex exec`, with no shell, in a read-only sandbox around an empty folder."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from lib.model.call import Call, KeyNotSet, ModelFailure
from lib.model.client import ClientProgram, Option, json_object, optional, required
from lib.model.codex_provider import carry_over, user_settings
from lib.toml_edit import inline_toml

STDIN_CHARACTERS = 1_048_576

_FEATURES_OFF = (
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "image_generation",
    "memories",
    "shell_snapshot",
    "sleep_tool",
    "unbounded_connection_retries",
)
_FEATURES_OFF_IN_ANY_SPELLING = ("hooks", "plugins", "view_image")
_SETTINGS = (
    "approval_policy=never",
    "project_doc_max_bytes=0",
    "agents.enabled=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "analytics.enabled=false",
)
# Codex sends the body of any skill that the text names as `$name`. A full-width sign names none.
_SKILL_SIGN = re.compile(r"\$(?=[\d_-]{0,64}[A-Za-z])")
_DEFUSED_SIGN = re.compile(r"(?:＄|(?<!\\)\\u[fF]{2}04)(?=[\d_-]{0,64}[A-Za-z])")


def complete(call: Call) -> str:
    if len(call.text) > STDIN_CHARACTERS:
        message = f"Codex takes at most {STDIN_CHARACTERS:,} characters; lower `context_tokens`."
        raise ModelFailure("too-long", message, sent=False)
    settings = user_settings()
    provider, variables = carry_over(settings)
    with tempfile.TemporaryDirectory(prefix="episodic-") as scratch:
        empty, schema, instructions, answer = (Path(scratch, name) for name in ("empty", "schema", "role", "answer"))
        empty.mkdir()
        schema.write_text(json.dumps(call.schema), "utf-8")
        instructions.write_text(call.instructions, "utf-8")
        with_schema = optional("--output-schema", str(schema))
        with_instructions = optional("-c", f"model_instructions_file={inline_toml(str(instructions))}")
        options = [
            required("exec"),
            *_confinement(call, settings),
            *provider,
            *_model(call, settings),
            optional("-C", str(empty)),
            with_schema,
            with_instructions,
            required("-o", str(answer)),
            required(*call.config.codex_args, "-"),
        ]

        def prompt(accepted: Sequence[Option]) -> str:
            text = call.text if with_instructions in accepted else f"{call.text}\n\n{call.instructions}"
            return _SKILL_SIGN.sub("＄", text if with_schema in accepted else text + call.schema_in_words)

        _check(call, _client(call).run(call, options, prompt, empty, variables))
        return _DEFUSED_SIGN.sub("$", answer.read_text("utf-8", "replace")) if answer.exists() else ""


def account(call: Call) -> str:
    client, settings = _client(call), user_settings()
    program = f"Codex ({client.program()})"
    if any("model_provider" in word or word == "--oss" for word in call.config.codex_args):
        return f"{program}, through the provider that `codex_args` names"
    if (provider := settings.get("model_provider", "openai")) != "openai":
        return f"{program}, through your provider {provider!r}"
    done = client.status("login", "status")
    if done.returncode:
        return f"{program}, which is not logged in yet (run `codex login`)"
    login = re.search(r"Logged in using ([\w ]+)", done.stdout + done.stderr)
    return f"{program}, logged in with {login[1].strip()}" if login else f"{program}, on its own login"


def _client(call: Call) -> ClientProgram:
    return ClientProgram("Codex", "codex", call.config.codex_binary)


def _confinement(call: Call, settings: dict[str, Any]) -> list[Option]:
    servers_off = (required("-c", f"mcp_servers.{name}.enabled=false") for name in settings.get("mcp_servers", {}))
    older_search = required("-c", f"tools.web_search={inline_toml(call.web_search)}")
    return [
        required("-s", "read-only"),
        Option(("--disable", "shell_tool"), (required("-c", "features.shell_tool=false"),)),
        Option(("--ignore-user-config",), (*servers_off, optional("-c", "notify=[]"))),
        Option(("-c", f"web_search={'live' if call.web_search else 'disabled'}"), (older_search,)),
        *(optional(flag) for flag in ("--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--json")),
        *(
            Option(("--disable", feature), (optional("-c", f"features.{feature}=false"),))
            for feature in _FEATURES_OFF_IN_ANY_SPELLING
        ),
        *(optional("--disable", feature) for feature in _FEATURES_OFF),
        *(optional("-c", setting) for setting in _SETTINGS),
    ]


def _model(call: Call, settings: dict[str, Any]) -> list[Option]:
    effort = optional("-c", f"model_reasoning_effort={call.config.codex_effort}")
    model = call.model or settings.get("model")
    if not model or any(word.partition("=")[0] in ("-m", "--model") for word in call.config.codex_args):
        return [effort]
    return [effort, required("-m", model) if call.model else required("-c", f"model={inline_toml(model)}")]


def _check(call: Call, done: CompletedProcess[str]) -> None:
    """Raises ModelFailure if the run failed.

    `error` events also report retries that went well, so only a failed turn or the exit status is final.
    """
    events = [json_object(line) for line in done.stdout.split("\n")]
    failed = [str(event.get("error", {}).get("message")) for event in events if event.get("type") == "turn.failed"]
    if not failed and not done.returncode:
        return
    errors = [str(event.get("message")) for event in events if event.get("type") == "error"]
    said = (failed or errors or [done.stderr or f"exit status {done.returncode}"])[-1]
    if not done.stdout and re.match(r"error: unexpected argument|error loading config|error: unknown", said, re.I):
        cure = "check `codex_args` and Codex's own config.toml"
        raise ModelFailure("setup", f"Codex refused its settings ({call.quotable(said)}); {cure}.")
    status = re.search(r"status:? (\d{3})\b", said)
    if "missing environment variable" in said.lower():
        raise KeyNotSet(f"Codex has no key ({call.quotable(said)}); set that variable where your agent starts.")
    raise call.failure("Codex", said, "run `codex login`", int(status[1]) if status else None)
