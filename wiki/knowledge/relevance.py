"""Finds the older items that a statement may bear on. Items are single sentences, so shared rare words are enough."""

import heapq
import itertools
import math
import re
from collections import defaultdict
from functools import lru_cache

from lib import english, words
from wiki.knowledge.stating import Statement

_MOST_RELATED = 2
_MOST_PER_WORD = 200
"""Of the items that have a common word, only the newest are scored."""
_RECENT_ACTIONS = 6
_EVIDENT_WORDS, _EVIDENT_SHARE = 2, 0.3


@lru_cache(maxsize=16384)
def _words(text: str) -> frozenset[str]:
    found = re.findall(r"[^\W_]+", words.indexed(text)) + re.findall(f"[{words.HAN}]", text)
    kept = (word for word in found if not english.is_function_word(word) and not words.is_grammar(word))
    return frozenset(map(english.root, kept))


def is_evidently_related(one: Statement, other: Statement) -> bool:
    """Whether two statements share several words, and these make up a good part of the shorter one."""
    first, second = ({word for word in _words(said.text) if len(word) > 1} for said in (one, other))
    return len(first & second) >= max(_EVIDENT_WORDS, _EVIDENT_SHARE * min(len(first), len(second)))


class ItemIndex:
    """An index of items by their words. Add them oldest first, and ask about a statement before adding newer ones."""

    def __init__(self) -> None:
        self._latest: dict[str, Statement] = {}
        self._actions: list[Statement] = []
        self._ids_by_word: dict[str, list[str]] = defaultdict(list)

    def add(self, item: Statement) -> None:
        if not self._latest.pop(item.id, None):
            for word in _words(item.text):
                self._ids_by_word[word].append(item.id)
        self._latest[item.id] = item
        if item.kind == "thread" and item.episode_kind != "session":
            self._actions.append(item)

    def related(self, said: Statement) -> list[Statement]:
        """Returns the few items of other episodes that share the most, and the rarest, words with a statement."""
        scores: dict[str, float] = defaultdict(float)
        for word in sorted(_words(f"{said.text} {said.detail}")):
            ids = self._ids_by_word.get(word, [])
            for key in ids[-_MOST_PER_WORD:]:
                scores[key] += (1 if len(word) > 1 else 0.3) / math.sqrt(len(ids))

        def rank(item: Statement) -> tuple[float, float, str]:
            return scores[item.id] / (10 + len(_words(item.text))) ** 0.3, item.at, item.id

        found = [self._latest[key] for key in scores if key != said.id]
        if said.kind == "done":  # work that changes a fact or a command also states the new one
            found = [item for item in found if item.kind in ("thread", "decision")]
        return heapq.nlargest(_MOST_RELATED, (item for item in found if item.episode != said.episode), key=rank)

    def recent_actions(self) -> list[Statement]:
        """Returns the latest threads that came from meetings or from the user."""
        return self._actions[-_RECENT_ACTIONS:]

    def newest(self, kind: str, count: int, besides: str) -> list[Statement]:
        """Returns the newest items of a kind, leaving out those of the episode `besides`."""
        found = (item for item in reversed(self._latest.values()) if item.kind == kind and item.episode != besides)
        return list(itertools.islice(found, count))
