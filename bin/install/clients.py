"""The plugin in Claude Code and Codex, installed and removed through their own commands."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from lib import health, programs
from lib.config import Config
from lib.errors import Problem
from lib.text import version_order

MARKETPLACE = "episodic"
PLUGIN = f"episodic@{MARKETPLACE}"
_FIRST_MAJOR_VERSION = 4
_DEADLINE_SECONDS = 120


class Plugin(NamedTuple):
    id: str
    version: str
    enabled: bool

    @property
    def is_version3(self) -> bool:
        """Whether this is version 3.

        It has our name, so only the version tells, and Codex shows none for its layout.
        """
        number = version_order(self.version)
        return number[0] < _FIRST_MAJOR_VERSION if "." in self.version and number else self.id != PLUGIN


class PluginClient(NamedTuple):
    name: str
    title: str
    add_verb: str
    remove_verb: str
    program: Path

    def plugins(self) -> list[Plugin]:
        """Returns every installed plugin that is called episodic."""
        rows = self._list("installed", "list")
        found = [Plugin(row.get("id") or row["pluginId"], row.get("version") or "", row["enabled"]) for row in rows]
        return [plugin for plugin in found if plugin.id.startswith("episodic@")]

    def marketplace(self) -> str | None:
        """Returns where the marketplace of our name is read from, or None if the client has none."""
        rows = [row for row in self._list("marketplaces", "marketplace", "list") if row["name"] == MARKETPLACE]
        return (rows[0].get("installLocation") or rows[0].get("root") or "") if rows else None

    def add_marketplace(self, tree: Path) -> None:
        self._run("marketplace", "add", "./", cwd=tree)  # Codex takes a # in a path for a git ref

    def remove_marketplace(self) -> None:
        self._run("marketplace", "remove", MARKETPLACE)

    def add(self) -> None:
        self._run(self.add_verb, PLUGIN)

    def remove(self, plugin: Plugin) -> None:
        self._run(self.remove_verb, plugin.id)

    def how_to_remove(self, plugin: Plugin) -> str:
        return f"{self.name} plugin {self.remove_verb} {plugin.id}"

    def _list(self, key: str, *arguments: str) -> list[dict[str, Any]]:
        try:
            answer = json.loads(self._run(*arguments, "--json"))
            return list(answer[key] if isinstance(answer, dict) else answer)
        except (ValueError, KeyError, TypeError):
            raise Problem(f"{self.title} did not list its plugins; update it, then try again.") from None

    def _run(self, *arguments: str, cwd: Path = Path("/")) -> str:
        shown = f"`{self.name} plugin {' '.join(arguments)}`"
        try:
            done = programs.run([self.program, "plugin", *arguments], timeout=_DEADLINE_SECONDS, cwd=cwd)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Problem(f"{shown} did not finish ({health.sentence(error)}); run it by hand to see why.") from None
        if done.returncode:
            last = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
            raise Problem(f"{shown} failed ({health.sentence(last)}); mend that, then try again.")
        return done.stdout


def present(config: Config) -> list[PluginClient]:
    known = (
        ("claude", "Claude Code", "install", "uninstall", config.claude_binary),
        ("codex", "Codex", "add", "remove", config.codex_binary),
    )
    return [
        PluginClient(name, title, add, remove, program)
        for name, title, add, remove, configured in known
        if (program := programs.find(name, configured))
    ]


def install(client: PluginClient, tree: Path) -> str:
    """Installs the plugin, and returns a sentence on the result.

    A marketplace that the user added is kept, and a plugin that they turned off stays off.
    """
    plugins = client.plugins()
    for plugin in plugins:
        if plugin.is_version3 and (plugin.enabled or plugin.id == PLUGIN):
            return (
                f"not installed yet, because version 3 of the plugin ({plugin.id}) writes the same file names. To "
                f"switch, run `{client.how_to_remove(plugin)}`, then this setup again. Your store carries on as it is."
            )
    ours = next((plugin for plugin in plugins if not plugin.is_version3), None)
    if ours and not ours.enabled:
        return f"{ours.id} is installed but turned off, so its sessions are not recorded; enable it under /plugins."
    source = client.marketplace()
    if ours and not (source and Path(source).resolve() == tree.resolve()):
        return f"{ours.id} is installed already."
    if source is None:
        client.add_marketplace(tree)
    client.add()  # again too, since Codex runs a copy
    return f"{PLUGIN} is installed; new sessions are recorded."
