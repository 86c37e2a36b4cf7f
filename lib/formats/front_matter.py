"""Reads and writes Markdown files with front matter, episodes and pages alike."""

import functools
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lib.errors import BadInput
from lib.text import clean

if TYPE_CHECKING:
    from lib.formats.yaml_handler import VerbatimHandler

MAX_FILE_BYTES = 16 * 2**20
MAX_HEAD_CHARACTERS = 256 * 2**10

_OPENING = re.compile(r"\s*---[ \t]*\n[a-z_]+:")
_TIGHT_COLON = re.compile(r"(?mi)^(kind|title|date|participants|project|tags|mood)(?:：|:(?=\S))")
"""YAML wants a space after the colon, and a Japanese keyboard gives another colon."""
_PLACEHOLDER = re.compile(r"(?m)^([\w -]+: +|[ ]*- +)(\{\{[^'\n]*)$")
"""An unfilled `{{date}}` is not YAML until it is quoted."""


@functools.cache
def _handler() -> "VerbatimHandler":
    from lib.formats.yaml_handler import VerbatimHandler  # YAML is slow to import, and a search parses no file

    return VerbatimHandler()


def _split(text: str) -> tuple[str, str] | None:
    """Returns the text between the two `---` lines and the text after them, or None without such lines."""
    text = text.lstrip()
    try:
        return _handler().split(text) if _handler().detect(text) else None
    except ValueError:
        return None


def parse(data: bytes, encoding: str = "utf-8") -> tuple[dict[str, Any], str]:
    """Returns the front matter and the body. Raises BadInput with a clause that says why a file cannot be read."""
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
    try:
        text = data.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise BadInput(f"it is not {encoding.upper()}") from None
    if "\0" in text[:2]:  # UTF-16, or the zeros that a power cut leaves
        raise BadInput("it is not UTF-8")
    if not (parts := _split(text)):
        if _OPENING.match(text):
            raise BadInput("its front matter has no closing `---`, so it may have been cut short")
        return {}, text
    head, body = _TIGHT_COLON.sub(r"\1: ", parts[0]), parts[1]
    if not re.search(r"^[\w\"'-]+ ?:", head, re.MULTILINE):
        return {}, text
    if len(head) > MAX_HEAD_CHARACTERS:
        raise BadInput(f"its front matter is longer than {MAX_HEAD_CHARACTERS} characters")
    meta = _handler().load(_PLACEHOLDER.sub(r"\1'\2'", head))
    if not isinstance(meta, dict):  # prose between two rules
        return {}, text
    return {str(key): value for key, value in meta.items()}, body.removeprefix("\n")


def dump(meta: Mapping[str, object], body: str) -> bytes:
    """Returns a file whose body is exactly `body`."""
    return f"---\n{_handler().export(dict(meta))}---\n\n{clean(body)}".encode()


def amend(data: bytes, encoding: str = "utf-8", /, **fields: object) -> bytes:
    """Returns the same file with some keys set. It is UTF-8, in which the other keys and the body keep their bytes."""
    text = data.decode(encoding, "surrogateescape").removeprefix("\ufeff")
    head, body = _split(text) or ("", "\n" + text)
    for key, value in fields.items():
        line = _handler().export({key: value})
        head, found = re.subn(rf"(?m)^{key}:.*\n(?:[ \t-].*\n)*", line.replace("\\", r"\\"), head, count=1)
        head += "" if found else line
    return f"---\n{head}---\n{body}".encode("utf-8", "surrogateescape")
