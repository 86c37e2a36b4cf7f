"""Chooses the rules that are worth running on a text, from the words in it.

Splitting a text into words once costs less than searching it for each rule's literal, and most words recur. So a new
rule costs next to nothing on text that lacks its words.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse

from lib.privacy.redaction.spans import Span
from lib.privacy.redaction.values import is_placeholder, may_be_random

Finder = Callable[[str, str], Iterable[Span]]
"""Takes a text and the same text with its ASCII letters in lower case."""
Rule = tuple[str, Finder]
"""A finder with its cues, joined by `|`. A cue is part of a word in lower case; a space stands for the word's edge."""

RANDOM = "?"
"""The cue that any word gives which may be part of a random value."""
_ASCII = bytes(range(128))
_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_PUNCTUATION = "→—–─│├└…•✓’“”"
_MOST_WORDS = 100_000
_SHORTEST_CUE = 3

compiled = functools.cache(re.compile)
"""For a rule's own pattern, which most runs never need."""


def matching(pattern: str, *, cased: bool = False, needs: str = "") -> Finder:
    """Returns a finder for a pattern. The last group that matched is the secret.

    It sees lower case unless `cased`. A pattern that begins with no literal is slow, so it names one that it `needs`.
    """

    def find(text: str, lower: str) -> Iterator[Span]:
        if needs not in text:
            return
        for match in compiled(pattern, re.ASCII).finditer(text if cased else lower):
            start, end = match.span(match.lastindex or 0)
            if not is_placeholder(text[start:end]):
                yield start, end

    return find


class RuleIndex:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_cue: dict[str, list[Finder]] = {}
        for cues, finder in rules:
            for cue in cues.split("|"):
                self._by_cue.setdefault(cue, []).append(finder)
        self._by_start: dict[str, list[str]] = {}
        for cue in filter(str.isascii, self._by_cue):
            self._by_start.setdefault(cue[:_SHORTEST_CUE], []).append(cue)
        self._not_ascii = [cue for cue in self._by_cue if not cue.isascii()]
        self._seen: tuple[set[bytes], dict[bytes, list[Finder]]] = set(), {}
        """The words that call for no rule, and those that do."""

    def finders(self, data: bytes) -> set[Finder]:
        """Returns the finders whose cues occur in a text, which is given in UTF-8."""
        plain, cued = self._seen
        if len(plain) + len(cued) > _MOST_WORDS:  # the server's threads share them, so they are not emptied
            plain, cued = self._seen = set(), {}
        found: set[Finder] = set()
        for word in set(filterfalse(plain.__contains__, data.translate(_WORDS).split())):
            if finders := cued.get(word) or self._for_word(word.decode()):
                cued[word] = finders
                found.update(finders)
            else:
                plain.add(word)
        if not data.isascii():
            others = data.translate(None, _ASCII).decode("utf-8", "replace")
            if others.strip(_PUNCTUATION):
                found.update(*(self._by_cue[cue] for cue in self._not_ascii if cue in others))
        return found

    def _for_word(self, word: str) -> list[Finder]:
        padded = f" {word.lower()} "
        starts = self._by_start.keys() & map("".join, zip(padded, padded[1:], padded[2:], strict=False))
        cues = [cue for start in starts for cue in self._by_start[start] if cue in padded]
        return [finder for cue in cues + [RANDOM] * may_be_random(word) for finder in self._by_cue[cue]]
