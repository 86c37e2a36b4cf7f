"""Reads JSON lines that may be compressed, cut short or damaged. A bad line does not affect the others."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from lib.text import clean

T = TypeVar("T")

LONGEST_LINE = 64 << 20
ANY = msgspec.json.Decoder()
_HEAD = 500
_BUFFER = 1 << 18
_JOINT = re.compile(
    rb'\{(?="\w+":)'  # an object's brace, before its first key; inside a string that quote would be escaped
    rb"(?:(?<=[^:,\[\s]\{)|(?<=[^:,\[\s] \{))"  # not after a colon, comma or bracket, with or without a space
    rb"(?<!\xef\xbb\xbf\{)"  # and not after a BOM, where it is the line's first record
)
"""Matches where another record starts within a line: at an object in a place where valid JSON cannot have one."""
_ZSTD = b"\x28\xb5\x2f\xfd"


def read(source: Path | bytes) -> Iterator[bytes]:
    with io.BufferedReader(io.BytesIO(source) if isinstance(source, bytes) else io.FileIO(source), _BUFFER) as file:
        if not file.peek(4).startswith(_ZSTD):
            yield from _split(file)
            return
        import pyzstd

        with suppress(pyzstd.ZstdError, EOFError):  # what came before the damage stands
            yield from _split(pyzstd.ZstdFile(file))


def _split(file: io.BufferedIOBase) -> Iterator[bytes]:
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            yield b"too long"  # which is not JSON, so it is counted like any damaged line
            while line and not line.endswith(b"\n"):
                line = file.readline(_BUFFER)
        elif not line.isspace():
            yield line


def decode(decoder: "msgspec.json.Decoder[T]", data: bytes | str | msgspec.Raw) -> T | None:
    """Decodes JSON leniently. Returns None for anything that is not of the decoder's type."""
    try:
        return decoder.decode(data)
    except (msgspec.ValidationError, RecursionError):
        return None
    except ValueError:
        pass
    try:  # msgspec refuses a BOM, a bad byte and half an emoji
        text = data if isinstance(data, str) else bytes(data).decode("utf-8-sig", "replace")
        value = json.loads(text, strict=False, parse_constant=str)
        return decoder.decode(clean(json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


def decoded(
    decoder: "msgspec.json.Decoder[T]", lines: Iterable[bytes], needed: Callable[[bytes], bytes] = bytes
) -> Iterator[tuple[int, bytes, T | None]]:
    """Yields each record with its line's number and its bytes. `needed` may shorten a record, or skip it with b"".

    Real transcripts have lines with two records, where a line break was lost or a crash cut the first one short.
    """
    for number, line in enumerate(lines):
        try:
            if data := needed(line):
                yield number, data, decoder.decode(data)
                continue
        except (ValueError, RecursionError):
            pass
        if data or _JOINT.search(line):
            for piece in filter(needed, _JOINT.sub(b"\n{", line.rstrip()).split(b"\n")):
                yield number, piece, decode(decoder, piece)


def objects(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """Yields each record as an object. A damaged one gives an empty object."""
    return (record if isinstance(record, dict) else {} for _, _, record in decoded(ANY, lines))


def head(source: Path | bytes) -> Iterator[dict[str, Any]]:
    """Yields the first records, which say whose file this is. A file that cannot be read has none."""
    with suppress(OSError):
        yield from filter(None, objects(islice(read(source), _HEAD)))


def is_garbled(path: Path) -> bool:
    """Whether an editor saved it in another encoding than UTF-8. A crash spoils only a character or two."""
    start = filterfalse(bytes.isascii, islice(read(path), _HEAD)) if form(path) == "records" else ()
    return sum(len(line.decode(errors="replace")) - len(line.decode(errors="ignore")) for line in start) > 2


def opening(path: Path) -> bytes:
    """Returns a file's first few kilobytes, decompressed if need be."""
    with path.open("rb", buffering=0) as file:
        start = file.read(4096)
    return next(read(path), b"")[:4096] if start.startswith(_ZSTD) else start


def form(path: Path) -> Literal["database", "export", "records"]:
    """Tells a file's form by its first bytes, whatever its name. An export is a ZIP file or a JSON list of objects."""
    start = opening(path)
    if start.startswith(b"SQLite format 3\0"):
        return "database"
    return "export" if re.match(rb"PK[\3\5]|(?:\xef\xbb\xbf)?\s*\[\s*(?:\{|\]\s*\Z)", start) else "records"


def document(path: Path) -> dict[str, Any]:
    """Reads a file that is one JSON object. Returns {} if it is not, or is longer than a line may be."""
    value = decode(ANY, path.read_bytes()) if path.is_file() and path.stat().st_size < LONGEST_LINE else None
    return value if isinstance(value, dict) else {}


def records(path: Path) -> Iterator[dict[str, Any]]:
    """Yields each line as an object or, if the file is one object spread over many lines, that object."""
    every = objects(read(path))
    if (first := next(every, None)) == {} and (whole := document(path)):
        yield whole
    elif first is not None:
        yield first
        yield from every


def sample(path: Path) -> Iterator[dict[str, Any]]:
    """Yields records by which a reader can recognise its own file, whether it is JSON or JSON lines."""
    return filter(None, islice(records(path), _HEAD))
