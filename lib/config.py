"""This machine's settings: the environment beats config.toml, which beats the default."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta

from lib.errors import BadSettings
from lib.text import split_list

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0)]
Backend = Literal["auto", "codex", "claude", "openai", "anthropic", "none"]
"""Each but the first and the last is the name of a module in lib/model."""
HintKind = Literal["branch", "error"]
JobKind = Literal["session", "wiki", "timeline", "activity"]


class ModelChoice(msgspec.Struct, frozen=True):
    """A `[backends.NAME]` table."""

    model: str = ""
    base_url: str = ""


class JobChoice(ModelChoice, frozen=True):
    """A `[jobs.KIND]` table."""

    backend: Backend | None = None


class Config(msgspec.Struct, frozen=True, kw_only=True):
    """Unknown keys are ignored, so that version 3's or a newer release's file still loads."""

    memories_dir: str = ""
    fallback_dir: str = ""
    mount_canary_filename: Annotated[str, Meta(pattern=r"^[^/]+$")] = ".mount-canary"
    hostname_hash_length: Annotated[int, Meta(ge=4, le=40)] = 8
    auto_remount: bool = True
    remount_script: str = ""
    smb_share: str = ""
    smb_ping_host: str = ""
    notification_level: Literal["all", "failure", "none"] = "all"

    stop_debounce_seconds: Count = 60
    stop_defer_max: Count = 10
    resummarize_seconds: Count = 600
    include_projects: tuple[str, ...] = ()
    exclude_projects: tuple[str, ...] = ()
    account_folders: tuple[str, ...] = ()
    snapshots: bool = True
    snapshot_retention_days: Count = 0
    session_brief: bool = False
    hints: tuple[HintKind, ...] = ()

    backend: Backend = "auto"
    model: str = ""
    base_url: str = ""
    backends: dict[Backend, ModelChoice] = {}
    jobs: dict[JobKind, JobChoice] = {}
    codex_binary: str = ""
    claude_binary: str = ""
    codex_args: tuple[str, ...] = ()
    codex_effort: Literal["minimal", "low", "medium", "high", "xhigh"] = "low"
    daily_call_limit: Count = 200
    session_codex_timeout_seconds: Count = 300
    wiki_codex_timeout_seconds: Count = 1200
    context_tokens: Annotated[int, Meta(ge=2048)] = 100_000
    output_tokens: Annotated[int, Meta(ge=128)] = 8000
    thinking: bool = True
    verify_orgs: bool = True

    semantic: bool = False
    embedding_model: str = "ibm-granite/granite-embedding-107m-multilingual"

    activitywatch_url: str = "http://127.0.0.1:5600"
    activity_browser_profiles: tuple[str, ...] = ()
    activity_include_apps: tuple[str, ...] = ()
    activity_exclude_apps: tuple[str, ...] = ()
    activity_include_sites: tuple[str, ...] = ()
    activity_exclude_sites: tuple[str, ...] = ()


_INHERITED_VARIABLES = {
    "memories_dir": "MEMORIES_DIR",
    "mount_canary_filename": "MEMORIES_MOUNT_CANARY",
    "codex_binary": "CODEX_BINARY",
    "codex_effort": "CODEX_RECORDING_EFFORT",
}
_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def variable(key: str) -> str:
    """The environment variable that overrides a key."""
    return _INHERITED_VARIABLES.get(key, f"MEMORIES_{key.upper()}")


def expand(path: str) -> Path:
    """A configured path. A relative one starts at the home folder, since hooks start anywhere."""
    return Path.home() / os.path.expanduser(os.path.expandvars(path))


def from_typed(text: str, default: object, source: str) -> Any:
    """A value as typed in a variable or on the command line: a list is `a,b` or TOML, and a table is TOML."""
    if isinstance(default, tuple) and not text.lstrip().startswith("["):
        return split_list(text)
    if isinstance(default, tuple | dict):
        return parse_toml(f"value = {text}".encode(), source)["value"]
    return _WORDS.get(text.lower(), text) if isinstance(default, bool) else text


def parse_toml(data: bytes, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadSettings(f"{source} is not UTF-8; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadSettings(f"{source} is not valid TOML: {error}; mend that line.") from None


def validate(values: dict[str, Any], shape: type[T], source: str) -> T:
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        kind = shape.__annotations__.get(key.rstrip("`"))
        cure = (
            f"choose from {', '.join(get_args(kind))}" if get_origin(kind) is Literal else "see references/settings.md"
        )
        raise BadSettings(f"{source} has a wrong value{key and f' for `{key}'} ({cause}); {cure}.") from None


def read_file(path: Path) -> dict[str, Any]:
    try:
        return parse_toml(path.read_bytes(), str(path))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise BadSettings(f"{path} cannot be read: {error.strerror}; mend or remove it.") from None


def load(path: Path, store: str | None = None) -> Config:
    """`store`, if given, is taken for the value of MEMORIES_DIR."""
    values = read_file(path)
    validate(values, Config, str(path))
    for key in Config.__struct_fields__:
        if text := (store if key == "memories_dir" and store is not None else os.environ.get(variable(key))):
            values[key] = from_typed(text, getattr(Config(), key), variable(key))
            validate(values, Config, variable(key))
    return validate(values, Config, str(path))
