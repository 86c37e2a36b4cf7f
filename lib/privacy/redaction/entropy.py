"""Finds random values that no rule knows by form or label: assigned to a name, alone, or near a word such as "key"."""

import re
from collections.abc import Iterator

from lib.privacy.redaction.rules import RANDOM, Rule
from lib.privacy.redaction.spans import Span
from lib.privacy.redaction.values import PATH, is_password_like, is_random, is_random_in_one_case

_RUN_BYTES = bytes(ord("x") if re.match(rb"[\w+/-]", bytes([byte])) else 0 for byte in range(256))
_SHORTEST, _SHORTEST_UNNAMED, _LONGEST = 16, 24, 400
"""Longer values are data, such as images and certificates."""
_NAME_REVERSED = re.compile(
    r"""(?::46esab|[\\"'`b]{0,4}) {0,20}(?:=:|>=|=|:|：) {0,20}[\\"'\]]{0,4}([\w.-]{1,60})(.?)"""
)
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_OPEN_NAME = re.compile(
    r"\b(?:\w{0,3}ids?|\w*(?:hash|sum)(?:es)?|sha|md|h|digest|integrity|etag|tag|commit|rev|revision|ref|version|nonce"
    r"|cursor|next|page|signature|fingerprint|thumbprint|public|pub|publishable|cert|certificate|name|file|filename|path"
    r"|dir|folder|url|uri|href|src|image|branch|slug|class|trace|request|cache|idempotency|address|alphabet|chars"
    r"|charset|letters|verification|site|sitekey|build|model|bucket|https?|func|test|run|identifier|sheet|doc|ray|decode|atob)\b"
)
_OPEN_VALUE = re.compile(
    r"sha\d+-|(?:srv)?toolu_|(?:msg|req|call|resp|rs|fc|ctc|cus|sub|price|prod|acct|evt|pi|pm|ch|in|cs|pk|org|proj|prj|dpl"
    r"|user|team|asst|thread|run|file|ses|session|chatcmpl|prt)[_-]|[A-Z]{1,5}_kw|AAAA[BCE]|ABCDEFG|abcdefg|0123456|Qm\w{44}\Z"
)
"""Digests, services' object ids, SSH public keys and alphabets."""
_SPOKEN_OF = re.compile(
    r"(?:(?<![a-z])(?:key|token|secret|password|credential)s?(?![a-z])|キー|トークン|パスワード|鍵|密钥|密鑰|密码|令牌|토큰|키)"
    r"[^\n]{0,40}\n{0,2}[^\n]{0,4}\Z"
)
_WITH_SYMBOLS = re.compile(r"""=(?<=[A-Z]=)["']?([!#-&(-~]{12,100}+)(?=["'\s]|\Z)""")


def _random_values(text: str, lower: str) -> Iterator[Span]:
    runs = text.encode("ascii", "replace").translate(_RUN_BYTES) + b"\0"
    end = 0
    while (start := runs.find(b"x" * _SHORTEST, end)) >= 0:
        end = runs.index(0, start)
        if end - start <= _LONGEST and _is_secret(text, lower, start, end):
            yield start, end + text.startswith("=", end) + text.startswith("==", end)


def _is_secret(text: str, lower: str, start: int, end: int) -> bool:
    value, before = text[start:end], text[max(0, start - 90) : start]
    if before.endswith((".", "\\", "%", "@")) or text.startswith("(", end) or PATH.match(value):
        return False
    assigned = _NAME_REVERSED.match(before[::-1])
    if not assigned and len(value) < _SHORTEST_UNNAMED:
        return False
    if _OPEN_VALUE.match(value) or not (is_random(value) or is_random_in_one_case(value)):
        return False
    if assigned:
        name = assigned[1][::-1]
        if assigned[2] in ("?", "&", "/") or _OPEN_NAME.search(_last_words(name)):
            return False
        if name.isupper() or (len(value) >= 20 and is_random(value)):
            return True
    if len(value) < _SHORTEST_UNNAMED or not is_random(value):
        return False
    is_alone = len(text) < len(value) + 10 and text.strip().rstrip("=") == value
    spoken = _SPOKEN_OF.search(lower, max(0, start - 60), start)
    is_argument = before.endswith(('("', "('")) and not _OPEN_NAME.search(_last_words(before[-30:]))
    return is_alone or is_argument or bool(spoken and "public" not in before.lower())


def _last_words(name: str) -> str:
    return " ".join(_NAME_PART.findall(name)[-2:]).lower()


def with_symbols(text: str) -> Iterator[Span]:
    """Finds generated passwords in environment variables of any name. Their symbols leave no long word as a cue."""
    for match in _WITH_SYMBOLS.finditer(text) if "=" in text else ():
        value = match[1]
        is_varied = all(len(re.findall(kind, value)) >= 2 for kind in ("[a-z]", "[A-Z]", r"\d", "[!@#$%^&*]"))
        if is_varied and is_password_like(value) and not re.search(r"[a-z]{5}|[A-Z]{5}|\$[{(]|%[\dA-F]{2}", value):
            yield match.span(1)


RULES: list[Rule] = [(RANDOM, _random_values)]
