"""Finds what looks like a password on a line that speaks of logging in, however the line is put."""

import re
from collections.abc import Iterator
from functools import partial

from lib.privacy.redaction.rules import Rule, compiled
from lib.privacy.redaction.spans import Span
from lib.privacy.redaction.values import HEX, UUID, is_key_like, is_password_like

_PASSWORD_WORDS = ("password", "passcode", "passphrase", "パスワード", "パスコード", "密码", "密碼", "비밀번호", "비번")
_LOGIN_WORDS = (
    *("pass", "pw", "cred", "secret", "login", "admin", "wifi", "wi-fi", "key content", "jwt", "salt"),
    *("ログイン", "アカウント", "账号", "帳號", "登录", "계정", "로그인"),
)
_CUES = {"pw": " pw ", "wi-fi": " wi ", "key content": " key "}
_REACH = 70
_CANDIDATE = re.compile(r"(?:(?<![!#-&*+\-.0-9?-Z\\^_a-z~])(?!-)|(?<=:-))[!#-&*+\-.0-9?-Z^_a-z~]{8,64}+")
_LAST_ARGUMENT = re.compile(r""",(?<=["'],) ?["']([\w!@#$%^&*.+-]{8,64}+)["']\)""")
_SYMBOL = re.compile(r"[!@#$%^&*]")
_NOT_A_PASSWORD = re.compile(
    r".*@(?:v\d|\d+\.|[\w-]+\.[a-z])|.*\*\*|.*%[\dA-F]{2}|[$@#%*&!]\w+\Z|[\w-]+#(?:\d+\Z|[a-z]+-)|.*\.[a-z]{2}|.*\$[A-Z_]{3}"
)
"""An address, a package's version, an escaped URL, a variable, an issue's number or an attribute."""
_MEMORABLE = re.compile(
    r"(?:[A-Z][a-z]{2,}[-_]?){1,3}\d{2,4}(?:!|[-_][A-Za-z]{1,8})?"
    r"|(?=.*[a-z])(?=.*[A-Z])(?:[A-Za-z]{0,4}\d){2,}[A-Za-z]{0,4}"
)
"""Such as `Summer2024`, `Summer24_dev` and `k9Lm2xQ8`."""
_LOGGING_IN = re.compile(r"(?i)\b(?:log|sign)(?:ged|ed)?[ -]?in\b|ログイン|サインイン|登录|登入|로그인", re.ASCII)
_ON_A_LATER_LINE = r"password\b[^\n:：]{1,70}[:：][ \t]*+\r?\n\s{0,8}+([!-~]{8,100}+)[ \t]*+(?:\r?\n|\Z)"


def _is_password(value: str, is_named: bool) -> bool:
    if not is_password_like(value) or _NOT_A_PASSWORD.match(value) or HEX.fullmatch(value) or UUID.search(value):
        return False
    if _SYMBOL.search(value) and re.search(r"\d", value):
        return True
    return (
        is_named and len(value) <= 20 and bool(_MEMORABLE.fullmatch(value)) and not re.search(r"(?:32|64|256)\Z", value)
    )


def _is_strong(value: str) -> bool:
    return all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]")) and _is_password(value, is_named=False)


def anywhere(text: str) -> Iterator[Span]:
    """Finds what has capitals, small letters, digits and symbols all at once. Too slow for every text, and too bold."""
    for candidate in _CANDIDATE.finditer(text) if _SYMBOL.search(text) else ():
        if _SYMBOL.search(value := candidate[0].rstrip(".?")) and _is_strong(value):
            yield candidate.start(), candidate.start() + len(value)


def near_login(text: str) -> Iterator[Span]:
    """Finds a likely password on a line about logging in. It is for prompts, since code has many such names."""
    for words in _LOGGING_IN.finditer(text):
        yield from _near(text, *words.span(), word="", is_named=True)


def in_arguments(text: str) -> Iterator[Span]:
    """Finds such a password as a call's last argument, after the user's name."""
    return (argument.span(1) for argument in _LAST_ARGUMENT.finditer(text) if _is_strong(argument[1]))


def _find(word: str, text: str, lower: str) -> Iterator[Span]:
    at = 0
    while (start := lower.find(word, at)) >= 0:
        at = start + len(word)
        yield from _near(text, start, at, word=word, is_named=word in _PASSWORD_WORDS)


def _near(text: str, start: int, end: int, *, word: str, is_named: bool) -> Iterator[Span]:
    """Finds passwords close to `text[start:end]`, on its line. A candidate that holds `word` may be only a label."""
    first = text.rfind("\n", max(0, start - _REACH), start) + 1 or max(0, start - _REACH)
    last = line_end if (line_end := text.find("\n", end, end + _REACH)) >= 0 else end + _REACH
    if is_named or _SYMBOL.search(text, first, last):
        for candidate in _CANDIDATE.finditer(text, first, last + 64):
            value, is_label = candidate[0].rstrip(".?"), word and word in candidate[0].lower()
            if candidate.start() < last and _is_password(value, is_named and not is_label):
                yield candidate.start(), candidate.start() + len(value)


def _announced(text: str, lower: str) -> Iterator[Span]:
    """Finds a password that stands alone below a sentence such as "Use this password to sign in:"."""
    for found in compiled(_ON_A_LATER_LINE).finditer(lower):
        value = text[found.start(1) : found.end(1)]
        if is_key_like(value) or _is_password(value, is_named=True):
            yield found.span(1)


RULES: list[Rule] = [
    *((_CUES.get(word, word), partial(_find, word)) for word in (*_PASSWORD_WORDS, *_LOGIN_WORDS)),
    ("password ", _announced),
]
