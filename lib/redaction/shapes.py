"""Secrets that give themselves away by their form: vendors' keys, key blocks, and logins in URLs and commands."""

import re
from collections.abc import Iterator

from lib.redaction import Span
from lib.redaction.labelled import is_stand_in

_RUN = r"[\w-]"
_ALNUM = "[A-Za-z0-9]"
_KEYS = {
    # Anthropic, OpenAI, OpenRouter, DeepSeek and others; not `sk-learn-…` or OpenSSH's key types
    "sk-": rf"(?!ecdsa-|ssh-)(?=ant-|proj-|svcacct-|admin-|{_RUN}{{0,40}}[A-Z0-9]|[a-z]{{20}}){_RUN}{{16,}}",
    "sk_": rf"(?:(?:live|test)_{_ALNUM}{{10,}}|{_ALNUM}{{32,}})",  # Stripe, ElevenLabs
    "rk_": rf"(?:live|test)_{_ALNUM}{{10,}}",
    "whsec_": r"[A-Za-z0-9+/=]{20,}",
    "gh": rf"[pousr]_{_ALNUM}{{16,}}",
    "github_pat_": r"\w{20,}",
    "gl": rf"(?:pat|ptt|dt|rt|cbt|ft|oas|soat|agent)-{_RUN}{{18,}}(?:\.\w\w\.\w{{9}})?",  # GitLab
    "AKIA": "[A-Z0-9]{16,}",
    "ASIA": "[A-Z0-9]{16}(?![A-Z0-9])",
    "AIza": rf"{_RUN}{{30,}}",  # Google
    "GOCSPX-": rf"{_RUN}{{20,}}",
    "ya29.": r"[\w.-]{19,}\w",
    "1//0": rf"{_RUN}{{30,}}",
    "xox": rf"[abcdeoprs](?:\.xox[bp])?-{_RUN}{{10,}}",  # Slack
    "xapp-": rf"\d-{_RUN}{{10,}}",
    "xai-": rf"{_ALNUM}{{32,}}",
    "npm_": rf"{_ALNUM}{{30,}}",
    "pypi-": rf"(?=Ag|{_ALNUM}{{30}}){_RUN}{{30,}}",
    "hf_": rf"{_ALNUM}{{30,}}",
    "jina_": rf"(?={_ALNUM}{{20}}){_RUN}{{20,}}",
    "ntn_": rf"{_ALNUM}{{30,}}",  # Notion
    "secret_": rf"{_ALNUM}{{40,}}",
    "gsk_": rf"{_ALNUM}{{30,}}",  # Groq
    "pplx-": rf"{_ALNUM}{{30,}}",
    "r8_": rf"{_ALNUM}{{30,}}",  # Replicate
    "lin_api_": rf"{_ALNUM}{{30,}}",
    "do": r"[opr]_v1_[0-9a-f]{40,}",  # DigitalOcean
    "dckr_pat_": rf"{_RUN}{{20,}}",
    "shp": r"(?:at|ca|pa|ss)_[0-9a-f]{32,}",  # Shopify
    "sb": rf"(?:p_[0-9a-f]{{40,}}|_secret_{_RUN}{{20,}})",  # Supabase
    "hvs.": rf"{_RUN}{{24,}}",  # Vault
    "tskey-": rf"[a-z]{{3,8}}-{_RUN}{{20,}}",
    "SG.": rf"{_RUN}{{20,30}}\.{_RUN}{{30,}}",
    "ATATT": r"[\w=-]{40,}",  # Atlassian
    "LTAI": rf"{_ALNUM}{{16,}}",  # Alibaba Cloud
    "AKID": rf"{_ALNUM}{{32,}}",  # Tencent Cloud
    "AGE-SECRET-KEY-": "1[A-Z0-9]{50,}",
    "eyJ": rf"{_RUN}{{8,512}}+\.{_RUN}{{2,}}+(?:\.{_RUN}+)*",  # JWT
}


def _key_pattern(prefix: str, rest: str) -> str:
    """A key starts a word, or follows an escape (`\\n`, `%3D`, a terminal's colour). Japanese text is no word here."""
    prefix = re.escape(prefix)
    escapes = "|".join(f"(?<={before}{prefix})" for before in (r"\\[nrt]", r"%\w\w", r"\dm", r"\\u\w{4}"))
    return f"{prefix}(?:(?<!{_ALNUM}{prefix})|{escapes}){rest}"


_KEY = re.compile("|".join(_key_pattern(*key) for key in _KEYS.items()), re.ASCII)
_WORD_BYTES = bytes(ord("x") if re.match(rb"[\w./+=-]", bytes([byte])) else 0 for byte in range(256))

