"""Passes on the few of the user's Codex settings that say which model to reach, and how. The rest are never loaded."""

import os
from typing import Any

from lib import config
from lib.errors import BadSettings
from lib.model.call import ModelFailure
from lib.model.client import Option, optional, required
from lib.places import codex_home
from lib.toml_edit import inline_toml

_WHERE = ("model_provider", "openai_base_url", "chatgpt_base_url")
"""Without one of these, the text would go somewhere that the user did not choose."""
_HOW = (
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "oss_provider",
    "model_catalog_json",
    "model_context_window",
)


def user_settings() -> dict[str, Any]:
    try:
        settings = config.read_file(codex_home() / "config.toml")
    except BadSettings as error:
        raise ModelFailure("setup", f"Codex's settings cannot be used: {error}") from None
    settings = {**settings, **settings.get("profiles", {}).get(settings.get("profile"), {})}
    if catalog := settings.get("model_catalog_json"):
        settings["model_catalog_json"] = _absolute(catalog)
    for provider in settings.get("model_providers", {}).values():
        if auth := provider.get("auth"):
            auth["cwd"] = _absolute(auth.get("cwd", "."))
    return settings


def _absolute(path: str) -> str:
    """Resolves a path from Codex's config.toml.

    Codex reads it relative to that file, but an option's relative to the cwd.
    """
    return str(codex_home().absolute() / os.path.expanduser(path))


def carry_over(settings: dict[str, Any]) -> tuple[list[Option], dict[str, str]]:
    """Returns the provider's options, and the variables that they name.

    Keys go in variables, since others can read a command line.
    """
    variables: dict[str, str] = {}

    def hidden(value: str) -> str:
        variables[name := f"EPISODIC_PROVIDER_{len(variables)}"] = value
        return name

    providers = {name: dict(provider) for name, provider in settings.get("model_providers", {}).items()}
    for provider in providers.values():
        if token := provider.pop("experimental_bearer_token", None):
            provider.setdefault("env_key", hidden(token))
        if headers := provider.pop("http_headers", None):
            moved = {header: hidden(value) for header, value in headers.items()}
            provider["env_http_headers"] = moved | provider.get("env_http_headers", {})
    options = _provider_options(providers)
    options += [required("-c", f"{key}={inline_toml(settings[key])}") for key in _WHERE if key in settings]
    options += [optional("-c", f"{key}={inline_toml(settings[key])}") for key in _HOW if key in settings]
    return options, variables


def _provider_options(providers: dict[str, dict[str, Any]]) -> list[Option]:
    """Returns one option for each field. Codex ignores an outdated field in its file, but rejects one in an option."""
    dotted = {name: fields for name, fields in providers.items() if "." in name}  # which a key's path cannot spell
    return [
        *([required("-c", f"model_providers={inline_toml(dotted)}")] if dotted else []),
        *(
            (required if field == "base_url" else optional)(
                "-c", f"model_providers.{name}.{field}={inline_toml(value)}"
            )
            for name, fields in providers.items()
            if name not in dotted
            for field, value in fields.items()
        ),
    ]
