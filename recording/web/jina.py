"""Pages fetched and converted by Jina Reader."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from dotenv import dotenv_values

from lib import http
from lib.errors import BadInput
from lib.text import clip, one_line
from recording.web import address, stand_in
from recording.web.download import FetchedPage, FetchFailed, HttpReply, download, is_private_host

TRIES = 3
MAX_WAIT_SECONDS = 60
PAUSE_SECONDS = 1.0
_WORTH_RETRYING = (422, 429, 500, 502, 503, 504)
_CURES = {
    400: "check the address",
    401: "check JINA_API_KEY",
    402: "top up the account of JINA_API_KEY, or use --direct",
    429: "try again later, or set JINA_API_KEY for a higher limit",
}
_PREAMBLE = re.compile(r"Title:(.*)\n((?:\n|[A-Z][\w ]*:.*\n)*?)Markdown Content:[ \t]*\n?")


class Article(msgspec.Struct):
    title: str | None = None
    content: str | None = None
    warning: str | None = None


class _Answer(msgspec.Struct):
    data: Article | None = None
    message: str | None = None


def from_text(text: str) -> Article:
    """Parses Reader's plain-text answer, which version 3 stored whole."""
    if preamble := _PREAMBLE.match(text):
        warnings = re.findall(r"(?m)^Warning: *(.*)", preamble[2])
        return Article(preamble[1], text[preamble.end() :], "\n".join(warnings))
    return Article(content=text)


def fetch(target: address.Address, tell: Callable[[str], None]) -> FetchedPage:
    _require_public(target)
    reply = _ask_with_retries(target.url, tell)
    answer = _decode(reply)
    if reply.status != 200:
        said = f" ({clip(one_line(answer.message), 200)})" if answer.message else ""
        cure = _CURES.get(reply.status, "try again later, or use --direct")
        raise FetchFailed(f"Jina Reader answered {reply.status}{said}; {cure}.")
    if not answer.data:
        raise FetchFailed("Jina Reader's answer holds no page; check JINA_BASE_URL, or use --direct.")
    # A target that fails still arrives as 200, with its error page as the content.
    warning = one_line(answer.data.warning or "")
    if failed := re.search(r"Target URL returned error (\d+)", warning):
        raise FetchFailed(f"{target.host} answered {failed[1]}, so nothing was saved; check the address.")
    title, content = answer.data.title or "", answer.data.content or ""
    # Reader warns of a CAPTCHA on any short page whose HTML holds the word, even an article about them.
    has_widget = "captcha" in warning.lower() and "captcha" not in content.lower()
    kind = stand_in.recognise(title, content, [stand_in.CAPTCHA] if has_widget else [])
    if warning and not kind:
        tell(f"Jina Reader warns: {clip(warning, 300)}")
    return FetchedPage(title, content, "jina-reader", kind.name if kind else "")


def _require_public(target: address.Address) -> None:
    if target.has_credentials:
        raise BadInput("The URL holds a password or token, which is never sent to Jina Reader; use --direct.")
    if is_private_host(target.host):
        raise BadInput(f"{target.host} is a private address, which is never sent to Jina Reader; use --direct.")


def _key() -> str:
    file = Path.home() / ".config/jina/secrets.env"
    try:
        key = os.environ.get("JINA_API_KEY") or dotenv_values(file, encoding="utf-8-sig").get("JINA_API_KEY") or ""
    except (OSError, UnicodeError):
        raise BadInput(f"{file} cannot be read as UTF-8 text; mend it, or set JINA_API_KEY.") from None
    if not re.fullmatch("[!-~]*", key.strip()):
        raise BadInput("JINA_API_KEY holds a space or a character that no key has; copy it again.")
    return key.strip()


def _ask(url: str) -> HttpReply:
    base = (os.environ.get("JINA_BASE_URL") or "https://r.jina.ai").rstrip("/")
    # JSON keeps a page's own words apart from warnings. Reader should neither use its cache nor fill it.
    headers = {"Accept": "application/json", "X-No-Cache": "true", "DNT": "1"}
    if key := _key():
        headers["Authorization"] = f"Bearer {key}"
    # Reader percent-decodes a GET's path, which turns %23 or %26 into another address, and a GET has no fragment.
    return download("Jina Reader", f"{base}/", headers, post={"url": url})


def _ask_with_retries(url: str, tell: Callable[[str], None]) -> HttpReply:
    waited = 0.0
    for attempt in range(1, TRIES):
        reply = _ask(url)
        if reply.status not in _WORTH_RETRYING:
            return reply
        wait = max(http.retry_after(reply.headers) or 0, attempt * PAUSE_SECONDS)
        waited += wait
        if waited > MAX_WAIT_SECONDS:
            raise FetchFailed(f"Jina Reader answered {reply.status}; try again in {wait:.0f} seconds, or use --direct.")
        tell(f"Jina Reader answered {reply.status}; trying again in {wait:.0f} s.")
        time.sleep(wait)
    return _ask(url)


def _decode(reply: HttpReply) -> _Answer:
    text = reply.data.decode(errors="replace")
    try:
        return msgspec.json.decode(text, type=_Answer)
    except msgspec.DecodeError:
        return _Answer(from_text(text) if _PREAMBLE.match(text) else None)
