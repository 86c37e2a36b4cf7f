"""Other words for what a query says, from a vocabulary of software work in English, Japanese and Chinese.

Each line of synonyms.txt is a group of words that often stand for one another.
"""

import re
from collections import defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path

from lib import english


def _key(word: str) -> str:
    """Returns what the forms of a word or a phrase share: `dropping` and `dropped` give `drop`."""
    base = (english.forms(piece)[-1] for piece in word.split())
    return " ".join(re.sub(r"(.)\1$", r"\1", english.root(piece)) for piece in base)


@cache
def _groups() -> dict[str, list[list[str]]]:
    """Returns the groups by the first two characters of their words, so that few words need stemming."""
    groups = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        group = line.split(", ")
        for start in {word[:2] for word in group}:
            groups[start].append(group)
    return groups


def find(text: str) -> dict[str, list[str]]:
    """Returns the vocabulary's words that a text holds, each with its synonyms."""
    typed = re.findall(r"[a-z]+", text.casefold())
    spaced = {*typed, *map(" ".join, pairwise(typed))}
    keys = set(map(_key, spaced))
    starts = {form[:2] for word in typed for form in english.forms(word)}
    starts |= {pair for pair in map("".join, pairwise(text)) if not pair.isascii()}
    found: dict[str, list[str]] = defaultdict(list)
    for start in sorted(starts):
        for group in _groups().get(start, ()):
            for word in group:
                if word.startswith(start) and (_key(word) in keys if word.isascii() else word in text):
                    found[word] += [other for other in group if other != word]
    return found
