"""Reads what a user gives as minutes or a diary entry: text, a Word file, captions or a meeting's transcript."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lib.errors import BadInput
from recording import user_text
from recording.documents import captions, exports, turns

SUFFIXES = (".md", ".markdown", ".txt", ".vtt", ".srt", ".docx")
MAX_FILE_BYTES = 50 * 2**20
"""A Word file is mostly pictures. The limit on text is `user_text.MAX_BODY_BYTES`."""
_ZIP = b"PK\x03\x04"


class Document(NamedTuple):
    body: str
    speakers: list[str]


def read(file: Path | None, *, is_meeting: bool, encoding: str = "", tell: Callable[[str], None]) -> Document:
    """Reads a file or standard input. A transcript or a Word file becomes Markdown; other text stays as it is."""
    source, data = user_text.name_of(file), user_text.read_bytes(file, MAX_FILE_BYTES)
    if data.startswith(_ZIP) or source.lower().endswith(".docx"):
        from recording.documents import word

        body, text = word.read(source, data)
    else:
        body = text = user_text.decode(source, data, encoding, tell)
    try:
        spoken = captions.read(text) or (exports.read(text) if is_meeting else None)
    except BadInput as error:
        tell(f"{source} is saved as it is, not as a transcript: {error}.")
        spoken = None
    return Document(turns.to_markdown(spoken), turns.speakers(spoken)) if spoken else Document(body, [])
