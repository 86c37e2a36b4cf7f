"""Passages' vectors: made in the background, and used by a search only if they are there."""

from collections.abc import Container
from typing import TYPE_CHECKING

from lib import database
from lib.memory import Memory
from recall.search import index, snippets, tables
from recall.search.semantic import fetching, model

if TYPE_CHECKING:
    from recall.search.semantic.nearness import Nearness

_SLICE = 32


def _made_by(memory: Memory) -> str:
    return str(memory.db.execute("SELECT coalesce(max(name), '') FROM search_model").fetchone()[0])


def _wording(memory: Memory, key: int, text: str) -> str:
    """Returns the text to embed. Only the opening passage gets the title, which would blur the others."""
    head = tables.passage_id(key >> tables.DOCUMENT_SHIFT)
    if key == head | tables.OPENING:
        for (labels,) in memory.db.execute("SELECT text FROM search_passages WHERE id = ?", (head,)):
            title = labels.partition("\n")[0]
            text = text if text.startswith(title.rstrip("…")) else f"{title}\n{text}"
    return snippets.plain(text)


def embed(memory: Memory) -> bool:
    """The worker's chore: a few passages, the newest first."""
    if not memory.config.semantic or not fetching.ensure(memory):
        return False
    db = memory.db
    index.INDEX.prepare(memory)
    identity = model.card(model.folder(memory)).identity
    if _made_by(memory) != identity:
        with database.transaction(db):
            db.execute("UPDATE search_vectors SET vector = NULL WHERE vector IS NOT NULL")
            db.execute("DELETE FROM search_model")
            db.execute("INSERT INTO search_model VALUES (?)", (identity,))
    query = "SELECT id, text FROM search_vectors JOIN search_passages USING (id) WHERE vector IS NULL ORDER BY id DESC"
    if not (rows := db.execute(f"{query} LIMIT {_SLICE}").fetchall()):
        return False
    model.check_installed()
    from recall.search.semantic import embedder, nearness

    try:
        loaded = embedder.load(model.folder(memory), identity)
    except Exception:  # damaged, so it is prepared again; onnxruntime's errors share no base class
        (model.folder(memory) / model.CARD).unlink()
        return True
    made = loaded.passages([_wording(memory, *row) for row in rows])
    with database.transaction(db):  # a search may have rewritten a passage meanwhile
        query = """UPDATE search_vectors SET vector = ?1
                   WHERE id = ?2 AND (SELECT text FROM search_passages WHERE id = ?2) = ?3"""
        db.executemany(query, [(nearness.pack(vector), *row) for vector, row in zip(made, rows, strict=True)])
    return True


def compare(memory: Memory, wordings: list[str], allowed: Container[int]) -> "Nearness | None":
    """Compares the query with every passage, or returns None if vectors cannot be had at once for any reason."""
    try:
        model.check_installed()
        card = model.card(model.folder(memory))
        if card.identity != _made_by(memory):
            return None
        from recall.search.semantic import embedder, nearness

        asked = embedder.load(model.folder(memory), card.identity).query(*wordings)
    except Exception:  # onnxruntime and the tokenizer share no base class
        return None
    return nearness.scan(memory.db, asked.mean(axis=0), card.baseline, allowed)
