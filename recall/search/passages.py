"""Cuts text into passages of about a paragraph, at lines where it can and else at sentences."""

import re
from collections.abc import Iterator

SIZE = 400
"""In UTF-8 bytes, which weigh a CJK character about as its meaning does."""
_SENTENCE = re.compile(r".*?(?:[.!?]\s+|[。！？；]+[」』）”]?|\Z)", re.DOTALL)
_WORD = re.compile(r"[^\s，、,]{0,130}(?:[\s，、,]|(?<=[^\x00-\x7f]))|\S{1,400}")


def _pieces(line: str) -> Iterator[str]:
    if len(line.encode()) <= SIZE:
        yield line
        return
    for sentence in _SENTENCE.findall(line):
        yield from [sentence] if len(sentence.encode()) <= SIZE * 1.5 else _WORD.findall(sentence)


def split(text: str) -> Iterator[str]:
    """Yields the passages. Text added at the end changes only the last, so a growing session is indexed once."""
    held, size = "", 0
    for line in text.splitlines(keepends=True):
        room = SIZE * 2 if line.startswith("  - ") else SIZE  # a reason stays with its decision
        for piece in _pieces(line):
            length = len(piece.encode())
            if size + length > room and size > SIZE // 4:
                yield from filter(None, [held.strip()])
                held, size = "", 0
            held, size = held + piece, size + length
    yield from filter(None, [held.strip()])
