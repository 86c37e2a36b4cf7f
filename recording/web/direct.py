"""Pages fetched by this machine, and reduced to their main text here."""

import warnings

from w3lib.encoding import html_to_unicode

from recording.web.address import Address
from recording.web.download import FetchedPage, FetchFailed, download

with warnings.catch_warnings(action="ignore"):  # urllib3 mentions SOCKS support, which is not used
    import trafilatura

_HTML = ("text/html", "application/xhtml+xml", "")
_TEXT = ("text/plain", "text/markdown")


def fetch(target: Address) -> FetchedPage:
    reply = download(target.host, target.given, {"Accept": "text/html, text/markdown, text/plain"})
    if reply.status != 200:
        raise FetchFailed(f"{target.host} answered {reply.status}, so nothing was saved; check the address.")
    content_type = reply.headers.get("content-type", "")
    media = content_type.partition(";")[0].strip().lower()
    if media not in _HTML + _TEXT:
        raise FetchFailed(f"--direct reads HTML and plain text, and this is {media!r}; try it without --direct.")
    _, text = html_to_unicode(content_type, reply.data, url=target.url)
    if media in _TEXT:
        return FetchedPage("", text, "direct")
    content = trafilatura.extract(
        text, url=target.url, output_format="markdown", include_links=True, include_comments=False
    )
    title = trafilatura.extract_metadata(text, extensive=False).title if content else ""
    return FetchedPage(title or "", content or "", "direct")
