"""Writes single TOML values, and changes one in a user's file without disturbing their comments or layout."""

import re
from collections.abc import Sequence
from typing import Any

import tomli_w

from lib import config, locks
from lib.files import write_atomic
from lib.places import Places


def write_local(places: Places, key: Sequence[str], value: Any) -> None:
    """Sets a key in this machine's config.toml."""
    file = places.config.resolve()  # it may be a link into the user's dotfiles
    with locks.hold(places.state, "config"):
        data = file.read_bytes() if file.exists() else b""
        if (new := edited(data, str(file), key, value)) != data:
            write_atomic(file, new)


def edited(data: bytes, source: str, key: Sequence[str], value: Any) -> bytes:
    """Returns the file's bytes with the key set to the value. None removes the key."""
    import tomlkit  # slow to import

    before = config.parse_toml(data, source)
    has_tables = any(isinstance(item, dict) for item in before.values())
    table: Any
    document = table = tomlkit.parse(data.decode("utf-8-sig").replace("\r\n", "\n"))
    for name in key[:-1]:
        if not isinstance(table.get(name), dict):
            if value is None:
                return data
            table[name] = {}
        table = table[name]
    if value is None:
        table.pop(key[-1], None)
    elif len(key) == 1 and key[0] not in before and has_tables and not isinstance(value, dict):
        # Appended, it would come between the first table and the comment above it.
        document = tomlkit.parse(tomlkit.dumps({key[0]: value}) + tomlkit.dumps(document))
    else:
        table[key[-1]] = value
    new = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()
    return data if config.parse_toml(new, source) == before else new


def inline_toml(value: Any) -> str:
    """Returns a value as TOML on one line."""
    text = tomli_w.dumps({"value": [[value]]})  # inside nested arrays, a table is always written inline
    line = re.sub(r"(?<=\[)\n *|,\n *(?=\])", "", text.strip())
    return re.sub(r"\n *", " ", line).removeprefix("value = [[").removesuffix("]]")
