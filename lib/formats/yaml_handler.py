"""The python-frontmatter handler for our files. Unlike the default, it keeps values and the body as they are."""

import json
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from lib.errors import BadInput
from lib.text import clean, one_line

MAX_DEPTH = 20

_FIELD = re.compile(r"([A-Za-z_][\w-]*):(?:[ \t]+(.*))?")
_BARE = re.compile(r"(?!\d+e\d+$)[\w/][\w./-]*")
_RESOLVER: Any = yaml.resolver.Resolver()
_ALWAYS_QUOTED = ("title", "source_url", "mood", "related_session")


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Keeps scalars as written, so that `no`, `12:30` and `0123` stay what the user meant."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        return None if not node.style and node.value in ("", "~", "null") else clean(node.value)


class VerbatimHandler(YAMLHandler):
    """Splits, reads and writes front matter.

    Call its methods directly, since `frontmatter.loads` and `dumps` strip the body whatever the handler.
    """

    FM_BOUNDARY = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)  # the default takes the body's blank lines too

    def load(self, fm: str, **kwargs: object) -> Any:
        """Reads YAML, or else `key: value` lines, which is what version 3's model sometimes wrote."""
        try:
            return self._load_yaml(fm)
        except yaml.YAMLError:
            return self._load_lines(fm)

    def _load_yaml(self, text: str) -> Any:
        depth = 0
        for event in yaml.parse(text, Loader=_Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise BadInput(f"its front matter is nested more than {MAX_DEPTH} deep")
            if isinstance(event, yaml.AliasEvent):
                raise yaml.YAMLError("an alias can expand without bound")
        return super().load(text, Loader=_Loader)

    def _load_lines(self, text: str) -> dict[str, Any]:
        meta: dict[str, Any] = {}
        for line in filter(str.strip, text.split("\n")):
            if not (field := _FIELD.fullmatch(one_line(line))):
                raise BadInput("its front matter is neither YAML nor `key: value` lines")
            try:
                meta.update(self._load_yaml(field[0]))
            except yaml.YAMLError:
                meta[field[1]] = _loose_value(field[2])
        return meta

    def export(self, metadata: dict[str, object], **kwargs: object) -> str:
        """Writes each key on one line, in the given order."""
        return "".join(f"{key}: {_value(value, key in _ALWAYS_QUOTED)}\n" for key, value in metadata.items())


def _loose_value(text: str) -> str | list[str]:
    if text.startswith("[") and text.endswith("]") and not text.startswith("[["):
        return [item.strip(" \"'") for item in text[1:-1].split(",")]
    return text.strip('"')


def _can_be_bare(text: str) -> bool:
    """Whether the text needs no quotes: no YAML reader takes it for a number, a date or `false`."""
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
