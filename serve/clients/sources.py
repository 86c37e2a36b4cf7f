"""For each client: whether its sessions are recorded, and whether it can reach the memory."""

from typing import Literal

import msgspec

from lib.dates import clock
from lib.memory import Memory
from serve.clients.known import McpClient, clients
from serve.clients.settings_files import CannotEdit
from session.capture.keys import CONNECTED

Via = Literal["plugin", "settings", "unreadable"]


class ClientStatus(msgspec.Struct, kw_only=True):
    name: str
    title: str
    recorded: bool
    sessions: int
    last_session: str | None
    connected: bool
    via: Via | None
    files: list[str]


def _via(client: McpClient) -> Via | None:
    try:
        if client.has_plugin:
            return "plugin"
        return "settings" if any(file.entry() or file.has_http_entry() for file in client.files) else None
    except CannotEdit:
        return "unreadable"


def every(memory: Memory) -> list[ClientStatus]:
    sessions = memory.visible.fields("meta.agent", "end", kinds=["session"], current=True)
    swept, found = memory.values.get(CONNECTED), []
    for name, client in clients(memory.config).items():
        ends = [end for agent, end in sessions if (agent or "claude") in (name, *client.swept)]
        via = _via(client)
        found.append(
            ClientStatus(
                name=name,
                title=client.title,
                recorded=client.has_plugin or any(agent in swept for agent in client.swept),
                sessions=len(ends),
                last_session=clock.iso(max(ends), memory.zone) if ends else None,
                connected=via in ("plugin", "settings"),
                via=via,
                files=[str(file.path) for file in client.files],
            )
        )
    return found
