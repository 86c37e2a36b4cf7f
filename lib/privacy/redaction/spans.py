"""Spans of text, and how they are replaced."""

from collections.abc import Iterable

Span = tuple[int, int]


def replaced(text: str, spans: Iterable[Span], placeholder: str) -> str:
    """Returns the text with the placeholder in place of each span. Spans may overlap."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], placeholder]
        done = max(done, end)
    return "".join([*parts, text[done:]]) if parts else text
