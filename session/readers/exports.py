"""Streams the conversations of a chat service's data export, which is a ZIP file or the JSON files in one."""

import functools
import json
import re
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from lib.errors import BadInput
from lib.privacy.redaction import private
from lib.text import fingerprint, one_line
from session.events import TITLE, Event, Notice, Prompt
from session.readers import lines
from session.readers.found import UUID, BadExport, Found
from session.readers.values import string, table

_MEMBER = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json", re.IGNORECASE)
_BETWEEN = re.compile(r"[\s,]*")
_CHUNK = 1 << 20
_MOST_RATIO = 200
"""Conversations compress about ten times."""
_SMALL = 16 << 20
_UNTITLED = ("", "new chat", "untitled")
_AGAIN = "download the export again"
_reading = threading.Lock()


def sample(path: Path) -> dict[str, Any]:
    """Returns the first conversation, which shows whose export this is."""
    for *_, conversation in _conversations(path):
        return conversation
    raise BadInput(f"{path} is an export with no conversations in it, so there is nothing to import.")


def sessions(agent: str, paths: list[Path], id_of: Callable[[dict[str, Any]], str]) -> Iterator[Found]:
    """Yields where each conversation lies. All have the file's time, so that sorting keeps them in the file's order."""
    for path in paths:
        modified = path.stat().st_mtime
        for member, start, size, conversation in _conversations(path):
            if session := id_of(conversation):
                yield Found(agent, path, session, f"{size}:{modified}", modified, part=(member, start, size))


def load(found: Found) -> dict[str, Any]:
    """Reads one conversation. The file stays open, so reading all of them in order decompresses it once."""
    if not found.part:
        return {}
    member, start, size = found.part
    with _reading, _refusing_damage(found.path):
        opened = nullcontext(_kept_open(found.path, member, found.modified)) if member else _open(found.path, "")
        with opened as file:
            file.seek(start)
            return table(lines.decode(lines.ANY, file.read(size)))


def message_id(session: str, name: str) -> str:
    """Returns an id that is unique across conversations, except in a fork that copies the message."""
    return name if re.fullmatch(UUID, name) else fingerprint(session, name)


def titled(events: Iterable[Event], title: object, first_message: str) -> Iterator[Event]:
    """Adds a conversation's title after the prompt that the service made it from, which is the first ever sent.

    It is left out if that prompt was edited away or has a private part, since the title may say it in other words.
    """
    text = one_line(string(title))
    for event in events:
        yield event
        is_source = isinstance(event, Prompt) and event.id == first_message and not private.texts(event.text)
        if is_source and text.lower() not in _UNTITLED:
            yield Notice(id=f"{event.id}:title", at=event.at, text=TITLE + text)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise BadExport(f"{path} is damaged or incomplete ({error}); {_AGAIN}.") from None


def _members(path: Path) -> list[str]:
    """Returns the names of the archive's files of conversations. No other file in it is ever opened."""
    with zipfile.ZipFile(path) as archive:
        members = [one for one in archive.infolist() if _MEMBER.fullmatch(one.filename)]
    if not members:
        raise BadExport(f"{path} holds no conversations.json; give a data export of ChatGPT or claude.ai.")
    if any(one.flag_bits & 1 or one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in members):
        raise BadExport(f"{path} is encrypted or compressed in an unusual way; unpack it, and import the folder.")
    packed = min(path.stat().st_size, sum(one.compress_size for one in members))
    if sum(one.file_size for one in members) > max(_SMALL, _MOST_RATIO * packed):
        raise BadExport(f"{path} unpacks to over {_MOST_RATIO} times its size, which no export does; {_AGAIN}.")
    return sorted({one.filename for one in members})


def _open(path: Path, member: str) -> IO[bytes]:
    if not member:
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)


@functools.lru_cache(maxsize=1)
def _kept_open(path: Path, member: str, modified: float) -> IO[bytes]:
    return _open(path, member)


def _conversations(path: Path) -> Iterator[tuple[str, int, int, dict[str, Any]]]:
    with _refusing_damage(path):
        for member in _members(path) if lines.opening(path).startswith(b"PK") else [""]:
            with _open(path, member) as file:
                for start, size, value in _elements(file, f"{member} in {path}" if member else str(path)):
                    yield member, start, size, table(value)


def _elements(file: IO[bytes], name: str) -> Iterator[tuple[int, int, object]]:
    """Yields each element of a JSON array, with its offset and size in bytes. Only its ASCII strings are right.

    Objects that follow one another outside an array count as its elements.
    The bytes are read as Latin-1, so that positions are offsets. ijson gives no offsets, and stops at half an emoji.
    """
    decode = json.JSONDecoder(strict=False).raw_decode
    text, offset = file.read(_CHUNK).decode("latin-1"), 0
    if not (opening := re.match(r"(?:\xef\xbb\xbf)?\s*(?:(\[)|(?=\{))", text)):
        raise BadExport(f"{name} is not a list of conversations in UTF-8; {_AGAIN}.")
    position = opening.end()
    while True:
        position = between.end() if (between := _BETWEEN.match(text, position)) else position
        if text.startswith("]", position):
            file.read(_CHUNK)  # a ZIP file's checksum is compared at its end
            return
        try:
            value, end = decode(text, position)
        except (ValueError, RecursionError):  # most likely the element goes on, so twice as much is read
            text, offset, position = text[position:], offset + position, 0
            if len(text) >= lines.LONGEST_LINE:
                raise BadExport(f"{name} is damaged, or has a conversation of over 64 MiB; {_AGAIN}.") from None
            if not (more := file.read(min(max(_CHUNK, len(text)), lines.LONGEST_LINE - len(text)))):
                if not (opening[1] or text):
                    return
                raise BadExport(f"{name} is damaged or cut short after byte {offset:,}; {_AGAIN}.") from None
            text += more.decode("latin-1")
        else:
            yield offset + position, end - position, value
            position = end