_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_ENDS = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
_KEY_LINES = re.compile(
    r"""(?:(?:[\s"',>#+→-]|\\++[nr]|\d{1,6}[\t→:]){0,60}+"""  # line ends, quoting and line numbers
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}|(?:[A-Za-z0-9+/=]|\\/){16,}+|[A-Za-z0-9+/=]++\Z))++"
)
_KEY_LINES_REVERSED = re.compile(  # the last line may be short
    r"(?:(?:\s|n\\)++[A-Za-z0-9+/=]{1,15}(?=\s|n\\))?(?:(?:\s|n\\)++(?:(?!n\\)[A-Za-z0-9+/=]){16,}+)++"
)
_LONGEST_KEY = 16_000

_WORD = r"""(?:"(?P<a>[^"\n]{1,200})"|'(?P<b>[^'\n]{1,200})'|(?P<c>[!#-&(-\[\]-_a-~]{1,200}))"""
_COMMAND = r"\b[^\n|;&]{0,200}?"
# Matched in lower case, and only where the literal occurs. The last group that took part is the secret.
_IN_CONTEXT = [
    (literal, re.compile(pattern, re.ASCII))
    for literal, pattern in (
        ("://", r"""://[^\s/:"'<>]{0,200}+:(?!\d+[/?#,])([^\s"<>/]{1,400}|[^\s"<>@]{1,100})@(?=[\w\[${])"""),
        ("://", r"://([a-z0-9_-]{32,400})@"),
        ("hooks.slack.com", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{16,})"),
        ("/api/webhooks/", r"/api/webhooks/\d+/([\w-]{30,})"),
        ("api.telegram.org", r"api\.telegram\.org/bot(\d+:[\w-]{30,})"),
        ("bearer ", r"bearer +(?=[\w.~+/-]{0,40}\d|[a-z]{24})([\w.~+/-]{11,}[\w+/]=*)"),
        ("authorization", r"""authorization[\\"'\]]{0,4} ?[:=,] ?[\\"']{0,4}(?:bearer|basic|token|bot|apikey) +"""
         r"(?!(?:token|header|auth|authentication|scheme|credentials)\b)([\w.~+/-]{5,}[\w+/]=*)"),
        ("cookie:", r"""cookie: ?([\w.-]{1,60}=[ !#-&(-\[\]-~]{8,})"""),
        ("sig", r"sig(?<=[?&-]sig)(?:nature)?=([\w%+/=-]{20,})"),
        ("curl", rf"""curl{_COMMAND} (?:-u|--user)[ =]?["']?[^\s:"']{{1,100}}:([^\s"']{{1,200}})"""),
        ("sshpass", rf"sshpass -p ?{_WORD}"),
        ("redis-cli", rf"redis-cli{_COMMAND} -a {_WORD}"),
        (" login", rf" login(?:(?<=docker login)|(?<=podman login)|(?<=az login)){_COMMAND} -p {_WORD}"),
        ("identified by", r"identified by '([^'\n]{1,200})'"),
        ("</password>", r"<password>([^<\n]{1,200})</password>"),
    )
]  # fmt: skip
_MYSQL = re.compile(rf"m(?:ysql(?:dump|admin)?|ariadb) (?:{_COMMAND} |-[^\n|;&]{{0,200}}? )?-p{_WORD}")


def find(text: str, lower: str) -> Iterator[Span]:
    yield from _vendor_keys(text)
    if "PRIVATE KEY" in text:
        yield from _key_blocks(text)
        yield from _key_tails(text)
    found = [match for literal, pattern in _IN_CONTEXT if literal in lower for match in pattern.finditer(lower)]
    if " -p" in text:  # in its own case, since -P is the port
        found += _MYSQL.finditer(text)
    for match in found:
        start, end = match.span(match.lastindex or 0)
        if not is_stand_in(text[start:end]):
            yield start, end


def _vendor_keys(text: str) -> Iterator[Span]:
    """Only long words can be keys, and finding those first is several times quicker than the pattern alone."""
    words = text.encode("ascii", "replace").translate(_WORD_BYTES) + b"\0"
    end = 0
    while (start := words.find(b"x" * 14, end)) >= 0:
        end = words.index(0, start)
        for key in _KEY.finditer(text, start, end):
            yield key.span()


def _key_blocks(text: str) -> Iterator[Span]:
    """Up to the last line, or as far as a cut-off key goes. Code that only names the first line stays."""
    begins = list(_KEY_BEGINS.finditer(text))
    for begin, limit in zip(begins, [*(later.start() for later in begins[1:]), len(text)], strict=False):
        end = _KEY_ENDS.search(text, begin.end(), min(limit, begin.end() + _LONGEST_KEY))
        lines = _KEY_LINES.match(text, begin.end(), limit)
        if end and (lines or _KEY_MATERIAL.search(text, begin.end(), end.start())):
            yield begin.start(), end.end()
        elif lines:
            yield begin.start(), lines.end()


def _key_tails(text: str) -> Iterator[Span]:
    """A key whose beginning was cut off, as by `tail`."""
    start = 0
    for end in _KEY_ENDS.finditer(text):
        if lines := _KEY_LINES_REVERSED.match(text[start : end.start()][::-1]):
            yield end.start() - lines.end(), end.end()
        start = end.end()
