"""Secrets known only by their label: `DB_PASSWORD=…`, `"api_key": "…"`, `--token …`, `パスワードは…`."""

import re
from collections.abc import Iterator
from typing import Literal

from lib.redaction import Span

Manner = Literal["shell", "argument", "assignment", "field", "sentence", "neighbour"]
"""How a value is tied to its label: `PWD=x` or `--pwd x`; `pwd=x`; `pwd = x`; `pwd: x`; `pwd is x`; `pwd x`.

The further along, the likelier that it is code or prose, and the more it must look like a secret.
"""

_CJK_PASSWORDS = ("パスワード", "ﾊﾟｽﾜｰﾄﾞ", "パスフレーズ", "暗証番号", "合言葉", "密码", "密碼", "口令", "비밀번호")
_CJK_KEYS = ("トークン", "シークレット", "キー", "秘密鍵", "密钥", "秘钥", "密鑰", "私钥", "金鑰", "令牌")
_KEY_KINDS = ("api", "access", "secret", "private", "auth", "account", "encryption", "signing", "master", "license")
_KEY_KIND = re.compile(rf"(?:{'|'.join(_KEY_KINDS)}|app|client|subscription|role)[ _-]?\Z|[?&]\Z")
_PASSWORDS = ("pass", "pwd", "secret", *_CJK_PASSWORDS)

_AFTER_LABEL = (
    r"(?P<rest>word|wd|phrase|code|s)??(?:[_-]?(?:\d{1,2}|prod|production|dev|test|live|staging|value|base|data))?"
    r"""(?P<closing>[\\"'`*\]」】]{0,4}+)"""
    r"(?:(?:: ?(?:str|string|&str))?(?P<sign>[ \t　]{0,20}+(?::=|=>|=(?![=~])|:(?!:)|[：＝]))(?:\*\*(?= ))?"
    r"|(?P<verb> ?(?:[はがを是为為][:：、]?)| (?:is|was):? )|(?P<space>[ 　]|(?=[「『])))[ \t　]*+"
)
_LABELS = {
    stem: re.compile(stem + _AFTER_LABEL)
    for stem in ("pass", "pwd", "secret", "token", "key", "auth", "credential", *_CJK_PASSWORDS, *_CJK_KEYS)
}
_ASCII_LABELS = {stem: label for stem, label in _LABELS.items() if stem.isascii()}
_SERVICE_KEY = re.compile(r"""_KEY=\\?["']?([\w+/=-]{16,}+)""", re.ASCII)
"""`MAILGUN_KEY=…` says nothing of its kind, so the value must look random and the name must not be one of these:"""
_OPEN_KEYS = ("CACHE", "PUBLIC", "PUB", "PRIMARY", "PARTITION", "SORT", "IDEMPOTENCY", "GPG", "OBJECT", "S3")

_QUOTED = re.compile(
    r"""[bru]?(?:\\{1,7}"((?:[^"\\\n]|\\++[^"\n])++)|"{1,3}((?:[^"\\\n]|\\.)++)|'([^'\n]++)|`([^`\n]++)"""
    r"|[「『“]([^」』”\n]{1,200}+))"
)
_BARE = re.compile(
    r"(?:(?![&;,][\w-]{1,40}=|</|\)\.[a-z_]{3})[!#-&(-\[\]-_a-~！-＇＊＋－０-９＠-Ｚ＿ａ-ｚ]|\\(?=[^nrt\"'\s\\]))++"
)
_YAML_BLOCK = re.compile(r"[|>][+-]?\r?\n([ \t]++)(\S[^\n]*+(?:\n\1\S[^\n]*+)*+)")
_ENOUGH_TO_JUDGE = 120

