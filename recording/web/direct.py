"""Pages fetched by this machine, and reduced to their main text here."""

import codecs
import re
import warnings

from recording.web.address import Address
from recording.web.download import FetchFailed, Page, Reply, download

with warnings.catch_warnings(action="ignore"):  # urllib3 mentions SOCKS support, which is not used
    import trafilatura

_HTML = ("text/html", "application/xhtml+xml", "")
_TEXT = ("text/plain", "text/markdown")
_DECLARATION = re.compile(rb"<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_AS_BROWSERS_READ = {
    "shift_jis": "cp932",
    "x-sjis": "cp932",
    "windows-31j": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc-kr": "cp949",
    "iso-8859-1": "cp1252",
}
"""Pages that declare these use the wider set: ① and ㈱ are not in Shift_JIS proper."""


def fetch(target: Address) -> Page:
    reply = download(target.host, target.given, {"Accept": "text/html, text/markdown, text/plain"})
    if reply.status != 200:
        raise FetchFailed(f"{target.host} answered {reply.status}, so nothing was saved; check the address.")
    media = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media in _TEXT:
        return Page("", _text(reply), "direct")
    if media not in _HTML:
        raise FetchFailed(f"--direct reads HTML and plain text, and this is {media!r}; try it without --direct.")
    html = _text(reply)
    content = trafilatura.extract(
        html, url=target.url, output_format="markdown", include_links=True, include_comments=False
    )
    title = trafilatura.extract_metadata(html, extensive=False).title if content else ""
    return Page(title or "", content or "", "direct")


def _text(reply: Reply) -> str:
    """HTML's own order: a byte-order mark, the header, the page's declaration, and else UTF-8."""
    declared = _DECLARATION.search(reply.data[:4096])
    marked = "utf-8-sig" if reply.data.startswith(codecs.BOM_UTF8) else ""
    charset = (marked or reply.charset or (declared[1].decode() if declared else "")).lower()
    try:
        return reply.data.decode(_AS_BROWSERS_READ.get(charset, charset or "utf-8"), "replace" if charset else "strict")
    except (LookupError, UnicodeError):
        raise FetchFailed("The page is not UTF-8 and declares no known charset; try it without --direct.") from None
