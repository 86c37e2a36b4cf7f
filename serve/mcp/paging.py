"""Answers that fit a client, each saying how to get the rest."""

from collections.abc import Iterable

from lib.errors import BadInput
from lib.privacy.redaction import redact
from lib.text import clip

ROOM = 16_000
"""Characters for an answer's content."""
MOST_RESULTS = 50


def within(limit: int, most: int = MOST_RESULTS) -> int:
    """Caps a limit. Asking for too many is no error, since the answer says what was left out."""
    if limit < 1:
        raise BadInput(f"A limit of {limit} leaves nothing to show; give 1 or more.")
    return min(limit, most)


def check_offset(offset: int, total: int) -> None:
    if offset < 0 or offset >= max(total, 1):
        raise BadInput(f"The offset {offset} is out of range; give one from 0 to {max(total - 1, 0)}.")


def fitting(blocks: Iterable[str]) -> list[str]:
    """Returns the first blocks, redacted: as many as there is room for, and at least one."""
    kept: list[str] = []
    room = ROOM
    for block in blocks:
        kept.append(clip(redact(block), ROOM))  # in this order, since half a secret is no longer known for one
        if (room := room - len(kept[-1]) - 2) < 0 and len(kept) > 1:
            return kept[:-1]
    return kept


def onward(offset: int, shown: int, total: int, unit: str) -> str:
    end = offset + shown
    return f"\n\n[{total - end} more {unit}; call again with offset={end}.]" if end < total else ""


def part_of(text: str, offset: int) -> str:
    text = redact(text)
    check_offset(offset, len(text))
    part = text[offset : offset + ROOM]
    return part + onward(offset, len(part), len(text), "characters")


def results(blocks: list[str], limit: int, next_step: str, separator: str = "\n\n") -> str:
    """Joins the results that fit, and says whether there are more.

    Pass one block more than `limit`, if there is one.
    """
    shown = fitting(blocks[:limit])
    raising = "raise limit, or " if len(shown) == limit < MOST_RESULTS else ""
    more = f"There are more: {raising}narrow the request. " if len(blocks) > len(shown) else ""
    return f"{separator.join(shown)}\n\n[{more}{next_step}]"
