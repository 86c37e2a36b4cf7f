"""Which items bear on a text. Items are single sentences, so shared rare words are enough, with no index to keep."""

import math
import re
from collections import Counter
from functools import lru_cache

from lib import english, words
from lib.memory import Memory
from wiki.knowledge.folding import Item, items, standing
from wiki.knowledge.statements import PLAYBOOK


@lru_cache(maxsize=16384)
def _item_tokens(text: str) -> tuple[str, ...]:
    """A worker that summarizes many sessions asks about the same items each time."""
    return tuple(_tokens(text))


def _tokens(text: str) -> set[str]:
    found = re.findall(r"[^\W_]+", words.indexed(text)) + re.findall(f"[{words.HAN}]", text)
    return {english.root(word) for word in found if not english.is_function_word(word) and not words.is_grammar(word)}


def _ranked(candidates: list[Item], text: str) -> list[tuple[float, Item]]:
    wanted = _tokens(text)
    worded = [_item_tokens(f"{i.text} {i.reason} {i.topic}".removesuffix(" other")) for i in candidates]
    shared = [wanted.intersection(tokens) for tokens in worded]
    counts = Counter(token for tokens in shared for token in tokens)
    weight = {token: math.log(1 + len(worded) / n) * (1 if len(token) > 1 else 0.3) for token, n in counts.items()}
    scores = [
        math.fsum(map(weight.__getitem__, hits)) / (10 + len(own)) ** 0.3
        for hits, own in zip(shared, worded, strict=True)
    ]
    return sorted(zip(scores, candidates, strict=True), key=lambda pair: (-pair[0], standing(pair[1])))


def _active(memory: Memory, names: list[str]) -> list[Item]:
    return [item for name in dict.fromkeys(names) for item in items(memory, name) if item.status == "active"]


def related(memory: Memory, project: str, text: str, limit: int = 30) -> list[Item]:
    """What a model should see beside `text`: open threads first, but leaving room for the most relevant items."""
    distinct = {item.id: item for item in _active(memory, [PLAYBOOK, project])}
    ranked = [item for _, item in _ranked(list(distinct.values()), text)]
    threads, rest = [i for i in ranked if i.kind == "thread"], [i for i in ranked if i.kind != "thread"]
    return [*threads[: max(limit - len(rest), (limit + 1) // 2)], *rest][:limit]
