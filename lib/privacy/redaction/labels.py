"""The words that label a secret, and what kind of secret a name that holds one of them announces."""

import re
from typing import Literal

SecretKind = Literal["password", "key", "code", "possible password", "possible key"]
"""A password can be any text, a key is long, and a code is a few digits. A possible one must look like one."""

PASSWORDS = (
    *(
        "pass",
        "pwd",
        "pw",
        "psk",
        "secret",
        "kennwort",
        "kenncode",
        "mot de passe",
        "contraseña",
        "senha",
        "пароль",
        "Пароль",
    ),
    *(
        "パスワード",
        "ﾊﾟｽﾜｰﾄﾞ",
        "パスフレーズ",
        "パスコード",
        "ﾊﾟｽｺｰﾄﾞ",
        "暗証番号",
        "合言葉",
        "暗号化キー",
        "セキュリティキー",
        "ＰＷ",
    ),
    *(
        "密码",
        "密碼",
        "口令",
        "提取码",
        "提取碼",
        "授权码",
        "비밀번호",
        "비밀 번호",
        "비번",
        "암호",
        "패스워드",
        "패스코드",
    ),
)
_KEYS = (
    *("token", "key", "auth", "cred", "トークン", "シークレット", "キー", "秘密鍵"),
    *("密钥", "秘钥", "密鑰", "私钥", "金鑰", "令牌", "토큰", "시크릿", "키"),
)
_CODES = (
    *(
        "pin",
        "otp",
        "cvv",
        "cvc",
        "code",
        "コード",
        "認証番号",
        "验证码",
        "驗證碼",
        "访问码",
        "存取碼",
        "入会码",
        "参会码",
    ),
    *("인증번호", "인증 번호", "코드"),
)
_POSSIBLE: dict[str, SecretKind] = {"パス": "possible password", "salt": "possible key", "pepper": "possible key"}
_CUES = {
    "pw": "pw ",
    "pin": "pin |pincode",
    "otp": "otp ",
    "code": "access|verification|security|confirmation|participant|conference|attendee|door|2fa|mfa| sms ",
    "mot de passe": " passe ",
    "contraseña": "contrase",
}
STEMS = {stem: _CUES.get(stem, stem.replace(" ", "")) for stem in (*PASSWORDS, *_KEYS, *_CODES, *_POSSIBLE)}
"""Each with its cues."""

_KEY_KIND = re.compile(
    r"(?:api|access|secret|private|auth|account|encryption|signing|master|license|app|client|subscription|role"
    r"|shared|product|recovery|stream|unseal|security|activation)[ _-]?\Z|[?&]\Z"
)
_OPEN_KEY = re.compile(
    r"(?:cache|public|pub|publishable|primary|foreign|partition|sort|idempotency|gpg|object|s3|site|row|lock|dedupe?"
    r"|storage|hash|commit)[ _-]?\Z"
)
_CODE_KIND = re.compile(
    r"(?:access|verification|security|confirmation|participant|conference|attendee|door|2fa|mfa|sms|pin|認証|確認"
    r"|アクセス|参加|セキュリティ|ワンタイム|解錠|인증|액세스|접속|참여|참가|보안|입장)[ _-]?\Z"
)
_WORD_START = re.compile(r"(?<![A-Za-z])|(?<=[a-z])[A-Z]")
_TAIL = re.compile(
    r"(?i:(?P<rest>wor[dt]|wd|phrase|code|entials?|orization)?(?P<plural>s)?"
    r"(?:[_-]?(?:\d{1,2}|prod|production|dev|test|live|staging|value|base|data|string))?)"
    r"(?P<suffix>[_-].+|(?<=[a-z])[A-Z].*)?"
)
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ABOUT = re.compile(
    r"\b(?:file|path|dir|url|uri|endpoint|name|ids?|arn|ref|type|kind|field|label|prompt|header|prefix|format|pattern"
    r"|regex|policy|length|len|min|max|count|limit|size|ttl|timeout|expir\w+|age|days|seconds|at|hash|hashe[rs]|digest"
    r"|sha|algorithm|encoder|encryption|method|mode|version|enabled|required|reset|error|message|stdin|command|cmd"
    r"|provider|backend|store|manager|env|var|fingerprint|rounds|authentication|auth|usage|user|username|region|host)\b"
)
"""A name with one of these after its label is about a secret, and holds none: `PASSWORD_FILE`, `tokenCount`."""


def is_open_key(text: str, start: int) -> bool:
    """Whether the word before the `key` at `start` makes it one that is no secret."""
    return bool(_OPEN_KEY.search(text[max(0, start - 13) : start].lower()))


def kind_of(text: str, stem: str, start: int, end: int) -> SecretKind | None:
    """Returns the kind of secret that a name announces, or None. It has `stem` at `start`, and ends at `end`."""
    if not (tail := _TAIL.fullmatch(text, start + len(stem), end)):
        return None
    suffix, rest = tail["suffix"], (tail["rest"] or "").lower()
    if suffix and _ABOUT.search(" ".join(_NAME_PART.findall(suffix)).lower()):
        return None
    kind = _kind_of_stem(text, stem, start, rest, end)
    if kind and (suffix or (tail["plural"] and stem != "cred")):
        return None if kind == "code" else "possible password" if "password" in kind else "possible key"
    return kind


def _kind_of_stem(text: str, stem: str, start: int, rest: str, end: int) -> SecretKind | None:
    before = text[max(0, start - 13) : start]
    lower = before.lower()
    begins_word = bool(_WORD_START.match(text, start))
    if stem == "key":
        return _kind_of_key(lower)
    if stem == "auth":  # npm's and Docker's, but not `oauth:` or a type's annotation
        return "key" if lower.endswith(("_", '"')) and not rest else "possible key"
    if stem == "pass" and not rest:  # DB_PASS and "pass", but not bypass or `PASS: test_x`
        if lower.endswith(("_", '"', "'", "ssh", "db")) or (text.startswith("=", end) and begins_word):
            return "password"
        return "possible password" if begins_word and not text.startswith("PASS", start) else None
    if stem in ("pw", "psk", "pin", "otp", "cvv", "cvc") and not begins_word:
        return None
    if stem == "pw" and (rest or not (text[start].isupper() or lower.endswith("_"))):
        return None if rest else "possible password"
    if stem in ("code", "コード", "코드") and not _CODE_KIND.search(lower):
        return None
    if re.search(r"(?:max|min|num)[_-]?\Z", lower):
        return "possible key"
    return "password" if stem in PASSWORDS else "key" if stem in _KEYS else _POSSIBLE.get(stem, "code")


def _kind_of_key(before: str) -> SecretKind | None:
    if before.endswith("host "):  # a meeting's
        return "code"
    return "key" if _KEY_KIND.search(before) else None if _OPEN_KEY.search(before) else "possible key"
