"""A search with filters and no words, and the sessions that changed a file."""

from collections.abc import Iterator

from lib.memory import Memory
from lib.text import nfc
from recall.search import tables, terms
from recall.search.tables import Fate, Role


def edits_of(memory: Memory, file: str) -> dict[int, int]:
    """Returns the sessions that changed a file whose path ends in `file`, each with the passage of its first edit."""
    ending = "/" + nfc(file).replace("\\", "/").removeprefix("./").lstrip("/")
    query = """SELECT id, text FROM search_words JOIN search_passages ON id = search_words.rowid
               WHERE search_words MATCH ? AND role = ? AND fate != ? ORDER BY id DESC"""
    rows = memory.db.execute(query, (terms.verbatim(ending.rpartition("/")[2]), Role.EDIT, Fate.DECLINED))
    return {key >> tables.DOCUMENT_SHIFT: key for key, text in rows if _path_in(text).endswith(ending)}


def _path_in(edit: str) -> str:
    return "/" + nfc(edit.partition(" ")[2]).replace("\\", "/")


def newest(memory: Memory, condition: str, values: list[object]) -> Iterator[int]:
    """Yields the documents that meet a condition, newest first. Pages have no date, and come last."""
    query = f"SELECT id FROM search_documents WHERE size AND {condition} ORDER BY automated, end DESC, name"
    return (document for (document,) in memory.db.execute(query, values).fetchall())
