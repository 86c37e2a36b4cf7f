"""Which items bear on a text. Items are single sentences, so shared rare words are enough, with no index to keep."""

import math
import re
import unicodedata
from collections import Counter

from lib.knowledge.folding import Item, items, standing
from lib.knowledge.statements import PLAYBOOK
from lib.memory import Memory

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ments?|ations?|ates?|ated|ing|ed|e?s|e)$")
_FILLER = re.compile(
    r"an?|and|are|be|can|did|do|does|for|how|i|in|is|it|of|on|or|our|that|the|this|to|was|we|what|when|why|with"
    r"|[\u3040-\u309f]+"  # hiragana alone is grammar
)


def _tokens(text: str) -> set[str]:
    text = unicodedata.normalize("NFKC", text)
    found: set[str] = set()
    for match in _TOKEN.finditer(text):
        if run := match[1]:
            found.update(run[at : at + 2] for at in range(len(run) - 1))
            found.update(letter for letter in run if letter >= "\u3400")
        else:
            found.update(word.casefold() for word in (match[0], *_HUMP.split(match[0])))
    return {_ENDING.sub("", token) for token in found if not _FILLER.fullmatch(token)}


def _ranked(candidates: list[Item], text: str) -> list[tuple[float, Item]]:
    wanted = _tokens(text)
    worded = [
        _tokens(f"{item.text} {item.reason} {item.topic if item.topic != 'other' else ''}") for item in candidates
    ]
    counts = Counter(token for tokens in worded for token in tokens & wanted)
    weight = {token: math.log(1 + len(worded) / n) * (1 if len(token) > 1 else 0.3) for token, n in counts.items()}
    scores = [math.fsum(weight[token] for token in tokens & wanted) / (10 + len(tokens)) ** 0.3 for tokens in worded]
    return sorted(zip(scores, candidates, strict=True), key=lambda pair: (-pair[0], standing(pair[1])))


def _active(memory: Memory, names: list[str]) -> list[Item]:
    return [item for name in dict.fromkeys(names) for item in items(memory, name) if item.status == "active"]


def related(memory: Memory, project: str, text: str, limit: int = 30) -> list[Item]:
    """What a model should see beside `text`: open threads first, but leaving room for the most relevant items."""
    distinct = {item.id: item for item in _active(memory, [PLAYBOOK, project])}
    ranked = [item for _, item in _ranked(list(distinct.values()), text)]
    threads, rest = [i for i in ranked if i.kind == "thread"], [i for i in ranked if i.kind != "thread"]
    return [*threads[: max(limit - len(rest), (limit + 1) // 2)], *rest][:limit]
