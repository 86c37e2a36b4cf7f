"""A query as weighted terms. Every word is quoted, so nothing that a user types is FTS5 syntax."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from recall.search import english, words

MAX_TERMS = 200
_COMPOUND = re.compile(r"[^\W_]+(?:(?:[-_./\\:@#'’]|::|__)[^\W_]+)*")
_CONTRACTION = re.compile(r"(?i)(?:n['’]t|['’](?:s|d|m|re|ve|ll))$")


class Term(NamedTuple):
    match: str
    """An FTS5 expression."""
    weight: float = 1.0
    admits: bool = True
    """False for a term that only adds to the score of what another term found."""
    shown: tuple[str, ...] = ()
    """The words to highlight."""


def terms(text: str) -> list[Term]:
    """Function words count only where the query has nothing else."""
    parts = words.by_script(words.normal(text))
    for strict in (True, False):
        found: dict[str, Term] = {}
        for place, part in enumerate(parts):
            for term in _unspaced(part, strict) if place % 2 else _spaced(part, strict):
                found[term.match] = max(term, found.get(term.match, term))
        if any(term.admits for term in found.values()):
            break
    return list(found.values())[:MAX_TERMS]


def _phrase(*pieces: str) -> str:
    return '"' + " ".join(pieces).casefold() + '"'


def _word(word: str) -> Term:
    pieces, forms = words.humps(word), english.forms(word.casefold())
    spellings = [*map(_phrase, forms), *([_phrase(*pieces)] if len(pieces) > 1 else [])]
    return Term(f"({' OR '.join(spellings)})", shown=forms)


def _spaced(text: str, strict: bool) -> Iterator[Term]:
    found = [_CONTRACTION.sub("", word) or word for word in _COMPOUND.findall(text)]
    for compound in found:
        pieces = re.findall(r"[^\W_]+", compound)
        if len(pieces) > 1:
            yield from _compound(compound, pieces)
        elif not (strict and english.is_function_word(compound)):
            yield _word(compound)
            yield from (_word(hump)._replace(weight=0.2, admits=False) for hump in words.humps(compound))
    for pair in pairwise(found):
        if all(map(str.isalnum, pair)) and not all(map(english.is_function_word, pair)):
            yield Term(_phrase(*words.humps(" ".join(pair))), 0.2, admits=False)


def _compound(compound: str, pieces: list[str]) -> Iterator[Term]:
    """An identifier or a path is found by all of its pieces, or by its last two; `REQ-002` does not find `REQ-003`."""
    each = [_word(piece) for piece in pieces]
    shown = tuple(piece.casefold() for piece in pieces)
    yield Term(f"{_phrase(*words.humps(' '.join(pieces)))} OR {_phrase(''.join(pieces))}", 0.6, shown=shown)
    yield Term(" AND ".join(term.match for term in each), 0.4, shown=shown)
    if len(pieces) > 2:
        names = re.findall(r"[^\W_]+", re.split(r"[/\\]", compound)[-1].partition(":")[0])
        if len(tail := names if 1 < len(names) < len(pieces) else pieces[-2:]) > 1:
            yield Term(_phrase(*words.humps(" ".join(tail))), 0.5, shown=shown)
    is_prose = compound.replace("-", "").isalpha()
    for piece, term in zip(pieces, each, strict=True):
        if not english.is_function_word(piece):
            yield term._replace(weight=0.5 if is_prose else 0.25, admits=is_prose)


def _unspaced(run: str, strict: bool) -> Iterator[Term]:
    def is_grammar(text: str) -> bool:
        return all("ぁ" <= character <= "ゟ" for character in text)

    if len(run) == 1 and not (strict and is_grammar(run)):
        yield Term(f'"{run}"*', shown=(run,))
    for pair in words.pairs(run):
        if not (strict and is_grammar(pair)):
            yield Term(f'"{pair}"', 0.5 if any(map(is_grammar, pair)) else 1.0, shown=(pair,))
        else:
            yield Term(f'"{pair}"', 0.2, admits=False)
    for at, character in enumerate(run):  # a word of one character, between particles
        beside = run[max(at - 1, 0) : at] + run[at + 1 : at + 2]
        if beside and is_grammar(beside) and not is_grammar(character):
            yield Term(f'"{character}"*', 0.7, shown=(character,))
