"""Runs the rules that find secrets in one text, with nothing known about where it came from."""

import functools

from lib.privacy.redaction import commands, entropy, labelled, nearby, shapes, structured
from lib.privacy.redaction.rules import RuleIndex
from lib.privacy.redaction.spans import Span

_INDEX = RuleIndex(rule for kind in (shapes, commands, labelled, nearby, structured, entropy) for rule in kind.RULES)
_SHORT = 200


def find(text: str) -> list[Span]:
    return _find_again(text) if len(text) <= _SHORT else _find(text)


def _find(text: str) -> list[Span]:
    spans = [*shapes.without_words(text), *entropy.with_symbols(text), *nearby.in_arguments(text)]
    data = text.encode("utf-8", "surrogatepass")
    if finders := _INDEX.finders(data):
        lower = data.lower().decode("utf-8", "surrogatepass")
        spans += (span for finder in finders for span in finder(text, lower))
    return spans


_find_again = functools.lru_cache(2000)(_find)
"""Short texts, such as paths and commands, often recur."""
