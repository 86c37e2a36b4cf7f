"""OpenCode's settings file, which spells a server's entry in its own way. 2.x still reads the form of 1.x."""

from dataclasses import dataclass
from typing import Any

from serve.clients.entry import NAME, ServerEntry
from serve.clients.settings_files import SettingsFile


def _stored(entry: ServerEntry) -> ServerEntry:
    rest = {"environment" if key == "env" else key: value for key, value in entry.items() if key != "args"}
    return rest | {"command": [entry["command"], *entry["args"]]}


def _usual(stored: ServerEntry) -> ServerEntry:
    command, *args = stored["command"]
    rest = {"env" if key == "environment" else key: value for key, value in stored.items()}
    return rest | {"command": command, "args": args}


@dataclass(frozen=True)
class OpenCodeFile(SettingsFile):
    def to_paste(self, entry: ServerEntry) -> str:
        return super().to_paste(_stored(entry))

    def _servers(self, values: dict[str, Any]) -> dict[str, Any]:
        servers = super()._servers(values)
        match servers.get(NAME):
            case {"command": [_, *_]}:
                return servers | {NAME: _usual(servers[NAME])}
        return servers

    def _change(self, values: dict[str, Any], entry: ServerEntry | None) -> None:
        super()._change(values, _stored(entry) if entry else None)
