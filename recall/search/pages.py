"""A wiki page as search reads it: its words, and the kinds of episode that they come from."""

import re
from typing import Any, NamedTuple

from lib import markdown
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
    """Without the wiki's bookkeeping. Raises BadInput if its front matter cannot be read."""
    if not (row := memory.db.execute("SELECT data FROM pages WHERE path = ?", (path,)).fetchone()):
        return None
    from lib.formats import front_matter

    meta, body = front_matter.parse(row[0])
    return PageText(
        title=one_line(text_of(meta, "title")) or path.rpartition("/")[2].removesuffix(".md"),
        meta={key: value for key, value in meta.items() if key not in ("inputs", "generated")},
        body=re.sub(r"(?s)<!-- episodic:seal.*?-->\n?", "", body),
        kinds={layout.page_kind(path), *(_kind_of(memory, episode) for episode in markdown.cited(body))},
    )


def _kind_of(memory: Memory, path: str) -> str:
    """An episode need not be in its kind's folder, which is all that is left to go by once it has gone."""
    row = memory.db.execute("SELECT kind FROM episodes WHERE path = ?", (path,)).fetchone()
    return str(row[0]) if row else path.split("/")[1].lower()
