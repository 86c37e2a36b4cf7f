"""Finds secrets by their form: vendors' keys, key blocks, and logins in URLs and headers."""

import re
from collections.abc import Iterator

from lib.privacy.redaction.rules import RANDOM, Rule, compiled, matching
from lib.privacy.redaction.spans import Span
from lib.privacy.redaction.values import is_placeholder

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
    "glsa_": r"\w{30,}",  # Grafana
    "sntry": r"[su]_[\w+/=]{30,}",  # Sentry
    "dapi": "[0-9a-f]{32}",  # Databricks
    "dp.": rf"(?:st|pt|sa|ct)\.(?:\w{{1,30}}\.)?{_ALNUM}{{30,}}",  # Doppler
    "PMAK-": rf"{_RUN}{{40,}}",  # Postman
    "tvly-": rf"{_RUN}{{24,}}",  # Tavily
    "nvapi-": rf"{_RUN}{{30,}}",
    "pscale_": rf"(?:pw|tkn|oauth)_{_RUN}{{24,}}",
    "LS0tLS1CRUdJTi": r"[A-Za-z0-9+/]{0,14}?(?:UFJJVkFURS|BSSVZBVEUg|QUklWQVRF)[A-Za-z0-9+/=]+",  # PEM in base 64
    "eyJ": rf"{_RUN}{{8,512}}+\.{_RUN}{{2,}}+(?:\.{_RUN}+)*",  # JWT
}


def _key_pattern(prefix: str, rest: str) -> str:
    """Returns the pattern of a key that starts a word or follows an escape (`\\n`, `%3D`, a terminal's colour).

    A key may directly follow Japanese text.
    """
    prefix = re.escape(prefix)
    escapes = "|".join(f"(?<={before}{prefix})" for before in (r"\\[nrt]", r"%\w\w", r"\dm", r"\\u\w{4}"))
    return f"{prefix}(?:(?<!{_ALNUM}{prefix})|{escapes}){rest}"


_BRANCH = re.compile(
    r"sk(?!-ant-(?:api|oat|admin))(?:[-_](?:(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,8})(?:\d{1,2}[a-z]?)?|\d{1,8})){2,}"
)
"""Words and numbers after someone's initials, as in `sk-1234-fix-login-page`."""
_CUES = {
    "gh": "ghp |gho |ghu |ghs |ghr ",
    "gl": "glpat |glptt |gldt |glrt |glcbt |glft |gloas |glsoat |glagent ",
    "do": "dop |doo |dor ",
    "sb": "sbp |sb ",
    "1//0": RANDOM,
    "github_pat_": "pat ",
    "rk_": f" rk |{RANDOM}",
    "AGE-SECRET-KEY-": " secret ",
}
"""For the prefixes whose first word is too common to be a cue."""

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

_PGPASS = re.compile(
    r":[\d*](?:\d{3,4}|(?<=\*)):(?:[A-Za-z_][\w-]{0,62}|\*):(?:[A-Za-z_][\w.@-]{0,62}|\*):([^\s\"']{1,200})(?![^\r\n\"'])"
)
_LOGIN_IN_URL = re.compile(
    r"""//(?<![^\s:"'=]//)[^\s/:"'<>]{0,200}+:(?!\d+[/?#,])([^\s"<>/]{1,400}|[^\s"<>@]{1,100})@(?=[\w\[${])""", re.ASCII
)
_KEY_IN_URL = re.compile(r"://([\w-]{32,400})@", re.ASCII)
_ONE_TAP = re.compile(r",,\*(\d{4,10})#")
"""A meeting's passcode in a telephone number."""


def without_words(text: str) -> Iterator[Span]:
    """Finds the forms that have no word to serve as a cue."""
    for sign, pattern in (("@", _LOGIN_IN_URL), ("@", _KEY_IN_URL), (":", _PGPASS), ("#", _ONE_TAP)):
        if sign in text and pattern.search(text):
            yield from (match.span(1) for match in pattern.finditer(text) if not is_placeholder(match[1]))


def _vendor_rule(prefix: str, rest: str) -> Rule:
    def find(text: str, _: str) -> Iterator[Span]:
        if prefix in text:
            keys = compiled(_key_pattern(prefix, rest), re.ASCII).finditer(text)
            yield from (key.span() for key in keys if not _BRANCH.fullmatch(key[0]))

    return _CUES.get(prefix) or re.sub(r"[_.-].*", " ", prefix.lower()), find


