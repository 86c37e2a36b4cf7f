"""Takes secrets and <private> spans out of text.

Every byte of every transcript comes through here. So each pattern starts with a literal, which `re` finds quickly,
and none can look at the same text more than a bounded number of times.
"""

import re
from collections.abc import Iterable
from itertools import islice

Span = tuple[int, int]

SECRET = "[REDACTED]"
PRIVATE = "[PRIVATE]"
_TAG = re.compile(r"<(\\?/)?private(?:\s[^<>\[]{0,200})?>", re.IGNORECASE)
_QUOTED = re.compile(r"[`\"'“‘「『]<private>\\?[`\"'”’」』]", re.IGNORECASE)
_NAMED = re.compile(r"<private>(?: (?:tag|span|block|marker|element)s?\b| ?(?:タグ|标签|標籤))", re.IGNORECASE)
_PASSES = 8


def redact(text: str) -> str:
    return redact_secrets(_replace(text, _private_spans(text), PRIVATE))


def redact_secrets(text: str) -> str:
    """Leaves <private> alone, for our own prompts, which may speak of it."""
    from lib.redaction import labelled, shapes  # their patterns take long to compile, and many commands need none

    for _ in range(_PASSES):  # a second pass finds what only stood out once its neighbour was gone
        lower = text.replace("İ", "I").lower()  # the one letter that would grow, and shift every position
        spans = [*shapes.find(text, lower), *labelled.find(text, lower)]
        if not spans or text == (text := _replace(text, sorted(spans), SECRET)):
            break
    return text


def private_texts(text: str) -> list[str]:
    """What `redact` takes for private, a line at a time and without the tags."""
    lines, done = [], 0
    for start, end in _private_spans(text):
        if start >= done:
            lines += _TAG.sub("\n", text[start:end]).splitlines()
            done = end
    return [line.strip() for line in lines]


def _private_spans(text: str) -> list[Span]:
    """One that is never closed runs to the end, unless its tag is only spoken of."""
    opened, spans = [], []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            spans.append((opened.pop(), tag.end()))
    meant = (at for at in opened if not (_NAMED.match(text, at) or _QUOTED.match(text, at - 1)))
    return sorted([*spans, *((at, len(text)) for at in islice(meant, 1))])


def _replace(text: str, spans: Iterable[Span], mark: str) -> str:
    """Spans come in order, and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], mark]
        done = max(done, end)
    return "".join([*parts, text[done:]]) if parts else text