_STAND_IN = re.compile(
    r"\[(?:REDACTED|PRIVATE)\]|\$[{(]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)\Z|\{\{|\{[\w.\[\]]*\}?\Z|<[\w -]+>"
    r"|%(?:s\Z|\(|\w+%)|(?:[*.…•_?-]+|x{3,}|X{3,})\Z|(?i:your)[_ -]"
)
_KEYWORDS = re.compile(
    "none|null|nil|undefined|true|false|yes|no|on|off|str|string|int|bool|boolean|bytes|text|any|secretstr|required"
    "|optional|empty|missing|invalid|incorrect|wrong|expired|unset|hidden|await|new|include|inherit|read|write|ok"
    "|pass(?:word|wd)?|pwd|pw|secret|token|value"
)
_PATH = re.compile(r"(?:~|\.\.?)/|/(?:[a-z.][a-z0-9._-]*|Users|Volumes)(?:/|\Z)|[A-Z]:\\|https?://")
_CODE = re.compile(r"[&*!]?[A-Za-z_][\w.:?>-]*(?:[(\[<]|\Z)|[(\[{]", re.ASCII)
_ATTRIBUTE = re.compile(r"[&*]?[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]\w{0,30})+!?")
_NAME = re.compile(r"[A-Za-z]*(?:_[A-Za-z]+)+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)+")
_ALGORITHM = re.compile(r"(?:sha|md|argon|aes|base|utf|pbkdf|oauth)-?\d", re.IGNORECASE)
_CALL = re.compile(
    r"""[&*!]?[A-Za-z_][\w.:?>!-]*[(\[<](?:["'\n]|.*[)\]>,]|[a-z_]*\Z)|[(\[{](?:[\w"'(\[{]*[)\]},]|["'{\s]|\Z)"""
)
_NOTHING_FOLLOWS = re.compile(r"""[.)]?[ \t]*(?:[\r\n#&;"'`]|\\[nr"]|\Z|[^\x00-\x7f])""")
_SENTENCE_ENDS = re.compile(r" ?(?:です|でした|だよ|[。，\n]|\Z)")


def is_stand_in(value: str) -> bool:
    """A variable, a template's field, or a mask."""
    return bool(_STAND_IN.match(value))


def find(text: str, lower: str) -> Iterator[Span]:
    for key in _SERVICE_KEY.finditer(text):
        if _has_digit(key[1]) and not _PATH.match(key[1]) and not text.endswith(_OPEN_KEYS, 0, key.start()):
            yield key.span(1)
    for stem, pattern in (_ASCII_LABELS if text.isascii() else _LABELS).items():
        if stem not in lower:
            continue
        at = 0
        while label := pattern.search(lower, at):
            span = _secret_after(text, stem, label) if _is_label(lower, stem, label) else None
            if span:
                yield span
            at = span[1] if span else label.end()


def _is_label(lower: str, stem: str, label: re.Match[str]) -> bool:
    start = label.start()
    if stem == "key":
        return bool(_KEY_KIND.search(lower, max(0, start - 13), start))
    if stem == "auth":  # npm's and Docker's, but not `oauth:` or a type's annotation
        return lower[start - 1 : start] in ("_", '"')
    if stem == "pass" and label["rest"] in (None, "s"):  # DB_PASS and "pass", but not bypass or `PASS: test_x`
        before = lower[start - 1 : start]
        return bool(label["sign"]) and (before in ("_", '"', "'") or (label["sign"] == "=" and not before.isalpha()))
    return label["rest"] != "s" or stem == "credential"


def _manner(text: str, label: re.Match[str]) -> Manner:
    start, end = label.span()
    is_flag = text[max(0, start - 30) : start].rpartition(" ")[2].startswith("--")
    if label["sign"] == "=" and text[end - 1] == "=":
        return "shell" if is_flag or text[start:end].isupper() else "argument"
    if label["sign"]:
        return "assignment" if "=" in label["sign"] else "field"
    return "sentence" if label["verb"] else "shell" if is_flag else "neighbour"


