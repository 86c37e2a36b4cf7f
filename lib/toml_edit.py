"""Changes one value in a TOML file that a person keeps, leaving their comments and layout as they are."""

import copy
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import tomli_w
from filelock import FileLock

from lib import config
from lib.files import write_atomic
from lib.places import Places


def write_local(places: Places, key: list[str], value: Any) -> None:
    file = places.config.resolve()  # it may be a link into the user's dotfiles
    with FileLock(places.state / "config.lock"):
        data = file.read_bytes() if file.exists() else b""
        if (new := edited(data, str(file), key, value)) != data:
            write_atomic(file, new)


def edited(data: bytes, source: str, key: Sequence[str], value: Any) -> bytes:
    """None removes the key. An edit of lines counts only if it parses as wanted; failing that, all is written anew."""
    values = config.parse_toml(data, source)
    wanted = _with(values, key, value)
    if wanted == values:
        return data
    newline = "\r\n" if b"\r\n" in data else "\n"
    lines = data.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n").split("\n") if data else []
    for candidate in _candidates(lines, key, value):
        text = "".join(line + newline for line in candidate)
        if (parsed := _parsed(text)) is not None and _without_empty(parsed) == _without_empty(wanted):
            return text.encode()
    comments = [line + "\n" for line in lines if line.lstrip().startswith("#") and _parsed(line) == {}]
    return ("".join(comments) + tomli_w.dumps(wanted)).encode()


def spelled(value: Any) -> str:
    """A value as TOML, on one line."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_name(name)} = {spelled(item)}" for name, item in value.items()) + "}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")


def _name(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def _parsed(text: str) -> dict[str, Any] | None:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return None


def _with(values: dict[str, Any], key: Sequence[str], value: Any) -> dict[str, Any]:
    changed = copy.copy(values)
    if len(key) > 1 and (value is not None or isinstance(values.get(key[0]), dict)):
        inner = values.get(key[0])
        changed[key[0]] = _with(inner if isinstance(inner, dict) else {}, key[1:], value)
    elif value is not None:
        changed[key[0]] = value
    elif len(key) == 1:
        changed.pop(key[0], None)
    return changed


def _without_empty(values: dict[str, Any]) -> dict[str, Any]:
    pruned = {name: _without_empty(item) if isinstance(item, dict) else item for name, item in values.items()}
    return {name: item for name, item in pruned.items() if item != {}}


def _candidates(lines: list[str], key: Sequence[str], value: Any) -> Iterator[list[str]]:
    """Replacing each assignment that might be the key's; adding a line at the end of each table; adding a table."""
    for start, line in enumerate(lines):
        name = line.partition("=")[0]
        if key[-1] in name and _parsed(f"{name}= 0"):
            ends = (end for end in range(start + 1, len(lines) + 1) if _parsed("\n".join(lines[start:end])))
            if end := next(ends, None):
                new = [] if value is None else [f"{name}= {spelled(value)}{_comment(lines[start:end])}"]
                yield lines[:start] + new + lines[end:]
    if value is not None:
        assignment = f"{_name(key[-1])} = {spelled(value)}"
        for at in [*(number for number, line in enumerate(lines) if line.startswith("[")), len(lines)]:
            while 0 < at < len(lines) and lines[at - 1].lstrip()[:1] in ("", "#"):  # these belong to the next table
                at -= 1
            yield [*lines[:at], assignment, *lines[at:]]
        yield [*lines, "", f"[{'.'.join(map(_name, key[:-1]))}]", assignment]


def _comment(assignment: list[str]) -> str:
    *before, last = assignment
    marks = (mark.start() for mark in re.finditer(r"\s*#", last))
    return next((last[at:] for at in marks if _parsed("\n".join([*before, last[:at]]))), "")
