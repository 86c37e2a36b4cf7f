"""Makes the index agree with episodes, pages and projects' knowledge, writing only the passages that differ.

The text is prepared outside any transaction, as a series of small steps. Committing costs more than most steps, so
several share a transaction. A search and the worker may both be at it: a step is dropped if its source has changed
since it was read, so whoever writes, writes the same.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import msgspec

from lib import database, markdown, words
from lib.catalog.dirty import DirtyKey, DirtyKeys
from lib.memory import Memory
from lib.privacy.redaction import redact, redact_secrets
from lib.text import clean
from recall.search import documents, names, passages, tables
from recall.search.documents import Document
from recall.search.tables import Part, Passage

_PASSAGES_AT_ONCE = 500


class _Step(NamedTuple):
    apply: Callable[[], object]
    size: int = 1


class _Words:
    """The changes to the full-text table. They are made last, since FTS5 writes a segment at most other statements."""

    def __init__(self) -> None:
        self.removed: dict[int, str] = {}
        self.added: dict[int, str] = {}

    def write(self, db: sqlite3.Connection) -> None:
        query = "INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', ?, ?)"
        db.executemany(query, sorted(self.removed.items()))
        db.executemany("INSERT INTO search_words (rowid, words) VALUES (?, ?)", sorted(self.added.items()))
        self.removed.clear()
        self.added.clear()


def write(memory: Memory, area: str, keys: DirtyKeys, todo: Iterable[DirtyKey], catch_up: Callable[[], None]) -> None:
    """Indexes the sources that `todo` names. `catch_up` marks those that have changed meanwhile as dirty again."""
    db, changed_words = memory.db, _Words()

    def steps() -> Iterator[tuple[DirtyKey, _Step]]:
        for dirty in todo:
            yield from ((dirty, step) for step in _Source(memory, area, dirty.key, changed_words).steps())
            yield dirty, _Step(partial(keys.finish, db, dirty))

    for batch in _batches(steps()):
        with database.transaction(db):
            catch_up()
            for dirty, step in batch:
                if keys.is_waiting(db, dirty):
                    step.apply()
            changed_words.write(db)
            db.execute("REPLACE INTO search_stamp VALUES (1, random())")


def _batches(steps: Iterable[tuple[DirtyKey, _Step]]) -> Iterator[list[tuple[DirtyKey, _Step]]]:
    batch, size = [], 0
    for dirty, step in steps:
        batch.append((dirty, step))
        size += step.size
        if size >= _PASSAGES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Source:
    """One episode, page or project's knowledge, which gives any number of documents."""

    def __init__(self, memory: Memory, area: str, owner: str, changed_words: _Words) -> None:
        self.memory, self.db, self.area, self.owner = memory, memory.db, area, owner
        self._words = changed_words

    def steps(self) -> Iterator[_Step]:
        query = "SELECT name, id, fingerprint, project FROM search_documents WHERE area = ? AND owner = ?"
        known = {row["name"]: row for row in self.db.execute(query, (self.area, self.owner))}
        for document in documents.READERS[self.area](self.memory, self.owner):
            row = known.pop(document.name, None)
            if not row or row["fingerprint"] != document.fingerprint:
                texts = _split(document)
                yield _Step(partial(self._describe, document))
                yield from self._passage_steps(document.name, row["id"] if row else None, texts)
                yield _Step(partial(self._complete, document, texts))
            elif row["project"] != document.project:
                yield _Step(partial(self._set, document.name, "project", document.project))
        for name, row in known.items():
            yield _Step(partial(self._set, name, "fingerprint", ""))
            yield from self._passage_steps(name, row["id"], {})
            yield _Step(partial(self._remove, name))

    def _passage_steps(self, name: str, number: int | None, texts: dict[int, Passage]) -> Iterator[_Step]:
        """`texts` has the wanted passages, by their ids within the document."""
        stored = {} if number is None else tables.stored(self.db, *tables.bounds(number))
        if stored and self._number(name) != number:  # another writer removed it, and its number was used again
            stored = {}
        old = {key & tables.WITHIN_DOCUMENT: passage for key, passage in stored.items()}
        changed = sorted(key for key in old.keys() | texts.keys() if old.get(key) != texts.get(key))
        for start in range(0, len(changed), _PASSAGES_AT_ONCE):
            keys = changed[start : start + _PASSAGES_AT_ONCE]
            new = {key: (texts[key], _spelled(texts[key].text)) for key in keys if key in texts}
            yield _Step(partial(self._replace, name, keys, new), len(keys))

    def _number(self, name: str) -> int | None:
        query = "SELECT id FROM search_documents WHERE (area, owner, name) = (?, ?, ?)"
        row = self.db.execute(query, (self.area, self.owner, name)).fetchone()
        return row[0] if row else None

    def _set(self, name: str, column: str, value: str) -> None:
        self.db.execute(f"UPDATE search_documents SET {column} = ? WHERE id = ?", (value, self._number(name)))

    def _describe(self, document: Document) -> None:
        """Writes a document's own rows, without a fingerprint until its passages are in."""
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

    def _replace(self, name: str, keys: list[int], new: dict[int, tuple[Passage, str]]) -> None:
        """Sets the passages with these keys to what `new` has for them, or removes them if it has nothing."""
        if (number := self._number(name)) is None:  # another writer removed it
            return
        db, first = self.db, tables.passage_id(number)
        query = f"SELECT id, text FROM search_passages WHERE id {database.AMONG}"
        old = {key - first: text for key, text in db.execute(query, (database.as_json(first | key for key in keys),))}
        same = {key for key, text in old.items() if key in new and new[key][0].text == text}
        for key in old.keys() - same:
            self._words.removed[first | key] = _spelled(old[key])
            db.execute("DELETE FROM search_passages WHERE id = ?", (first | key,))
            with_title = key | tables.OPENING if tables.part_of(key) == Part.HEAD else key
            db.execute("DELETE FROM search_vectors WHERE id IN (?, ?)", (first | key, first | with_title))
        rows = [(first | key, *passage) for key, (passage, _) in new.items()]
        db.executemany("REPLACE INTO search_passages VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._words.added |= {first | key: spelled for key, (_, spelled) in new.items() if key not in same}

    def _complete(self, document: Document, texts: dict[int, Passage]) -> None:
        """Lists the passages that need vectors, and notes that the document is whole."""
        if (number := self._number(document.name)) is None:
            return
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

    def _remove(self, name: str) -> None:
        number = self._number(name)
        for table in ("search_names", "search_details", "search_exchanges", "search_documents"):
            self.db.execute(f"DELETE FROM {table} WHERE id = ?", (number,))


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
