"""Other words for what a query says, from a vocabulary of software work in English, Japanese and Chinese.

Each line of synonyms.txt is a group of words that often stand for one another.
"""

import re
from collections import defaultdict
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

from lib import english


@lru_cache(maxsize=2048)
def _key(word: str) -> str:
    """Returns what the forms of a word or a phrase share: `dropping` and `dropped` give `drop`."""
    base = (english.forms(piece)[-1] for piece in word.split())
    return " ".join(re.sub(r"(.)\1$", r"\1", english.root(piece)) for piece in base)


@cache
def _entries() -> dict[str, list[tuple[str, list[str]]]]:
    """Returns each word with its group, by its first two characters, so that few words need stemming."""
    entries = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        for word in (group := line.split(", ")):
            entries[word[:2]].append((word, group))
    return entries


def find(text: str) -> dict[str, list[str]]:
    """Returns a text's words and phrases that have synonyms, as they were typed, each with those synonyms."""
    typed = re.findall(r"[a-z]+", text.casefold())
    found: dict[str, list[str]] = defaultdict(list)
    for word in dict.fromkeys([*map(" ".join, pairwise(typed)), *typed]):
        key = _key(word)
        for start in sorted({form[:2] for form in english.forms(word.split()[0])}):
            for known, group in _entries().get(start, ()):
                if known.count(" ") == word.count(" ") and _key(known) == key and not english.is_function_word(word):
                    found[word] += [other for other in group if other not in (known, word)]
    for start in dict.fromkeys(map("".join, pairwise("" if text.isascii() else text))):
        for known, group in _entries().get(start, ()):
            if not known.isascii() and known in text:
                found[known] += [other for other in group if other != known]
    return {word: list(dict.fromkeys(others)) for word, others in found.items()}
