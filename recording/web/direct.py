"""Pages fetched by this machine, and reduced to their main text here."""

import re
import warnings
from urllib.parse import urldefrag

from w3lib.encoding import html_to_unicode
from w3lib.html import get_meta_refresh

from recording.web import pdf, stand_in
from recording.web.address import Address
from recording.web.download import FetchedPage, FetchFailed, HttpReply, download

with warnings.catch_warnings(action="ignore"):  # urllib3 mentions SOCKS support, which is not used
    import trafilatura

MAX_REFRESH_SECONDS = 30
"""A later refresh is a session's timeout or a slide show, not a page that has moved."""
_MAX_FORWARDING_CHARACTERS = 200
_HTML = ("text/html", "application/xhtml+xml", "")
_TEXT = ("text/plain", "text/markdown")
_MARKUP = {
    stand_in.SIGN_IN: "//input[translate(@type, 'PASWORD', 'pasword')='password']",
    stand_in.CAPTCHA: "//body//*[contains(@class, 'captcha') or contains(@id, 'captcha')"
    " or contains(@class, 'cf-turnstile') or @id='challenge-form'][not(normalize-space())]",
    stand_in.SHELL: "//*[self::app-root or @id='root' or @id='app' or @id='__next' or @id='__nuxt']"
    "[not(normalize-space())]",
}


def fetch(target: Address) -> FetchedPage:
    accept = {"Accept": "text/html, text/markdown, text/plain, application/pdf, */*;q=0.1"}
    reply = download(target.host, target.given, accept, forward=_refresh_target)
    if reply.status != 200:
        raise FetchFailed(f"{target.host} answered {reply.status}, so nothing was saved; check the address.")
    if _is_pdf(reply):
        return pdf.read(reply.data)
    if reply.media in _TEXT:
        return FetchedPage("", _text(reply), "direct")
    if reply.media in _HTML:
        return _from_html(_document(reply), target.url)
    raise FetchFailed(f"--direct reads HTML, PDF and plain text, and this is {reply.media!r}, so nothing was saved.")


def _is_pdf(reply: HttpReply) -> bool:
    named = reply.url.path.lower().endswith(".pdf") and reply.media not in _HTML + _TEXT
    return named or reply.media == "application/pdf" or reply.data.startswith(b"%PDF-")


def _text(reply: HttpReply) -> str:
    return html_to_unicode(reply.headers.get("content-type", ""), reply.data, url=str(reply.url))[1]


def _document(reply: HttpReply) -> str:
    """Returns the page with an <html> tag, which HTML lets a page leave out and trafilatura does not."""
    text = _text(reply)
    return text if re.search(r"(?i)<html[\s>]", text[:200]) else "<html>" + text


def _refresh_target(reply: HttpReply) -> str | None:
    """Returns the other address to which a meta refresh leads, if there is one."""
    if reply.status != 200 or reply.media not in _HTML or _is_pdf(reply):
        return None
    text, here = _document(reply), str(reply.url)
    delay, url = get_meta_refresh(text, here)
    if not url:
        # A refresh inside <noscript> leads on from a link shortener, but from an article to "enable JavaScript".
        delay, url = get_meta_refresh(text, here, ignore_tags=("script",))
        if url and len(trafilatura.html2txt(text)) > _MAX_FORWARDING_CHARACTERS:
            return None
    moved = url and (delay or 0) <= MAX_REFRESH_SECONDS and urldefrag(url).url != urldefrag(here).url
    return url if moved else None


def _from_html(text: str, url: str) -> FetchedPage:
    tree = trafilatura.load_html(text)
    if tree is None:
        return FetchedPage("", "", "direct")
    marked = [kind for kind, path in _MARKUP.items() if tree.xpath(path)]
    tab_title = tree.findtext(".//title") or ""
    content = trafilatura.extract(text, url=url, output_format="markdown", include_links=True, include_comments=False)
    title = trafilatura.extract_metadata(text, extensive=False).title if content else ""
    kind = stand_in.recognise(f"{tab_title} | {title or ''}", content or "", marked)
    return FetchedPage(title or "", content or "", "direct", kind.name if kind else "")
