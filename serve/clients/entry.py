"""The entry that tells a client how to start our server."""

import json
import os
from typing import Any

from lib import launcher
from lib.places import Places

NAME = "episodic"
ServerEntry = dict[str, Any]


def make(places: Places, *flags: str) -> ServerEntry:
    """Returns our entry. It holds an absolute path that outlasts updates, since desktop apps lack the shell's PATH."""
    entry: ServerEntry = {"command": str(launcher.ensure(places)), "args": ["mcp", *flags]}
    return entry | {"env": {"EPISODIC_HOME": str(places.data)}} if os.environ.get("EPISODIC_HOME") else entry


def is_ours(entry: object) -> bool:
    """Whether an entry starts our server. Another program may have the same name."""
    if not isinstance(entry, dict) or not isinstance(entry.get("args"), list):
        return False
    words = [os.path.basename(str(word)) for word in (entry.get("command"), *entry["args"])]
    return NAME in words and "mcp" in words


def is_over_http(entry: object) -> bool:
    """Whether an entry reaches our server as the console's Sources page says to: at `/mcp`, with a token."""
    if not isinstance(entry, dict):
        return False
    address = str(entry.get("url") or entry.get("httpUrl") or entry.get("serverUrl"))
    return address.rstrip("/").endswith("/mcp") and "bearer" in str(entry).lower()


def renewed(old: ServerEntry | None, new: ServerEntry) -> ServerEntry:
    """Returns `new` with the flags, variables and approvals that the user added to `old`."""
    if not old:
        return new
    env = old["env"] if isinstance(old.get("env"), dict) else {}
    args = old["args"][old["args"].index("mcp") :] if "mcp" in old["args"] else new["args"]
    merged = new | old | {"command": new["command"], "args": args}
    return merged | {"env": env | new["env"]} if "env" in new else merged


def snippet(entry: ServerEntry, section: str = "mcpServers") -> str:
    return json.dumps({section: {NAME: entry}}, indent=2, ensure_ascii=False)
