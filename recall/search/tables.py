"""The index's tables. A passage's id holds its document, part, turn and place, so ranking needs no join."""

import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from lib.privacy import redaction
from lib.words import TOKENIZER

DOCUMENT_SHIFT = 32
PART_SHIFT = 29
TURN_SHIFT = 15
LAST_TURN = (1 << PART_SHIFT - TURN_SHIFT) - 1
WITHIN_DOCUMENT = (1 << DOCUMENT_SHIFT) - 1
VERSION = 8 + redaction.VERSION
"""Raise it with any change to `writing._spelled`: a passage is taken out of the index by spelling it again."""
READINGS = ("account", "article", "segment")
"""The types of the facts that are indexed with their episode."""

SCHEMA = f"""
-- Unicode {unicodedata.unidata_version}
CREATE TABLE search_documents (
    id INTEGER PRIMARY KEY,
    area TEXT NOT NULL, owner TEXT NOT NULL,  -- an episode's id, a page's path or, for knowledge, a project
    name TEXT NOT NULL,  -- a store path or a knowledge id
    kind TEXT NOT NULL, project TEXT NOT NULL, retired INTEGER NOT NULL,
    start REAL, end REAL, spans TEXT,  -- spans only where there are several
    draws_on TEXT NOT NULL,  -- the kinds that its words come from, as JSON
    automated INTEGER NOT NULL, size INTEGER NOT NULL DEFAULT 0, fingerprint TEXT NOT NULL DEFAULT '',
    UNIQUE (area, owner, name)
);
CREATE INDEX search_documents_name ON search_documents (name);
-- Every search lists the documents that it may return, which this index answers alone.
CREATE INDEX search_documents_end ON search_documents (end, start, retired, kind, project, draws_on, size);
CREATE TABLE search_names (id INTEGER, key TEXT, alias TEXT, PRIMARY KEY (id, key)) WITHOUT ROWID;  -- see names.py
CREATE TABLE search_details (id INTEGER PRIMARY KEY, title TEXT NOT NULL, meta BLOB NOT NULL, cites BLOB NOT NULL);
CREATE TABLE search_exchanges (id INTEGER PRIMARY KEY, sizes BLOB NOT NULL);  -- passages in each, as a JSON object
CREATE TABLE search_passages (
    id INTEGER PRIMARY KEY, text TEXT NOT NULL, message INTEGER, at REAL, role INTEGER NOT NULL, fate INTEGER NOT NULL
);
CREATE VIRTUAL TABLE search_words USING fts5 (words, content = '', columnsize = 0, tokenize = '{TOKENIZER}');
CREATE TABLE search_vectors (id INTEGER PRIMARY KEY, vector BLOB);
CREATE INDEX search_vectors_waiting ON search_vectors (id) WHERE vector IS NULL;
CREATE TABLE search_stamp (id INTEGER PRIMARY KEY, value INTEGER NOT NULL);  -- one row, new with each write
CREATE TABLE search_model (name TEXT NOT NULL);  -- what made the vectors
"""


class Part(IntEnum):
    HEAD = 0
    """The title, tags and the like: one passage, which counts toward every other."""
    BODY = 1
    READING = 2
    """What a model made of minutes, a diary entry or an article; a long session's further keywords."""
    SAID = 3
    """A session's prompts and replies."""
    RAN = 4
    """Its commands, the files that it changed, and errors."""


class Role(IntEnum):
    """What a passage is a piece of."""

    TEXT = 0
    """Anything but a transcript."""
    PROMPT = 1
    REPLY = 2
    OUTCOME = 3
    """The reply that says what came of its turn."""
    SUBAGENT = 4
    PLAN = 5
    COMMAND = 6
    EDIT = 7
    ERROR = 8
    NOTICE = 9

    @property
    def part(self) -> Part:
        return Part.RAN if self >= Role.COMMAND else Part.SAID if self else Part.BODY


class Fate(IntEnum):
    """Why what a passage says may not hold."""

    NONE = 0
    UNDONE = 1
    """The next prompt asked to undo some or all of the turn's changes."""
    DECLINED = 2
    TAKEN_BACK = 3


class Passage(NamedTuple):
    text: str
    offset: int | None = None
    """Of its message in the transcript; see session/messages.py."""
    at: float | None = None
    role: Role = Role.TEXT
    fate: Fate = Fate.NONE


def stored(db: sqlite3.Connection, first: int, last: int) -> dict[int, Passage]:
    """Returns the passages with ids from `first` to `last`, in order."""
    rows = db.execute("SELECT * FROM search_passages WHERE id BETWEEN ? AND ?", (first, last))
    return {key: Passage(text, offset, at, Role(role), Fate(fate)) for key, text, offset, at, role, fate in rows}


_FIRST_RAN = Part.RAN << PART_SHIFT - TURN_SHIFT
OPENING = Part.BODY << PART_SHIFT
"""The first passage of a body, within its document."""


def passage_id(document: int, part: int = 0, place: int = 0, *, turn: int = 0) -> int:
    return document << DOCUMENT_SHIFT | part << PART_SHIFT | turn << TURN_SHIFT | place


def turn_of(passage: int) -> int | None:
    """Returns the number of a passage's turn, or None if it is not from a transcript."""
    return passage >> TURN_SHIFT & LAST_TURN if passage & WITHIN_DOCUMENT >= Part.SAID << PART_SHIFT else None


def exchanges(passages: Iterable[int]) -> Counter[int]:
    """Counts a document's passages by exchange: all that was said and run in one turn, or a whole other part."""
    counts = Counter([(key & WITHIN_DOCUMENT) >> TURN_SHIFT for key in passages])
    for ran in [group for group in counts if group >= _FIRST_RAN]:
        counts[ran - LAST_TURN - 1] += counts.pop(ran)
    return counts


def part_of(passage: int) -> Part:
    return Part((passage & WITHIN_DOCUMENT) >> PART_SHIFT)


def turn_bounds(document: int, part: Part, turn: int) -> tuple[int, int]:
    """Returns the first and last possible passage of one turn."""
    first = passage_id(document, part, turn=turn)
    return first, first + (1 << TURN_SHIFT) - 1


def bounds(document: int) -> tuple[int, int]:
    """A document's first and last possible passage."""
    return passage_id(document), passage_id(document + 1) - 1