def _private_keys(text: str, _: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from _key_blocks(text)
        yield from _key_tails(text)


def _key_blocks(text: str) -> Iterator[Span]:
    """Finds key blocks, up to their last line or as far as a cut-off one goes. A first line alone is no key."""
    begins = list(_KEY_BEGINS.finditer(text))
    for begin, limit in zip(begins, [*(later.start() for later in begins[1:]), len(text)], strict=False):
        end = _KEY_ENDS.search(text, begin.end(), min(limit, begin.end() + _LONGEST_KEY))
        lines = _KEY_LINES.match(text, begin.end(), limit)
        if end and (lines or _KEY_MATERIAL.search(text, begin.end(), end.start())):
            yield begin.start(), end.end()
        elif lines:
            yield begin.start(), lines.end()


def _key_tails(text: str) -> Iterator[Span]:
    """Finds keys whose beginning was cut off, as by `tail`."""
    start = 0
    for end in _KEY_ENDS.finditer(text):
        if lines := _KEY_LINES_REVERSED.match(text[start : end.start()][::-1]):
            yield end.start() - lines.end(), end.end()
        start = end.end()


_SESSION_COOKIE = r"id=(?:(?<=sessionid=)|(?<=sessid=)|(?<=\.sid=))(?![\w-]{0,12}[\da-f]{8}-)([\w%.-]{20,})"
_AUTHORIZATION = (
    r"""authorization[\\"'\]]{0,4} ?[:=,] ?[\\"']{0,4}(?:bearer|basic|token|bot|apikey|key|ssws|splunk) +"""
    r"(?!(?:token|header|auth|authentication|scheme|credentials)\b)([\w.~+/-]{5,}[\w+/]=*)"
)
RULES: list[Rule] = [
    *(_vendor_rule(*key) for key in _KEYS.items()),
    (" private ", _private_keys),
    (" tcp | unix ", matching(r""":(?<=\w:)(?!//)([^\s"'`:]{1,200})@(?:tcp|unix)\(""")),
    (" slack ", matching(r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{16,})")),
    (" zapier ", matching(r"hooks\.zapier\.com/hooks/catch/([\w/]{12,})")),
    ("webhook", matching(r"(?:/api/webhooks/\d+|\.office\.com/webhook\w*)/([\w@/-]{30,})")),
    ("feishu|larksuite", matching(r"/bot/v2/hook/([\w-]{20,})")),
    (RANDOM, matching(r":(AA(?<=\d{8}:AA)[\w-]{30,})", cased=True)),  # Telegram
    ("telegram", matching(r"api\.telegram\.org/bot(\d+:[\w-]{30,})")),
    ("bearer ", matching(r"bearer +(?=[\w.~+/-]{0,40}\d|[a-z]{24})([\w.~+/-]{11,}[\w+/]=*)")),
    ("authorization", matching(_AUTHORIZATION)),
    ("cookie ", matching(r"""cookie(?:["']?: ?["']?| ["'])([\w.-]{1,60}=[ !#-&(-\[\]-~]{8,})""")),
    ("jsessionid|sessid| sid |cookie", matching(_SESSION_COOKIE)),
    (" sig |signature ", matching(r"sig(?<=[?&-]sig)(?:nature)?=([\w%+/=-]{20,})")),
    ("phone|video", matching(r"\((\d{4,12}) (?:from|when dialing from) (?:a )?(?:phone|video)")),  # Webex's passcode
    (RANDOM, matching(r":(\$(?<=\w:\$)(?:apr1|2[aby]|[156y])\$[\w./$=]{20,})")),  # htpasswd and shadow
    (" teams ", matching(r"teams\.(?:microsoft|live)\.com/meet/\d+\?p=(\w{4,})")),
    (" wifi ", matching(r"wifi:(?:[tsh]:[^;\n]{0,64};){1,3}p:((?:[^;\\\n]|\\.){1,128});")),  # a QR code's text
    ("putty", matching(r"private-lines: \d+\s+((?:[a-z0-9+/=]{4,}+\r?\n)+)")),
]  # fmt: skip
