"""Takes credentials and whatever looks secret out of URLs and titles."""

import re
from urllib.parse import quote, unquote, unquote_plus, urlsplit, urlunsplit

from lib.redaction import redact
from lib.text import clip, nfc, one_line

MAX_TITLE = 200
MAX_URL = 1000
_MAX_GIVEN = 8000
_SECRET_NAME = re.compile(
    r"token|secret|pass(w|code|phrase)|pwd|credential|signature|sess|saml|jwt|api.?key|assertion|verifier"
    r"|(^|[\W_])(o?auth(orization)?|code|state|key|sig|sid|otp|pin|pass|pw|nonce|ticket|hash|hmac|invite|csrf)($|[\W_])"
    r"|[a-z](?-i:Key|Code)$",
    re.IGNORECASE,
)
_NAMES_A_DOCUMENT = re.compile(r"(doc|page|file|project)?_?id|sourcedoc|list|v", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z\d_+/=-]{16,}")
_ONE_TIME_PATH = re.compile(
    r"(/[\w-]{0,20}(?:reset|verif|confirm|magic|invit|token|unsubscribe|activat)[\w-]{0,20}/)(.+)", re.IGNORECASE
)
_IN_A_TITLE = re.compile(r"(?<=[\w/])[?#][\w.%-]{1,80}=\S+|(?<![^\s/])[^\s/:@]{1,80}:[^\s/@]{1,200}@")
_MARKS = re.compile(r"^(?:[●•*✳\u2800-\u28ff] ?|\(\d+\+?\) )+")
"""Of unsaved changes, a spinner or unread messages: with them one document would have many titles."""


def _looks_random(text: str) -> bool:
    """A long run in which digits, capitals and small letters take turns more often than they do in words."""
    for run in _LONG_RUN.findall(text):
        pieces = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", run)
        joints = len(pieces) - len(re.findall(r"[A-Za-z\d]+", run))
        if joints * 5 >= len(run) or max(map(len, re.split("[_+/=-]", run))) >= 24:
            return True
    return False


def _is_secret(pair: str) -> bool:
    name, _, value = unquote(unquote(pair)).partition("=")
    if not value:
        return _looks_random(name)
    if _SECRET_NAME.search(name) or redact(whole := f"{name}={value}") != whole or re.search(r"://|[?&]\w+=", value):
        return True
    return not _NAMES_A_DOCUMENT.fullmatch(name) and _looks_random(unquote_plus(pair).partition("=")[2])


def _parameters(text: str) -> str:
    return "&".join(pair for pair in re.split("[&;]", text) if pair and not _is_secret(pair))


def _path(path: str) -> str:
    """A long id stays, since it is what leads back to a document, unless the path says that it is a key."""
    path = re.sub(r";\w+=[^/]*", "", path)
    path = _ONE_TIME_PATH.sub(lambda found: found[1] if _looks_random(found[2]) else found[0], path)
    return redact(path)


def url(given: str) -> str:
    """Empty for a browser's own pages, and for anything else that is neither a web page nor a file."""
    try:
        parts = urlsplit(one_line(given[:_MAX_GIVEN]))
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https", "file"):
        return ""
    route, mark, rest = parts.fragment.partition("?")
    fragment = _parameters(route) + (mark + rest if (rest := _parameters(rest)) else "")
    place = (parts.scheme, parts.netloc.rpartition("@")[2], _path(parts.path))
    whole, bare = (redact(urlunsplit((*place, *more))) for more in ((_parameters(parts.query), fragment), ("", "")))
    whole, bare = (quote(text, safe="%/:?#@!$&'()*+,;=[]~") for text in (whole, bare))
    return whole if len(whole) <= MAX_URL else bare[:MAX_URL]


def title(given: str, given_url: str = "") -> str:
    """A page with no title of its own shows its URL, secrets and all."""
    text = one_line(nfc(given[:_MAX_GIVEN]))
    if "/" in text and unquote(text) in unquote(given_url):
        return ""
    return clip(_MARKS.sub("", redact(_IN_A_TITLE.sub("", redact(text)))).strip(), MAX_TITLE)
