"""A search's results, made from the ranked documents and checked against the catalog as it is now."""

from collections.abc import Iterator
from typing import Any

import msgspec

from lib import markdown
from lib.memory import Memory
from recall.search.snippets import Marks


class Hit(msgspec.Struct, kw_only=True):
    id: str
    """What `show` takes: an episode's or a knowledge item's id, or the path of a page or an old revision."""
    kind: str
    """The episode's kind, `wiki` or `knowledge`."""
    title: str
    path: str
    """A store path. For a knowledge item, that of the latest episode behind it."""
    project: str
    status: str
    start: float | None
    """None for a page."""
    meta: dict[str, Any]
    """The front matter; for a knowledge item, its kind, status, project and sources."""
    cites: list[str] = []
    """The paths of the episodes that a page or an item was made from."""
    score: float = 0.0
    snippet: str = ""
    """Plain text."""
    marks: Marks = ()
    """Where the query's words are in the snippet."""
    from_transcript: bool = False
    """The snippet was said in the session, and need not be in its report."""

    def highlighted(self) -> str:
        """The snippet as one line of Markdown, with the query's words in bold."""
        text = self.snippet.replace("`", "'")
        for start, end in reversed(self.marks):
            text = f"{text[:start]}\ue000{text[start:end]}\ue000{text[end:]}"
        return markdown.inline(text).replace("\ue000", "**")


def describe(memory: Memory, document: int) -> Iterator[Hit]:
    """Yields nothing for what has gone, or become private, since it was indexed."""
    query = "SELECT * FROM search_documents JOIN search_details USING (id) WHERE id = ?"
    for row in memory.db.execute(query, (document,)).fetchall():
        name, meta, cites = row["name"], msgspec.json.decode(row["meta"]), msgspec.json.decode(row["cites"])
        common = {key: row[key] for key in ("kind", "title", "project", "start")}
        status = str(meta.get("status") or "active")
        if row["area"] == "episode":
            if episode := memory.visible.at(name):
                reference = name if row["retired"] and episode.status != "deprecated" else episode.id
                yield Hit(id=reference, path=name, status=episode.status, meta=episode.meta, **common)
        elif row["area"] == "page":
            if memory.db.execute("SELECT 1 FROM pages WHERE path = ?", (name,)).fetchone():
                yield Hit(id=name, path=name, status=status, meta=meta, cites=cites, **common)
        elif cites and all_exist(memory, cites):
            yield Hit(id=name, path=cites[-1], status=status, meta=meta, cites=cites, **common)


def all_exist(memory: Memory, paths: list[str]) -> bool:
    return all(memory.db.execute("SELECT 1 FROM episodes WHERE path = ?", (path,)).fetchone() for path in paths)
