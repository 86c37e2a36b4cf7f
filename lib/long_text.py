"""Decides how much of a record a model reads, and cuts that into parts."""

import re

MAX_CHARACTERS = 500_000
"""About nine hours of spoken English."""

_DATA_URI = r"(?<=;base64,)[A-Za-z0-9+/=]{64,}"
_BARE = r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}=*"
_WRAPPED = r"^(?:[A-Za-z0-9+/]{60,80}\n){6,}(?:[A-Za-z0-9+/]*=+$)?"
_BASE64 = re.compile(f"{_DATA_URI}|{_BARE}|{_WRAPPED}", re.MULTILINE)


def without_base64(text: str) -> str:
    return _BASE64.sub("[…]", text)


def unread_characters(body: str) -> int:
    """Returns how many characters at the end of a record are past the limit. Base64 does not count."""
    return max(0, len(without_base64(body)) - MAX_CHARACTERS) if len(body) > MAX_CHARACTERS else 0


def first_part(text: str, tokens: int) -> str:
    """Returns the start of a text that fits in `tokens`. It ends with a paragraph, a line or a sentence if it can."""
    part = text[: tokens * 3].encode()[: tokens * 3].decode(errors="ignore")
    if part == text:
        return part
    for boundary in ("\n\n", "\n", "。", ". ", " "):
        if (at := part.rfind(boundary, len(part) * 3 // 4)) >= 0:
            return part[: at + len(boundary)]
    return part
