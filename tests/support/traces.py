"""Looks for words in every byte that episodic keeps."""

import io
import sqlite3
from contextlib import closing

import zstandard

from lib import words

_ZSTD = b"\x28\xb5\x2f\xfd"


def _unpacked(data):
    return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True).read()


def _readings(file):
    """Its name and bytes; and what a compressed file, the catalog's snapshots and the index's terms spell."""
    data = file.read_bytes()
    yield str(file).encode() + data
    if data.startswith(_ZSTD):
        yield _unpacked(data)
    if file.match("catalog*.db"):
        with closing(sqlite3.connect(file)) as db:
            yield from (_unpacked(packed) for (packed,) in db.execute("SELECT data FROM snapshots"))
            if db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'search_words'").fetchone():
                db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, search_words, row)")
                yield " ".join(term for (term,) in db.execute("SELECT term FROM temp.terms")).encode()


def _forms(word):
    """The index cuts words up, stems them, and leaves out what a term shares with the one before it."""
    terms = [term for term in words.indexed(word).split() if len(term.encode()) > 5]
    inner = [word[2:-2]] if len(word) > 9 else []
    return {form.lower().encode() for form in (word, *terms, *inner)}


def holders(word, *machines, store=True, exactly=False):
    """The files of these machines, and of their store, that hold the word. The agents' own folders are not ours."""
    roots = [machine.home / folder for machine in machines for folder in (".local", ".config", ".cache")]
    files = [file for root in roots + [machines[0].store] * store for file in root.rglob("*") if file.is_file()]
    forms = {word.lower().encode()} if exactly else _forms(word)
    return [
        str(file)
        for file in sorted(files)
        if any(form in text for text in map(bytes.lower, _readings(file)) for form in forms)
    ]
