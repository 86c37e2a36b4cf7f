"""Takes secrets and <private> spans out of text.

Every byte of every transcript comes through here. So a rule runs only on text that has one of its words (`rules`), and
no pattern can look at the same text more than a bounded number of times.
"""

import functools
from collections.abc import Callable

from lib.privacy.redaction.spans import Span, replaced

SECRET = "[REDACTED]"
PRIVATE = "[PRIVATE]"
VERSION = 2
"""Raise it when the rules find more. Snapshots and search indexes that older rules made are then redacted again."""
_PASSES = 8


def redact(text: str, found: list[str] | None = None) -> str:
    """Replaces secrets and private spans. The secrets are appended to `found`."""
    if "<" in text:
        from lib.privacy.redaction import private  # compiling its patterns would slow every search

        text = replaced(text, private.spans(text), PRIVATE)
    return redact_secrets(text, found)


def redact_secrets(text: str, found: list[str] | None = None) -> str:
    """Replaces secrets only. This is for our own prompts, which may speak of <private>."""
    for _ in range(_PASSES):  # a second pass finds what only stood out once its neighbour was gone
        if not (spans := _finder()(text)):
            break
        if found is not None:
            found += (text[start:end] for start, end in spans)
        if text == (text := replaced(text, spans, SECRET)):
            break
    return text


@functools.cache
def _finder() -> Callable[[str], list[Span]]:
    from lib.privacy.redaction.finding import find  # its patterns take long to compile, and many commands need none

    return find
