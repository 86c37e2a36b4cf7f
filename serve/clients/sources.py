"""For each client: whether its sessions are recorded, and whether it can reach the memory."""

from typing import Literal

import msgspec

from lib.dates import clock
from lib.memory import Memory
from serve.clients.known import Client, clients
from serve.clients.settings_files import LeftAlone
from session.capture.keys import CONNECTED

Via = Literal["plugin", "settings", "unreadable"]


class Source(msgspec.Struct, kw_only=True):
    name: str
    title: str
    recorded: bool
    sessions: int
    last_session: str | None
    connected: bool
    via: Via | None
    files: list[str]


def _via(client: Client) -> Via | None:
    try:
        return "plugin" if client.has_plugin else "settings" if any(file.entry() for file in client.files) else None
    except LeftAlone:
        return "unreadable"


def every(memory: Memory) -> list[Source]:
    query = """SELECT coalesce(json_extract(meta, '$.agent'), 'claude'), count(*), max(end) FROM episodes
               WHERE kind = 'session' AND current GROUP BY 1"""
    rows = [] if "session" in memory.visible.hidden else memory.db.execute(query).fetchall()
    swept, found = memory.values.get(CONNECTED), []
    for name, client in clients(memory.config).items():
        own, via = [row for row in rows if row[0] in (name, *client.swept)], _via(client)
        found.append(
            Source(
                name=name,
                title=client.title,
                recorded=client.has_plugin or any(agent in swept for agent in client.swept),
                sessions=sum(row[1] for row in own),
                last_session=clock.iso(max(row[2] for row in own), memory.zone) if own else None,
                connected=via in ("plugin", "settings"),
                via=via,
                files=[str(file.path) for file in client.files],
            )
        )
    return found
