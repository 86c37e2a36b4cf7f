"""The clients, and where each keeps its MCP servers."""

import os
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from lib.config import Config
from recall.clients.entry import NAME
from recall.clients.settings_files import LeftAlone, ManagedFile, SettingsFile, load


class Name(StrEnum):
    claude = "claude"
    codex = "codex"
    copilot = "copilot"
    bob = "bob"
    claude_desktop = "claude-desktop"
    cursor = "cursor"
    windsurf = "windsurf"
    gemini = "gemini"


class Client(NamedTuple):
    title: str
    files: list[SettingsFile]
    swept: tuple[str, ...] = ()
    """The agents, having no hooks, whose sessions are recorded while it is connected."""
    has_plugin: bool = False
    """Our plugin is enabled there, and brings both the hooks and the server."""


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def _application_folders() -> list[Path]:
    """This platform's own comes first."""
    folders = [Path.home() / "Library/Application Support", _folder("XDG_CONFIG_HOME", ".config")]
    return folders if sys.platform == "darwin" else folders[::-1]


def _has_plugin(file: Path, section: str) -> bool:
    with suppress(LeftAlone, AttributeError):
        states = [state for name, state in load(file).get(section, {}).items() if name.startswith(f"{NAME}@")]
        return any(state.get("enabled", True) if isinstance(state, dict) else state for state in states)
    return False


def _claude(config: Config) -> Client:
    path = _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    file = ManagedFile(path, program="claude", configured=config.claude_binary, scope=("--scope", "user"))
    settings = _folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
    return Client("Claude Code", [file], has_plugin=_has_plugin(settings, "enabledPlugins"))


def _codex(config: Config) -> Client:
    path = _folder("CODEX_HOME", ".codex") / "config.toml"
    file = ManagedFile(path, "mcp_servers", program="codex", configured=config.codex_binary)
    return Client("Codex", [file], has_plugin=_has_plugin(path, "plugins"))


def _copilot() -> Client:
    path = _folder("COPILOT_HOME", ".copilot") / "mcp-config.json"
    users = [base / edition / "User" for base in _application_folders() for edition in ("Code", "Code - Insiders")]
    editors = [SettingsFile(user / "mcp.json", "servers", {"type": "stdio"}) for user in users if user.is_dir()]
    files = [SettingsFile(path, extra={"type": "local", "tools": ["*"]}), *editors]
    return Client("GitHub Copilot", files, ("copilot", "vscode"))


def _bob() -> Client:
    older = _folder("BOB_HOME", ".bob") / "settings/mcp_settings.json"
    return Client(
        "IBM Bob", [SettingsFile(older), SettingsFile(older.with_name("mcp.json"), successor_of=older)], ("bob",)
    )


def clients(config: Config) -> dict[Name, Client]:
    home, desktops = Path.home(), [base / "Claude" for base in _application_folders()]
    desktop = next(filter(Path.is_dir, desktops), desktops[0])
    return {
        Name.claude: _claude(config),
        Name.codex: _codex(config),
        Name.copilot: _copilot(),
        Name.bob: _bob(),
        Name.claude_desktop: Client("Claude Desktop", [SettingsFile(desktop / "claude_desktop_config.json")]),
        Name.cursor: Client("Cursor", [SettingsFile(home / ".cursor/mcp.json")]),
        Name.windsurf: Client("Windsurf", [SettingsFile(home / ".codeium/windsurf/mcp_config.json")]),
        Name.gemini: Client("Gemini CLI", [SettingsFile(home / ".gemini/settings.json")]),
    }
