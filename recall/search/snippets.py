"""The few words of a passage that show why it was found."""

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing

from lib import markdown, words
from lib.text import one_line
from recall.search.terms import Term

LENGTH = 200
Marks = tuple[tuple[int, int], ...]
_MARKUP = re.compile(r"(?m)^[ \t]*(?:#{1,6} |[-*] |```.*)|\*\*(\w[^*\n]*)\*\*|<!--.*?-->|\\([\\`*_\[\]<~&%#>])")
_LINK = re.compile(r"!?\[((?:[^\[\]\n\\]|\\.)*)\]\((?!https?:)[^()\n]*\)")


def plain(passage: str) -> str:
    """Markdown as one line of its words. A heading leads into its text, and a short one with none is dropped."""
    passage = re.sub(r"(?m)^#{1,6} (.+)(?=\n)", r"\1:", re.sub(r"\n#{2,6} .{1,16}\Z", "", passage))
    return one_line(_MARKUP.sub(r"\1\2", _LINK.sub(r"\1", markdown.separate_items(passage))))


def _words_in(text: str) -> list[re.Match[str]]:
    """Finds the words of a text, with camelCase names both whole and in pieces."""
    spaced = "".join(" " * len(part) if place % 2 else part for place, part in enumerate(words.by_script(text)))
    return [*re.finditer(r"[^\W_]+", spaced), *re.finditer(r"[A-Z][a-z]+|(?<![^\W_])[a-z]+(?=[A-Z])", spaced)]


def _places(word: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(word, at + 1)) >= 0:
        yield at


def _same_stem(candidates: set[str], wanted: Collection[str]) -> set[str]:
    """Returns the candidates that share a stem with a wanted word. SQLite decides, as it did for the index."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE seen USING fts5 (word, typed UNINDEXED, tokenize = '{words.TOKENIZER}')")
        db.executemany("INSERT INTO seen VALUES (?, ?)", [(words.normal(word).casefold(), word) for word in candidates])
        match = " OR ".join(f'"{word}"' for word in wanted) or '""'
        return {word for (word,) in db.execute("SELECT typed FROM seen WHERE seen MATCH ?", (match,))}


def _merged(spans: list[tuple[int, int]], text: str) -> list[tuple[int, int]]:
    marks: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if marks and text[marks[-1][1] : start] in ("", " ", "-", "_", ".", "/"):
            start, before = marks.pop()
            end = max(end, before)
        marks.append((start, end))
    return marks


def _window(text: str, marks: list[tuple[int, int]]) -> tuple[str, Marks]:
    if len(text) <= LENGTH:
        return text, tuple(marks)
    room = LENGTH - 2

    def worth(start: int) -> int:
        return sum(map(len, {text[a:b].casefold() for a, b in marks if start <= a and b <= start + room}))

    start = max([0, *(max(0, min(a - 30, len(text) - room)) for a, _ in marks)], key=worth)
    if start and (space := text.find(" ", start - 1, start + 15)) >= 0:
        start = space + 1
    end = start + room
    if end < len(text) and (space := text.rfind(" ", end - 15, end + 1)) >= 0:
        end = space
    shift = start - bool(start)
    inside = tuple((max(a, start) - shift, min(b, end) - shift) for a, b in marks if a < end and b > start)
    return "…" * bool(start) + text[start:end] + "…" * (end < len(text)), inside


def make(texts: list[str], terms: list[Term]) -> list[tuple[str, Marks]]:
    """For each text, at most LENGTH characters of it, and where among them the terms are."""
    return list(map(_window, texts, marks(texts, terms)))


def marks(texts: list[str], terms: list[Term]) -> list[list[tuple[int, int]]]:
    """For each text, where the terms are in it."""
    wanted = {word for term in terms for word in term.shown}
    beginnings = tuple(term.beginning for term in terms if term.beginning)
    seen = [_words_in(text) for text in texts]
    matched = _same_stem({word[0] for found in seen for word in found}, wanted)
    unspaced = [word for word in wanted if len(words.by_script(word)) > 1]
    places = []
    for text, found in zip(texts, seen, strict=True):
        spans = [word.span() for word in found if word[0] in matched]
        spans = spans or [word.span() for word in found if word[0].casefold().startswith(beginnings)]
        spans += [(at, at + len(word)) for word in unspaced for at in _places(word, text)]
        places.append(_merged(spans, text))
    return places
