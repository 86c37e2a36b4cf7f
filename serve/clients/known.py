"""The clients, and where each keeps its MCP servers."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lib.config import Config
from lib.places import claude_home, codex_home, home
from serve.clients.entry import NAME
from serve.clients.opencode_file import OpenCodeFile
from serve.clients.settings_files import CannotEdit, ManagedFile, SettingsFile, load
from session import readers
from session.readers import gemini, kimi, pi, qwen


class McpClient(NamedTuple):
    title: str
    files: list[SettingsFile]
    swept: tuple[str, ...] = ()
    """The agents, having no hooks, whose sessions are recorded while it is connected."""
    has_plugin: bool = False
    """Our plugin is enabled there, and brings both the hooks and the server."""


def _application_folders() -> list[Path]:
    """Returns the folders for applications' settings, this platform's own first."""
    folders = [Path.home() / "Library/Application Support", home("XDG_CONFIG_HOME", "~/.config")]
    return folders if sys.platform == "darwin" else folders[::-1]


def _has_plugin(file: Path, section: str) -> bool:
    with suppress(CannotEdit, AttributeError):
        states = [state for name, state in load(file).get(section, {}).items() if name.startswith(f"{NAME}@")]
        return any(state.get("enabled", True) if isinstance(state, dict) else state for state in states)
    return False


def _claude(config: Config) -> McpClient:
    path = home("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    file = ManagedFile(path, program="claude", configured=config.claude_binary, scope=("--scope", "user"))
    return McpClient("Claude Code", [file], has_plugin=_has_plugin(claude_home() / "settings.json", "enabledPlugins"))


def _codex(config: Config) -> McpClient:
    path = codex_home() / "config.toml"
    file = ManagedFile(path, "mcp_servers", program="codex", configured=config.codex_binary)
    return McpClient("Codex", [file], has_plugin=_has_plugin(path, "plugins"))


def _copilot() -> McpClient:
    path = home("COPILOT_HOME", "~/.copilot") / "mcp-config.json"
    users = [base / edition / "User" for base in _application_folders() for edition in ("Code", "Code - Insiders")]
    editors = [SettingsFile(user / "mcp.json", "servers", {"type": "stdio"}) for user in users if user.is_dir()]
    files = [SettingsFile(path, extra={"type": "local", "tools": ["*"]}), *editors]
    return McpClient("GitHub Copilot", files, ("copilot", "vscode"))


def _bob() -> McpClient:
    older = home("BOB_HOME", "~/.bob") / "settings/mcp_settings.json"
    files = [SettingsFile(older), SettingsFile(older.with_name("mcp.json"), successor_of=older)]
    return McpClient("IBM Bob", files, ("bob",))


def clients(config: Config) -> dict[str, McpClient]:
    """Returns the clients by name. Every agent that has a reader is included, even if nothing else is known of it."""
    user, desktops = Path.home(), [base / "Claude" for base in _application_folders()]
    desktop = next(filter(Path.is_dir, desktops), desktops[0])
    opencode = home("XDG_CONFIG_HOME", "~/.config") / "opencode/opencode.json"
    known = {
        "claude": _claude(config),
        "codex": _codex(config),
        "copilot": _copilot(),
        "bob": _bob(),
        "claude-desktop": McpClient("Claude Desktop", [SettingsFile(desktop / "claude_desktop_config.json")]),
        "cursor": McpClient("Cursor", [SettingsFile(user / ".cursor/mcp.json")]),
        "windsurf": McpClient("Windsurf", [SettingsFile(user / ".codeium/windsurf/mcp_config.json")]),
        "gemini": McpClient("Gemini CLI", [SettingsFile(gemini.folder() / "settings.json")]),
        "opencode": McpClient("OpenCode", [OpenCodeFile(opencode, "mcp", {"type": "local"})]),
        "pi": McpClient("pi", [SettingsFile(pi.folder() / "mcp.json")]),
        "qwen": McpClient("Qwen Code", [SettingsFile(qwen.folder() / "settings.json")]),
        "kimi": McpClient("Kimi Code", [SettingsFile(kimi.folder() / "mcp.json")]),
    }
    covered = {*readers.HOOKED, *(agent for client in known.values() for agent in client.swept)}
    for agent in readers.AGENTS:
        if agent not in covered:
            known[agent] = known.get(agent, McpClient(agent, []))._replace(swept=(agent,))
    return known
