"""Where this machine keeps its own files. The hooks repeat the rule for `state` in sh."""

import os
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
"""The plugin's tree. Updates delete it, so nothing is ever written below it."""


class Places(NamedTuple):
    config: Path
    state: Path
    data: Path

    @property
    def inbox(self) -> Path:
        return self.state / "inbox"

    @property
    def local_store(self) -> Path:
        return self.data / "memory"

    @property
    def cache(self) -> Path:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "episodic"


def home(variable: str, default: str) -> Path:
    """Returns another program's folder: the variable's value, or else the default."""
    return Path(os.environ.get(variable) or default).expanduser()


def claude_home() -> Path:
    return home("CLAUDE_CONFIG_DIR", "~/.claude")


def codex_home() -> Path:
    return home("CODEX_HOME", "~/.codex")


def places() -> Places:
    if chosen := os.environ.get("EPISODIC_HOME"):
        folder = Path(chosen).expanduser().absolute()
        return Places(folder / "config.toml", folder / "state", folder)
    user = Path.home()
    return Places(user / ".config/episodic/config.toml", user / ".local/state/episodic", user / ".local/share/episodic")
