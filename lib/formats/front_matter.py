"""Markdown files with front matter, episodes and pages alike: read leniently, written one key to a line."""

import json
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import yaml

from lib.errors import BadInput
from lib.text import clean, one_line

MAX_FILE_BYTES = 16 * 2**20
MAX_HEAD_CHARACTERS = 256 * 2**10
MAX_DEPTH = 20

_HEAD = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"\s*---[ \t]*\n[a-z_]+:")
_FIELD = re.compile(r"([A-Za-z_][\w-]*):(?:[ \t]+(.*))?")
_TIGHT_COLON = re.compile(r"(?mi)^(kind|title|date|participants|project|tags|mood)(?:：|:(?=\S))")
"""YAML wants a space after the colon, and a Japanese keyboard gives another colon."""
_BARE = re.compile(r"(?!\d+e\d+$)[\w/][\w./-]*")
_RESOLVER: Any = yaml.resolver.Resolver()
_ALWAYS_QUOTED = ("title", "source_url", "mood", "related_session")


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Keeps scalars as written, so that `no`, `12:30` and `0123` stay what the user meant."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        return None if not node.style and node.value in ("", "~", "null") else clean(node.value)


def _check_shape(head: str) -> None:
    depth = 0
    for event in yaml.parse(head, Loader=_Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise BadInput(f"its front matter is nested more than {MAX_DEPTH} deep")
        if isinstance(event, yaml.AliasEvent):
            raise yaml.YAMLError("an alias can expand without bound")


def _load(head: str) -> Any:
    _check_shape(head)
    return yaml.load(head, Loader=_Loader)


def _load_by_line(head: str) -> dict[str, Any]:
    """The predecessor's model wrote front matter that need not be YAML, and was read line by line."""
    meta: dict[str, Any] = {}
    for line in filter(str.strip, head.split("\n")):
        if not (field := _FIELD.fullmatch(one_line(line))):
            raise BadInput("its front matter is neither YAML nor `key: value` lines")
        try:
            meta.update(_load(field[0]))
        except yaml.YAMLError:
            value = field[2]
            is_list = value.startswith("[") and value.endswith("]") and not value.startswith("[[")
            meta[field[1]] = [item.strip(" \"'") for item in value[1:-1].split(",")] if is_list else value.strip('"')
    return meta


def parse(data: bytes) -> tuple[dict[str, Any], str]:
    """The front matter and the body. Raises BadInput with a clause that says why a file cannot be read."""
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise BadInput("it is not UTF-8") from None
    if "\0" in text[:2]:  # UTF-16, or the zeros that a power cut leaves
        raise BadInput("it is not UTF-8")
    match = _HEAD.match(text.lstrip())
    if not match and _OPENING.match(text):
        raise BadInput("its front matter has no closing `---`, so it may have been cut short")
    head = _TIGHT_COLON.sub(r"\1: ", match[1]) if match else ""
    if not match or not re.search(r"^[\w\"'-]+ ?:", head, re.MULTILINE):
        return {}, text
    if len(head) > MAX_HEAD_CHARACTERS:
        raise BadInput(f"its front matter is longer than {MAX_HEAD_CHARACTERS} characters")
    try:
        meta = _load(head)
    except yaml.YAMLError:
        meta = _load_by_line(head)
    if not isinstance(meta, dict):  # prose between two rules
        return {}, text
    return {str(key): value for key, value in meta.items()}, match.string[match.end() :].removeprefix("\n")


def _can_be_bare(text: str) -> bool:
    """Whether every YAML reader takes it for this string, and not for a number, a date or `false`."""
    return bool(_BARE.fullmatch(text)) and _RESOLVER.resolve(yaml.ScalarNode, text, (True, False)).endswith(":str")


def _value(value: object, quoted: bool) -> str:
    # JSON is YAML, and keeps an emoji readable where PyYAML's double quotes would escape it.
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_value(item, quoted=True) for item in value) + "]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_value(k, True)}: {_value(v, True)}" for k, v in value.items()) + "}"
    if isinstance(value, str):
        line = one_line(value)
        return line if not quoted and _can_be_bare(line) else json.dumps(line, ensure_ascii=False)
    return json.dumps(value)


def _line(key: str, value: object) -> str:
    return f"{key}: {_value(value, key in _ALWAYS_QUOTED)}\n"


def dump(meta: Mapping[str, object], body: str) -> bytes:
    """A file whose body is exactly `body`."""
    return ("---\n" + "".join(_line(*field) for field in meta.items()) + "---\n\n" + clean(body)).encode()


def amend(data: bytes, **fields: object) -> bytes:
    """The same file with some keys set. Every other line, and the body, keep their bytes."""
    text = data.decode("utf-8-sig", "surrogateescape")
    match = _HEAD.match(text.lstrip())
    head, rest = (match[1], match.string[match.end(1) :]) if match else ("", "---\n\n" + text)
    for key, value in fields.items():
        line = _line(key, value)
        head, found = re.subn(rf"(?m)^{key}:.*\n(?:[ \t-].*\n)*", line.replace("\\", r"\\"), head, count=1)
        head += "" if found else line
    return f"---\n{head}{rest}".encode("utf-8", "surrogateescape")
