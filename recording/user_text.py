"""A user's text, from a file or from standard input."""

import re
import sys
from pathlib import Path

from lib.errors import BadInput

MAX_BODY_BYTES = 10 * 2**20
_FROM_FILE = "use `--from-file FILE` (`-` to type the text, ending with Ctrl-D)"


def plain(text: str) -> str:
    """Returns text without a byte-order mark, and with LF line ends."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def read_text(file: Path | None, limit: int = MAX_BODY_BYTES, otherwise: str = _FROM_FILE) -> str:
    """Reads a file or, without one, standard input.

    A terminal is read only if the file is `-`, so nobody waits unawares.
    """
    piped = file is None or str(file) == "-"
    source = "Standard input" if piped else str(file)
    if piped and (sys.stdin is None or (file is None and sys.stdin.isatty())):
        raise BadInput(f"Nothing was given on standard input; pipe it in, or {otherwise}.")
    try:
        with open(0 if piped else Path(source).expanduser(), "rb", closefd=not piped) as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{source} cannot be read: {error.strerror}; check the path.") from None
    if len(data) > limit:
        raise BadInput(f"{source} is larger than {limit // 2**20} MiB; save it in parts.")
    try:
        if b"\0" not in data:  # UTF-16 and many binary files would otherwise pass
            return plain(data.decode())
    except UnicodeDecodeError:
        pass
    raise BadInput(f"{source} is not UTF-8 text; save it as UTF-8.")
