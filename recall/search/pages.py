"""A wiki page as search reads it: its words, and the kinds of episode that they come from."""

import re
from typing import Any, NamedTuple

from lib import markdown
from lib.catalog import pages
from lib.formats import layout
from lib.formats.episode import text_of
from lib.memory import Memory
from lib.text import one_line


class PageText(NamedTuple):
    title: str
    meta: dict[str, Any]
    body: str
    kinds: set[str]
    """It is as private as the kind that it is named for, and as any that it cites."""


def read(memory: Memory, path: str) -> PageText | None:
    """Reads a page without the wiki's bookkeeping. Raises BadInput if its front matter cannot be read."""
    if (data := pages.get(memory.db, path)) is None:
        return None
    from lib.formats import front_matter

    meta, body = front_matter.parse(data)
    return PageText(
        title=one_line(text_of(meta, "title")) or path.rpartition("/")[2].removesuffix(".md"),
        meta={key: value for key, value in meta.items() if key not in ("inputs", "generated")},
        body=re.sub(r"(?s)<!-- episodic:seal.*?-->\n?", "", body),
        kinds={layout.page_kind(path), *(_kind_of(memory, episode) for episode in markdown.cited(body))},
    )


def _kind_of(memory: Memory, path: str) -> str:
    """Returns an episode's kind or, once it has gone, the kind that its folder is named for."""
    rows = memory.episodes.fields("kind", paths=[path], retired=True)
    return str(rows[0][0]) if rows else path.split("/")[1].lower()
