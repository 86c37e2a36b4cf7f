"""Lines of code in the form in which they are compared: hashed, and without what a formatter changes."""

import re
from collections.abc import Iterable
from zlib import crc32

_LAYOUT = b" \t\r\"'`,;"
_SHORTEST = 6
"""Bytes. A shorter line, such as `}` or `else:`, could be anyone's."""
_WORD = re.compile(r"[A-Za-z_]\w{3,}", re.ASCII)
_FILE_NAME = re.compile(r"[\w.-]*\w\.[A-Za-z]\w*", re.ASCII)


def key(line: str) -> int:
    """Returns a line's hash, or 0 if it is too short to tell who wrote it."""
    bare = line.encode(errors="replace").translate(None, _LAYOUT)
    return crc32(bare) if len(bare) >= _SHORTEST else 0


def keys(text: str) -> list[int]:
    """Returns the hashes of a text's lines, without the short ones."""
    bare = text.encode(errors="replace").translate(None, _LAYOUT)
    return [crc32(line) for line in bare.split(b"\n") if len(line) >= _SHORTEST]


def identifiers(text: str) -> set[str]:
    """Returns the words that can only be names in code: those in snake_case or camelCase."""
    words: Iterable[str] = set(_WORD.findall(text))
    return {word for word in words if "_" in word.strip("_") or not (word[1:].islower() or word.isupper())}


def file_names(text: str) -> set[str]:
    """Returns the words that look like the name of a file, without their folders."""
    return set(_FILE_NAME.findall(text))
