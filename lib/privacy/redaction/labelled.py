"""Finds secrets by their label: `DB_PASSWORD=…`, `"api_key": "…"`, `--token …`, `パスワードは…`."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal

from lib.privacy.redaction.labels import PASSWORDS, STEMS, SecretKind, is_open_key, kind_of
from lib.privacy.redaction.rules import Rule
from lib.privacy.redaction.spans import Span
from lib.privacy.redaction.values import (
    ALGORITHM,
    ATTRIBUTE,
    HEX,
    LINE_START,
    NAME,
    PATH,
    UUID,
    has_digit,
    is_harmless,
    is_key_like,
    is_password_like,
    is_placeholder,
)

Manner = Literal["shell", "argument", "assignment", "field", "sentence", "neighbour", "nearby"]
"""How a value is tied to its label: `PWD=x` or `--pwd x`; `pwd=x`; `pwd = x`; `pwd: x`; `pwd is x`; `pwd x`; or
more loosely. The further along, the likelier that it is code or prose, and the more it must look like a secret.
"""

_PAIR = (
    r"""(?:,?\s{1,40}+["']?(?:type|description)["']?: ?[^\n,]{1,60}+)?"""
    rf"""(?:,?\s{{1,40}}+{LINE_START}\s{{0,40}}+|,)\\?["']?(?:parameter|option_?)?value\\?["']? ?[:=]"""
    r"|</\w{1,20}>\s{0,40}+<(?:value|string)>(?=[^<\n]{1,200}</)|>(?=[^<\n]{1,200}</)|><!\[cdata\["
    r"| (?:--type \w+ )?(?:--value|--body|-b|--secret-string)[ =]|(?<=\") \{[^{}]{0,200}?\bdefault *="
)
"""From a name to its value, where each is a field of its own, as in `name: DB_PASSWORD` and `value: …`."""
_NEARBY = (
    r"""(?:, ?|\(|\)?!? ?(?:\|\||\?\?|or) ?|\)\.(?:fill|type|send_?keys)\(| ===? )(?=["'])"""
    r"|[ \t]{0,40}+[|│→] ?| -> "
    r"|\t++|  ++|(?: (?!fail|err|valid)[\w'@./-]{1,40}){0,5}?(?::| is(?: now| still)?:?| was| to| as| -)(?= )"
    r"|(?:\]?\r?\n|[:：][ \t]*+\r?\n)\s{0,8}+(?:```\w*\n)?|(?:の"
    r"|的)?[^\x00-\x7f。、，]{1,12}?[はをが是为為成는은를을:：]"
)
"""The looser ties: an argument, a default, a table's next cell, a longer sentence, or the next line."""
_AFTER_LABEL = re.compile(
    r"(?P<tail>[a-z0-9_-]{0,40}+)(?: ?\([^()\n=\"']{1,30}\)(?= ?[:：は])|（[^（）\n]{1,30}）)?"
    r"""[\\"'`*\]」】]{0,4}+(?:(?<=code)\))?"""
    r"""(?:(?P<nearby>:-(?=[^\s}]{1,200}\})|[:：]\**[ \t]*+\r?\n\s{0,8}+(?:```\w*\n)?)"""
    r"|(?:: ?(?:str|string|&str)| string)?(?P<sign>[ \t　\u00a0]{0,20}+(?::=|=>"
    r"|[?]?=(?![=~])|:(?!:)|[：＝]))(?:\*\*(?= ))?"
    r"|(?P<verb> ?(?:[はがを是为為는은가를을][:：、]?)| (?:is|was):? (?!now |still ))"
    rf"|(?P<pair>{_PAIR})|(?P<loose>{_NEARBY})|(?P<space>[ 　]|(?=[「『])|(?<![ -~])))[ \t　\u00a0\u202a]*+"
)
_SERVICE_KEY = re.compile(r"""_KEY=\\?["']?([\w+/=-]{16,}+)""", re.ASCII)
"""`MAILGUN_KEY=…` says nothing of its kind, so the value must look random and the name must not be an open key's."""

_QUOTED = re.compile(
    r"""[bru]?(?:\\{1,7}"((?:[^"\\\n]|\\++[^"\n])++)|"{1,3}((?:[^"\\\n]|\\.)++)|'([^'\n]++)|`([^`\n]++)"""
    r"|[「『“]([^」』”\n]{1,200}+))"
)
_BARE = re.compile(
    r"(?:(?![&;,][\w-]{1,40}=|</|\)\.[a-z_]{3})[!#-&(-\[\]-_a-~！-＇＊＋－０-９＠-Ｚ＿ａ-ｚ]|\\(?=[^nrt\"'\s\\]))++"
)
_YAML_BLOCK = re.compile(r"[|>][+-]?\r?\n([ \t]++)(\S[^\n]*+(?:\n\1\S[^\n]*+)*+)")
_ENOUGH_TO_JUDGE = 120
_GROUPS = re.compile(r"\d{2,6}(?:[ -]\d{2,6}){1,5}(?![\w.:/-])|[a-z]{4}(?: [a-z]{4}){3}(?=[\r\n\"']|\Z)", re.ASCII)
"""A code that is written in groups, or an app password."""
_ONE_TIME_CODE = re.compile(r"\d{4,12}|(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d]{4,12}(?:-[A-Za-z\d]{4,8})*")
_ANY_VALUE = re.compile(r"""[bru]?[\\"'`「『“]|[|>]|\S{3}|\d\d[ -]""")
_DATE = re.compile(r"(?:\d{4}-)?\d\d-\d\d")
_QUANTITY = re.compile(r"\d[\d_,.]{0,10}[kKmM]?")

_CODE = re.compile(r"[&*!]?[A-Za-z_][\w.:?>-]*(?:[(\[<]|\Z)|[(\[{]", re.ASCII)
_CALL = re.compile(
    r"""[&*!]?[A-Za-z_][\w.:?>!-]*[(\[<](?:["'\n]|.*[)\]>,]|[a-z_]*\Z)|[(\[{](?:[\w"'(\[{]*[)\]},]|["'{\s]|\Z)"""
)
_NOTHING_FOLLOWS = re.compile(r"""[.)]?[ \t]*(?:[\r\n#&;"'`]|\\[nr"]|</|\]\]|\Z|[^\x00-\x7f])""")
_SENTENCE_ENDS = re.compile(r" ?(?:です|でした|だよ|입니다|이에요|예요|[。，\n]|\Z)")


def _service_keys(text: str, _: str) -> Iterator[Span]:
    for key in _SERVICE_KEY.finditer(text):
        is_name = re.fullmatch(r"(?:[A-Za-z]{1,15}[_-])+v?\d{1,4}", key[1])
        if has_digit(key[1]) and not (is_name or PATH.match(key[1]) or is_open_key(text, key.start() + 1)):
            yield key.span(1)


def _find(stem: str, text: str, lower: str) -> Iterator[Span]:
    at = 0
    while (start := lower.find(stem, at)) >= 0:
        at = start + len(stem)
        label = _AFTER_LABEL.match(lower, at)
        if not label or not _ANY_VALUE.match(text, label.end()):
            continue
        if (kind := kind_of(text, stem, start, label.end("tail"))) and (span := _secret(text, stem, kind, label)):
            yield span
            at = span[1]


def _manner(text: str, start: int, label: re.Match[str]) -> Manner:
    end = label.end()
    word = text[max(0, start - 30) : start].rpartition(" ")[2]
    if label["sign"] == "=" and text[end - 1] == "=":
        return "shell" if word.startswith("--") or text[start:end].isupper() else "argument"
    if label["sign"]:
        return "assignment" if "=" in label["sign"] else "field"
    if label["space"] is not None:
        is_set = text.endswith(
            (f"ENV {word}", f"#define {word}", f"setenv {word}", f"setx {word}", f"-x {word}", f"-gx {word}"), 0, start
        )
        return "shell" if word.startswith("--") or is_set else "neighbour"
    return "sentence" if label["verb"] else "field" if label["pair"] else "nearby"


def _secret(text: str, stem: str, kind: SecretKind, label: re.Match[str]) -> Span | None:
    """Returns the span of the secret that follows a label, if what follows is one."""
    start, at = label.start() - len(stem), label.end()
    manner = _manner(text, start, label)
    if manner in ("neighbour", "nearby") and not label["tail"] and _is_ordinary_word(text, stem, start):
        kind = "possible key"
    if block := _YAML_BLOCK.match(text, at):
        return block.span(2) if (kind == "password" or is_key_like(block[2])) and not is_placeholder(block[2]) else None
    groups = _GROUPS.match(text, at) if kind in ("password", "code") and manner != "nearby" else None
    if groups and (text[at].isdigit() or label["sign"]):
        return None if _DATE.fullmatch(groups[0]) else groups.span()
    if not (quoted := _QUOTED.match(text, at)):
        return _bare_secret(text, stem, kind, label, manner)
    span = quoted.span(quoted.lastindex or 0)
    value = text[span[0] : span[1]]
    if label["sign"] and _names_an_account(kind, label) and re.fullmatch("[a-z]{8,}", value):
        kind = "password"
    if kind not in ("password", "key") or manner == "nearby":
        return span if _stands_out(value, kind, manner) else None
    is_sql = text[max(0, start - 5) : start].lower() == "with " or text.startswith("PASSWORD '", start)
    is_stated = manner != "neighbour" or not stem.isascii() or is_sql or text[at] in "「『"
    return span if _is_quoted_secret(value, kind == "password" and is_stated, manner) else None


def _names_an_account(kind: SecretKind, label: re.Match[str]) -> bool:
    """Whether the label is like `password_admin`."""
    return kind == "possible password" and "word_" in label["tail"]


def _is_ordinary_word(text: str, stem: str, start: int) -> bool:
    """Whether it is one that prose often has, rather than the end of a variable's name."""
    return stem in ("auth", "secret", "pass") and not text.endswith("_", 0, start)


def _bare_secret(text: str, stem: str, kind: SecretKind, label: re.Match[str], manner: Manner) -> Span | None:
    at = label.end()
    bare = _BARE.match(text, at, at + _ENOUGH_TO_JUDGE)
    if not bare or not (value := _trimmed(bare[0])) or is_harmless(value) or (label["space"] and value[0] == "-"):
        return None
    after = text[at + len(value) : at + len(value) + 40]
    may_be_code = not after.startswith(("</", "]]>")) and (manner != "shell" or _CODE.fullmatch(bare[0]))
    if may_be_code and _CALL.match(text, at, at + _ENOUGH_TO_JUDGE):
        return None
    ends_line = not after.partition("\n")[0].strip()
    if kind not in ("password", "key") or manner == "nearby":
        is_setting = manner == "field" and ends_line and _names_an_account(kind, label) and len(value) > 7
        is_secret = _stands_out(value, kind, manner) or is_setting
        is_secret = is_secret and ("\n" not in label[0] or (ends_line and not re.search(r"[=:,]\S", value)))
    elif manner in ("sentence", "neighbour"):
        is_secret = _is_spoken_secret(value, after, kind == "password", stem + label["tail"], manner)
    else:
        is_host_key = "密" in stem and value.isdigit()
        is_secret = _is_assigned_secret(value, after, kind == "password" or is_host_key, manner)
    return (at, at + len(_trimmed((_BARE.match(text, at) or bare)[0]))) if is_secret else None


def _trimmed(value: str) -> str:
    return value if is_placeholder(value) else value.rstrip(".,;:)]}>")


def _stands_out(value: str, kind: SecretKind, manner: Manner) -> bool:
    """Whether a value is a secret although its label, or its tie to the label, is weak."""
    if kind == "code":
        is_year = manner in ("neighbour", "nearby") and re.fullmatch(r"20\d\d", value)
        return bool(_ONE_TIME_CODE.fullmatch(value.removesuffix("#"))) and not (is_year or ALGORITHM.match(value))
    if kind in ("key", "possible key"):
        is_word = bool(re.fullmatch(r"[\w+/=.:~-]+|[!-~]{24,}", value))
        return is_word and (is_key_like(value) or (kind == "key" and manner == "field" and bool(UUID.fullmatch(value))))
    if manner == "shell" and not is_harmless(value) and not _QUANTITY.fullmatch(value):
        return len(value) >= 6 and not (value.isupper() and NAME.fullmatch(value))
    if HEX.fullmatch(value) and not value.isdigit() and manner == "nearby" and len(value) in (7, 8, 40):
        return False  # a commit
    return is_password_like(value) or (value.isdigit() and 6 <= len(value) <= 12 and not value.endswith("00"))


def _looks_random(value: str) -> bool:
    return (len(value) >= 20 and not NAME.fullmatch(value)) or (
        len(value) >= 8 and has_digit(value) and not value.isdigit()
    )


def _is_quoted_secret(value: str, is_password: bool, manner: Manner) -> bool:
    if value[0] in " ),;+" and not _looks_random(value.partition(" ")[0]):  # the quote closed `"Password: "`
        return False
    if is_harmless(value) or (not is_password and _QUANTITY.fullmatch(value)):
        return False
    if is_password:
        is_caption = (" " in value or not value.isascii()) and any(word in value.lower() for word in PASSWORDS)
        return not is_caption
    is_one_word = " " not in value and value.isascii() and not (value.isupper() and NAME.fullmatch(value))
    return is_one_word and (_looks_random(value) or len(value) >= (6 if manner == "shell" else 12))


def _is_assigned_secret(value: str, after: str, is_password: bool, manner: Manner) -> bool:
    if manner == "shell":
        return is_password or (len(value) >= 6 and not _QUANTITY.fullmatch(value))
    if ATTRIBUTE.fullmatch(value):
        return is_key_like(value)
    if NAME.fullmatch(value):  # a variable's or a type's, unless it ends a line of YAML or is `LikeThis`
        ends_field = manner == "field" and not after.partition("\n")[0].strip()
        return is_password and (ends_field or (value[0].isupper() and not value.isupper() and manner != "field"))
    if not is_password:
        return _looks_random(value)
    is_word = value.replace("-", "").isalpha()
    return len(value) >= 4 and (not is_word or manner == "argument" or bool(_NOTHING_FOLLOWS.match(after)))


def _is_spoken_secret(value: str, after: str, is_password: bool, label: str, manner: Manner) -> bool:
    """Whether a value in a sentence could not be an ordinary word: `the password is hunter2`, not `… is wrong`."""
    if ATTRIBUTE.fullmatch(value) or ALGORITHM.match(value):
        return False
    if not is_password:
        shortest = 24 if manner == "neighbour" and label.isascii() else 12
        return has_digit(value) and len(value) >= shortest and "/" not in value[:12]
    if manner == "sentence":
        is_odd = has_digit(value) or re.search(r"[!@#$%^&*]\w", value)
        return len(value) >= 4 and bool(is_odd or (not label.isascii() and _SENTENCE_ENDS.match(after)))
    if value.isdigit():
        return len(value) >= 4 and (not label.isascii() or label == "passcode" or len(value) >= 6)
    return (
        len(value) >= 6 and has_digit(value) and (not label.isascii() or value[0].isalpha() or is_password_like(value))
    )


RULES: list[Rule] = [(" key ", _service_keys), *((cues, partial(_find, stem)) for stem, cues in STEMS.items())]
