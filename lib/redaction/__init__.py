"""Takes secrets and <private> spans out of text.

Every byte of every transcript comes through here. So each pattern starts with a literal, which `re` finds quickly,
and none can look at the same text more than a bounded number of times.
"""

import re
from collections.abc import Iterable, Iterator

from lib.redaction import labelled, shapes
from lib.redaction.labelled import Span

SECRET = "[REDACTED]"
PRIVATE = "[PRIVATE]"
_TAG = re.compile(r"<(\\?/)?private(?:\s[^<>\[]{0,200})?>", re.IGNORECASE)
_PASSES = 8


def redact(text: str) -> str:
    return redact_secrets(_replace(text, _private_spans(text), PRIVATE))


def redact_secrets(text: str) -> str:
    """Leaves <private> alone, for our own prompts, which may speak of it."""
    for _ in range(_PASSES):  # a second pass finds what only stood out once its neighbour was gone
        lower = text.replace("İ", "I").lower()  # the one letter that would grow, and shift every position
        spans = [*shapes.find(text, lower), *labelled.find(text, lower)]
        if not spans or text == (text := _replace(text, sorted(spans), SECRET)):
            break
    return text


def _private_spans(text: str) -> Iterator[Span]:
    """One that is never closed runs to the end."""
    depth = start = 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def _replace(text: str, spans: Iterable[Span], mark: str) -> str:
    """Spans come in order, and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], mark]
        done = max(done, end)
    return "".join([*parts, text[done:]]) if parts else text
