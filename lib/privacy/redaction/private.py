"""Finds what a person marked with <private>…</private>."""

import re

_TAG = re.compile(r"<(\\?/)?private(?:\s[^<>\[]{0,200})?>", re.IGNORECASE)
_QUOTED = re.compile(r"[`\"'“‘「『]<private>\\?[`\"'”’」』]", re.IGNORECASE)
_NAMED = re.compile(r"<private>(?: (?:tag|span|block|marker|element)s?\b| ?(?:タグ|标签|標籤))", re.IGNORECASE)
_AS_VALUE = re.compile(r"<private>(?:[,;)\]}>]|[.:](?:\s|\Z))|(?<=\w=)<private>\s")
_MID_LINE = re.compile(r"(?<=\S )<private>(?:\s|\Z)")
_LOG_LINE = re.compile(
    r"\d:\d\d:\d\d[.,]\d{3}|\w\[\d+(?::\w+)?\]|com\.apple\.|\w: \([A-Za-z][\w.]+\) |Error Domain=|\d:\d\d:\d\d.+\w: "
)
_LONGEST_LOG_LINE = 600


def spans(text: str) -> list[tuple[int, int]]:
    """Returns the private spans, in order. One that is never closed runs to the end, unless its tag is a literal."""
    opened: list[int] = []
    literals: list[int] = []
    found = []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            (literals if _is_literal(text, tag.start()) else opened).append(tag.start())
        elif opened or literals:
            found.append(((opened or literals).pop(), tag.end()))
    if opened and not _is_log_excerpt(text, opened, literals):
        found.append((opened[0], len(text)))
    return sorted(found)


def texts(text: str) -> list[str]:
    """Returns the private text, a line at a time and without the tags."""
    lines, done = [], 0
    for start, end in spans(text):
        if start >= done:
            lines += _TAG.sub("\n", text[start:end]).splitlines()
            done = end
    return [line.strip() for line in lines]


def _is_literal(text: str, at: int) -> bool:
    """Whether the tag is only mentioned, or is the word that Apple's logs print in place of a hidden value."""
    if _NAMED.match(text, at) or _QUOTED.match(text, at - 1) or _AS_VALUE.match(text, at):
        return True
    line = text[max(0, at - _LONGEST_LOG_LINE) : at].rpartition("\n")[2]
    return text.startswith("<private>", at) and not text[at + 9 : at + 10].isalnum() and bool(_LOG_LINE.search(line))


def _is_log_excerpt(text: str, opened: list[int], literals: list[int]) -> bool:
    """Whether unclosed tags are in a log's messages without their times: several, each a word in a line of ASCII."""
    logged = [at for at in literals if not (_NAMED.match(text, at) or _QUOTED.match(text, at - 1))]
    tags = [*opened, *logged]
    first, last = text.rfind("\n", 0, min(tags)) + 1, max(tags)
    is_one_block = "\n\n" not in text[first:last] and text[first:last].isascii()
    return len(tags) >= (2 if logged else 3) and is_one_block and all(_MID_LINE.match(text, at) for at in opened)
