"""The model's own tokenizer, without the second that it takes to load a multilingual vocabulary.

A Unigram tokenizer can only choose among the pieces that occur in the text. So the vocabulary is kept in SQLite, and
each batch gets a tokenizer with just those pieces, which gives the same tokens.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from tokenizers import Tokenizer, Truncation

from lib.text import one_line
from lib.words import normal

_RULES = "tokenizer.json"
_PIECES = "pieces.db"
_SPECIAL = 8
"""The first pieces keep their numbers, since the rules refer to them."""
_SPACE = "▁"
_INVISIBLE = dict.fromkeys([*range(0x200B, 0x2010), 0xFFFD], " ")
_SINGLE_SPACES = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}


def _is_plain(normalizer: dict[str, Any]) -> bool:
    """Whether a normaliser does no more than `encode` has already done, so that a text's pieces can be foreseen."""
    steps = normalizer.get("normalizers", [normalizer])
    return all(step.get("type") == "Precompiled" or step == _SINGLE_SPACES for step in steps)


def prepare(source: Path, target: Path) -> None:
    rules = msgspec.json.decode(source.read_bytes())
    model = rules["model"]
    if model.get("type") == "Unigram" and _is_plain(rules.get("normalizer") or {}) and not model.get("byte_fallback"):
        pieces = [(piece, number, score) for number, (piece, score) in enumerate(model["vocab"])][_SPECIAL:]
        with closing(sqlite3.connect(target / _PIECES)) as db, db:
            db.execute("CREATE TABLE pieces (piece TEXT PRIMARY KEY, number INTEGER, score REAL) WITHOUT ROWID")
            db.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", sorted(pieces))
        del model["vocab"][_SPECIAL:]
        rules["added_tokens"] = [token for token in rules["added_tokens"] if token["id"] < _SPECIAL]
    (target / _RULES).write_bytes(msgspec.json.encode(rules))


def _pieces_in(file: Path, texts: list[str]) -> list[tuple[str, int, float]]:
    spelled = {_SPACE + word for text in texts for word in (*text.split(), *text.lower().split())}
    wanted = {word[at : at + length] for word in spelled for at in range(len(word)) for length in range(1, 17)}
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as db:
        query = "SELECT piece, number, score FROM json_each(?) JOIN pieces ON piece = value"
        return db.execute(query, (msgspec.json.encode(sorted(wanted)).decode(),)).fetchall()


def encode(prepared: Path, texts: list[str], limit: int) -> list[list[int]]:
    texts = [one_line(normal(text).translate(_INVISIBLE))[: limit * 10] for text in texts]
    rules, numbers = (prepared / _RULES).read_text("utf-8"), None
    if (prepared / _PIECES).exists():
        pieces, parsed = _pieces_in(prepared / _PIECES, texts), msgspec.json.decode(rules)
        parsed["model"]["vocab"] += [(piece, score) for piece, _, score in pieces]
        rules, numbers = msgspec.json.encode(parsed).decode(), [*range(_SPECIAL), *(number for _, number, _ in pieces)]
    tokenizer = Tokenizer.from_str(rules).compile()
    encoded = [tokenizer.encode(text, padding=None, truncation=Truncation(limit)).ids for text in texts]
    return [[numbers[token] for token in tokens] for tokens in encoded] if numbers else encoded
