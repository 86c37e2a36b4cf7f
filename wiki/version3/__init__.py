"""Reads version 3's wiki. No other code knows how its pages are laid out.

takeover   turns a page into stored facts and notes, once, just before the page is replaced
lines      the stored lines about one episode
profiles   the stored page about a person or an organisation
"""

import re

from wiki.pages.page_file import ParsedPage

_PATH = re.compile(r"wiki/(index|references|(?:projects|minutes|diary|people|orgs)/[^/]+)\.md")
_COUNTS = {"mention_count", "source_count"}


def is_page(path: str, parsed: ParsedPage) -> bool:
    """Returns whether version 3 wrote this page at this path."""
    has_its_fields = parsed.meta.keys() & {"updated_at", "slug", *_COUNTS}
    return bool(_PATH.fullmatch(path) and has_its_fields and parsed.hashes is None and not parsed.release)


def may_be_copy(parsed: ParsedPage) -> bool:
    """Returns whether a file, wherever it is, has the front matter of one of version 3's pages."""
    return not _COUNTS.isdisjoint(parsed.meta)
