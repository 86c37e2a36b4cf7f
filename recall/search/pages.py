"""A wiki page as search reads it: its words, the episodes that it cites, and so the kinds that its words come from."""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote

from lib.formats.episode import text_of
from lib.memory import Memory
from lib.text import nfc, one_line

_CITED = re.compile(r"\]\(<?[^()\n]*?\b(raw/[^()\n]+?\.md)")
_KIND_OF_FOLDER = {"projects": "session", "knowledge": "session", "references": "web"}


class Page(NamedTuple):
    title: str
    meta: dict[str, Any]
    body: str
    kinds: set[str]
    """It is as private as the kind that it is named for, and as any that it cites."""


def read(memory: Memory, path: str) -> Page | None:
    """Without the wiki's bookkeeping. Raises BadInput if its front matter cannot be read."""
    if not (row := memory.db.execute("SELECT data FROM pages WHERE path = ?", (path,)).fetchone()):
        return None
    from lib.formats import front_matter

    meta, body = front_matter.parse(row[0])
    folder = path.split("/")[1].removesuffix(".md")
    return Page(
        title=one_line(text_of(meta, "title")) or path.rpartition("/")[2].removesuffix(".md"),
        meta={key: value for key, value in meta.items() if key not in ("inputs", "generated")},
        body=re.sub(r"(?s)<!-- episodic:seal.*?-->\n?", "", body),
        kinds={_KIND_OF_FOLDER.get(folder, folder), *(episode.split("/")[1] for episode in cited(body))},
    )


def cited(text: str) -> list[str]:
    """Episodes' store paths."""
    return list(dict.fromkeys(nfc(unquote(path)) for path in _CITED.findall(text)))


def without_citations(text: str) -> str:
    """A path holds its episode's title and date, which the reader of the page does not see."""
    return _CITED.sub(" ", text)
