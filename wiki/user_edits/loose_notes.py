"""Generates wiki/notes.md, which shows the notes whose page is gone."""

from collections.abc import Iterator

from lib.catalog.changes import Change
from lib.memory import Memory
from wiki.pages.page import PageSpec, words
from wiki.user_edits import notes

PATH = "wiki/notes.md"


def keys(memory: Memory, changes: list[Change]) -> list[str]:
    return [""] if any(change.area == "edit" for change in changes) else []


def pages(memory: Memory, key: str) -> Iterator[PageSpec]:
    query = """SELECT DISTINCT page FROM wiki_notes
               WHERE NOT EXISTS (SELECT 1 FROM wiki_uses WHERE source = page AND path != ?)"""
    homeless = [page for (page,) in memory.db.execute(query, (PATH,))]
    if any(note.text for note in notes.on(memory, homeless, "").values()):
        yield PageSpec(PATH, words(memory)["notes"], "notes", listed="", adopts=homeless)
