"""A user's text, from a file or from standard input."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

from lib.encoding import UTF_8, detect
from lib.errors import BadInput
from lib.output import warn

MAX_BODY_BYTES = 10 * 2**20
_FROM_FILE = "use `--from-file FILE` (`-` to type the text, ending with Ctrl-D)"


def plain(text: str) -> str:
    """Returns text without a byte-order mark, and with LF line ends."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def is_piped(file: Path | None) -> bool:
    return file is None or str(file) == "-"


def name_of(file: Path | None) -> str:
    return "Standard input" if is_piped(file) else str(file)


def _too_large(source: str, limit: int) -> BadInput:
    return BadInput(f"{source} is larger than {limit // 2**20} MiB; save it in parts.")


def read_bytes(file: Path | None, limit: int, otherwise: str = _FROM_FILE) -> bytes:
    """Reads a file or, without one, standard input.

    A terminal is read only if the file is `-`, so nobody waits unawares.
    """
    piped, source = is_piped(file), name_of(file)
    if piped and (sys.stdin is None or (file is None and sys.stdin.isatty())):
        raise BadInput(f"Nothing was given on standard input; pipe it in, or {otherwise}.")
    try:
        with open(0 if piped else Path(source).expanduser(), "rb", closefd=not piped) as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{source} cannot be read: {error.strerror}; check the path.") from None
    if len(data) > limit:
        raise _too_large(source, limit)
    return data


def decode(
    source: str, data: bytes, encoding: str = "", tell: Callable[[str], None] = warn, limit: int = MAX_BODY_BYTES
) -> str:
    """Decodes text in the given encoding or the likeliest, and tells which it took if that is not UTF-8."""
    if len(data) > limit:
        raise _too_large(source, limit)
    taken = encoding or detect(data)
    try:
        text = plain(data.decode(taken))
    except LookupError:
        raise BadInput(f"There is no encoding {encoding!r}; give one such as utf-8, cp932, gbk or big5.") from None
    except UnicodeError:
        raise BadInput(f"{source} is not {taken.upper()} text; save it as UTF-8 text.") from None
    if "\0" in text:
        raise BadInput(f"{source} is not text; save it as UTF-8 text.")
    if not encoding and taken not in UTF_8:
        tell(f"{source} was read as {taken}.")
    return text


def read_text(file: Path | None, limit: int = MAX_BODY_BYTES, otherwise: str = _FROM_FILE) -> str:
    return decode(name_of(file), read_bytes(file, limit, otherwise), limit=limit)