def _secret_after(text: str, stem: str, label: re.Match[str]) -> Span | None:
    at, is_password, manner = label.end(), stem in _PASSWORDS, _manner(text, label)
    if manner == "neighbour" and stem in ("auth", "credential", "secret"):
        return None
    if block := _YAML_BLOCK.match(text, at):
        return block.span(2) if is_password and not is_stand_in(block[2]) else None
    if quoted := _QUOTED.match(text, at):
        start, end = quoted.span(quoted.lastindex or 0)
        stated = manner != "neighbour" or not stem.isascii() or text.endswith("with ", 0, label.start())
        return (start, end) if _is_quoted_secret(text[start:end], is_password and stated, manner) else None
    bare = _BARE.match(text, at, at + _ENOUGH_TO_JUDGE)
    if not bare or not (value := _trimmed(bare[0])) or _is_harmless(value) or (label["space"] and value[0] == "-"):
        return None
    if _CALL.match(text, at, at + _ENOUGH_TO_JUDGE) and (manner != "shell" or _CODE.fullmatch(bare[0])):
        return None
    after = text[at + len(value) : at + len(value) + 40]
    if manner in ("sentence", "neighbour"):
        secret = _is_spoken_secret(value, after, stem, manner)
    else:
        secret = _is_assigned_secret(value, after, is_password, manner)
    return (at, at + len(_trimmed((_BARE.match(text, at) or bare)[0]))) if secret else None


def _trimmed(value: str) -> str:
    return value if is_stand_in(value) else value.rstrip(".,;:)]}>")


def _is_harmless(value: str) -> bool:
    return bool(is_stand_in(value) or _KEYWORDS.fullmatch(value.lower()) or _PATH.match(value))


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _looks_random(value: str) -> bool:
    return (len(value) >= 20 and not _NAME.fullmatch(value)) or (
        len(value) >= 8 and _has_digit(value) and not value.isdigit()
    )


def _is_quoted_secret(value: str, is_password: bool, manner: Manner) -> bool:
    if value[0] in " ),;+" and not _looks_random(value.partition(" ")[0]):  # the quote closed `"Password: "`
        return False
    if _is_harmless(value):
        return False
    if is_password:
        is_caption = (" " in value or not value.isascii()) and any(word in value.lower() for word in _PASSWORDS)
        return not is_caption
    is_one_word = " " not in value and value.isascii() and not (value.isupper() and _NAME.fullmatch(value))
    return is_one_word and (_looks_random(value) or len(value) >= (6 if manner == "shell" else 12))


def _is_assigned_secret(value: str, after: str, is_password: bool, manner: Manner) -> bool:
    if manner == "shell":
        return is_password or len(value) >= 6
    if _ATTRIBUTE.fullmatch(value):
        return False
    if _NAME.fullmatch(value):  # a variable's or a type's, unless it ends a line of YAML or is `LikeThis`
        ends_field = manner == "field" and not after.partition("\n")[0].strip()
        return is_password and (ends_field or (value[0].isupper() and not value.isupper() and manner != "field"))
    if not is_password:
        return _looks_random(value)
    is_word = value.replace("-", "").isalpha()
    return len(value) >= 4 and (not is_word or manner == "argument" or bool(_NOTHING_FOLLOWS.match(after)))


def _is_spoken_secret(value: str, after: str, stem: str, manner: Manner) -> bool:
    """In a sentence, only what could not be an ordinary word: `the password is hunter2`, but not `… is wrong`."""
    if _ATTRIBUTE.fullmatch(value) or _ALGORITHM.match(value):
        return False
    if stem not in _PASSWORDS:
        shortest = 24 if manner == "neighbour" and stem.isascii() else 12
        return _has_digit(value) and len(value) >= shortest and "/" not in value[:12]
    if manner == "sentence":
        is_odd = _has_digit(value) or re.search(r"[!@#$%^&*]\w", value)
        return len(value) >= 4 and bool(is_odd or (not stem.isascii() and _SENTENCE_ENDS.match(after)))
    return len(value) >= 6 and _has_digit(value) and (not stem.isascii() or value[0].isalpha())
