"""Makes the index agree with one episode, page or project's knowledge, writing only the passages that differ.

A search and the worker may both be at it. No lock is held between transactions: each first checks that its source has
not changed since it was read, so whoever writes, writes the same.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import islice

import msgspec

from lib import database, markdown, words
from lib.memory import Memory
from lib.privacy.redaction import redact, redact_secrets
from lib.text import clean
from recall.search import documents, names, passages, tables
from recall.search.documents import Document
from recall.search.tables import Part, Passage

_PASSAGES_AT_ONCE = 500
_PASSAGES_TOGETHER = 100
_Split = tuple[Document, dict[int, Passage]]
"""With its passages, by their ids within it."""


class _Overtaken(Exception):
    """The source changed again, so it will come up again."""


class Writer:
    def __init__(self, memory: Memory, area: str, owner: str, is_current: Callable[[], bool]) -> None:
        """`is_current` says whether the source is still as it was when this writer began."""
        self.memory, self.db, self.area, self.owner = memory, memory.db, area, owner
        self._is_current = is_current

    def run(self) -> bool:
        """Writes the differences. Returns False if the source changed meanwhile."""
        query = "SELECT name, id, fingerprint, project FROM search_documents WHERE area = ? AND owner = ?"
        known = {row["name"]: row for row in self.db.execute(query, (self.area, self.owner))}
        with suppress(_Overtaken):
            for batch in _batches(self._changed(known)):
                # Committing costs more than writing a small document, so those share one transaction.
                with self._transaction() if len(batch[0][1]) <= _PASSAGES_TOGETHER else nullcontext():
                    for document, texts in batch:
                        self._write(document, texts)
            for row in known.values():
                self._remove(row["id"])
            return True
        return False

    def _changed(self, known: dict[str, sqlite3.Row]) -> Iterator[_Split]:
        """Yields the new and changed documents, and leaves in `known` those that are gone."""
        for document in documents.READERS[self.area](self.memory, self.owner):
            row = known.pop(document.name, None)
            if not row or row["fingerprint"] != document.fingerprint:
                yield document, _split(document)
            elif row["project"] != document.project:
                with self._transaction():
                    query = "UPDATE search_documents SET project = ? WHERE id = ?"
                    self.db.execute(query, (document.project, row["id"]))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        with database.transaction(self.db):
            if not self._is_current():
                raise _Overtaken
            self.db.execute("REPLACE INTO search_stamp VALUES (1, random())")
            yield

    def _write(self, document: Document, texts: dict[int, Passage]) -> None:
        with self._transaction():
            number = self._describe(document)
        self._set_passages(number, {tables.passage_id(number) | key: text for key, text in texts.items()})
        with self._transaction():
            # Vectors are costly, so old revisions and tools' traffic go without.
            first, last = tables.bounds(number)
            edge = first if document.retired else tables.passage_id(number, Part.RAN)
            self.db.execute("DELETE FROM search_vectors WHERE id BETWEEN ? AND ?", (edge, last))
            query = "INSERT OR IGNORE INTO search_vectors (id) SELECT id FROM search_passages WHERE id > ? AND id < ?"
            self.db.execute(query, (first, edge))
            sizes = msgspec.json.encode(tables.exchanges(texts))
            self.db.execute("REPLACE INTO search_exchanges VALUES (?, ?)", (number, sizes))
            query = "UPDATE search_documents SET size = ?, fingerprint = ? WHERE id = ?"
            self.db.execute(query, (len(texts), document.fingerprint, number))

    def _describe(self, document: Document) -> int:
        spans, encode = document.spans, msgspec.json.encode
        row = {
            "area": self.area,
            "owner": self.owner,
            "name": document.name,
            "kind": document.kind,
            "project": document.project,
            "retired": document.retired,
            "automated": document.automated,
            "start": min((start for start, _ in spans), default=None),
            "end": max((end for _, end in spans), default=None),
            "spans": encode(spans).decode() if len(spans) > 1 else None,
            "draws_on": encode(document.draws_on).decode(),
            "fingerprint": "",
        }
        query = f"""INSERT INTO search_documents ({", ".join(row)}) VALUES ({", ".join(f":{key}" for key in row)})
                    ON CONFLICT DO UPDATE SET {", ".join(f"{key} = :{key}" for key in row)} RETURNING id"""
        number: int = self.db.execute(query, row).fetchall()[0][0]
        title = redact_secrets(document.title) if document.kind == "session" else document.title
        details = (number, title, encode(document.meta), encode(document.cites))
        self.db.execute("REPLACE INTO search_details VALUES (?, ?, ?, ?)", details)
        if self.area == "page":
            keys = names.of_page(document.name, document.title, document.meta).items()
            self.db.execute("DELETE FROM search_names WHERE id = ?", (number,))
            self.db.executemany("INSERT INTO search_names VALUES (?, ?, ?)", [(number, *key) for key in keys])
        return number

    def _remove(self, number: int) -> None:
        with self._transaction():
            self.db.execute("UPDATE search_documents SET fingerprint = '' WHERE id = ?", (number,))
        self._set_passages(number, {})
        with self._transaction():
            for table in ("search_names", "search_details", "search_exchanges", "search_documents"):
                self.db.execute(f"DELETE FROM {table} WHERE id = ?", (number,))

    def _set_passages(self, number: int, texts: dict[int, Passage]) -> None:
        old = tables.stored(self.db, *tables.bounds(number))
        changed = iter(sorted(key for key in old.keys() | texts.keys() if old.get(key) != texts.get(key)))
        while keys := list(islice(changed, _PASSAGES_AT_ONCE)):
            spelled = {key: _spelled(texts[key].text) for key in keys if key in texts}
            with self._transaction():
                query = "SELECT 1 FROM search_documents WHERE (id, area, owner) = (?, ?, ?)"
                if not self.db.execute(query, (number, self.area, self.owner)).fetchone():
                    return  # the other writer removed it, and its number may be another document's by now
                _replace(self.db, keys, texts, spelled)


def _batches(split: Iterator[_Split]) -> Iterator[list[_Split]]:
    """Groups small documents for one transaction. A large document stands alone."""
    batch: list[_Split] = []
    size = 0
    for document, texts in split:
        if batch and size + len(texts) > _PASSAGES_TOGETHER:
            yield batch
            batch, size = [], 0
        batch.append((document, texts))
        size += len(texts)
    if batch:
        yield batch


def _split(document: Document) -> dict[int, Passage]:
    """Redacts each text, then splits it, since part of a secret is not recognized. A snapshot is redacted already."""
    found = {}
    for part, text in document.read().items():
        text = redact(clean(text))
        for place, piece in enumerate([text] if part == Part.HEAD else passages.split(text)):
            found[tables.passage_id(0, part, place)] = Passage(piece)
    if document.snapshot is not None:
        from recall.search import spoken

        found |= spoken.read(document.snapshot)
    return found


def _spelled(passage: str) -> str:
    """Returns a passage's words for the index, without link targets, which a reader does not see."""
    return words.indexed(markdown.LINK.sub(" ", passage))


def _replace(db: sqlite3.Connection, keys: list[int], texts: dict[int, Passage], spelled: dict[int, str]) -> None:
    """Makes the passages with these keys what `texts` has for them, or removes them if it has nothing."""
    query = "SELECT id, text FROM search_passages WHERE id IN (SELECT value FROM json_each(?))"
    old = dict(map(tuple, db.execute(query, (database.as_json(keys),))))
    same = {key for key, text in old.items() if key in texts and texts[key].text == text}
    for key in sorted(old.keys() - same):
        query = "INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', ?, ?)"
        db.execute(query, (key, _spelled(old[key])))
        db.execute("DELETE FROM search_passages WHERE id = ?", (key,))
        with_title = key | tables.OPENING if tables.part_of(key) == Part.HEAD else key
        db.execute("DELETE FROM search_vectors WHERE id IN (?, ?)", (key, with_title))
    db.executemany("REPLACE INTO search_passages VALUES (?, ?, ?, ?, ?, ?)", [(key, *texts[key]) for key in spelled])
    new = [(key, words) for key, words in spelled.items() if key not in same]
    db.executemany("INSERT INTO search_words (rowid, words) VALUES (?, ?)", new)
