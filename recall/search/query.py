"""A query as weighted terms. Every word is quoted, so nothing that a user types is FTS5 syntax."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from itertools import pairwise
from typing import NamedTuple

from lib import english, words
from lib.text import clean
from lib.words import is_grammar
from recall.search import dates, loanwords

MAX_TERMS = 200
_COMPOUND = re.compile(r"[^\W_]+(?:(?:[-_./\\:@#'’]|::|__)[^\W_]+)*")
_CONTRACTION = re.compile(r"(?i)(?:n['’]t|['’](?:s|d|m|re|ve|ll))$")

_SEEN_BEFORE = re.compile(r"(?i)^have (?:we|I) (?:ever )?seen (?:this error before[?:]\s+(?=\S))?")
_SORT_OF = ("type of", "types of", "sort of", "sorts of")
_KOREAN_PARTICLES = ("은", "는", "이", "가", "을", "를", "에", "의", "도", "로", "에서", "으로")
_ASKING = (
    "[为為]什[么麼]|是?[什甚][么麼]|怎[么麼][样樣]?|怎[样樣]|如何|哪[里裡儿些个個一]?|多少|[吗嗎呢]|何(?=[ぁ-ん])"
    "|어떻게|무엇|언제|어디"
)
_NOW = (
    r"(?i)(?<![\w./-])(?:still|now|currently|nowadays|these days|any ?more)(?![\w(/-]|\.\w)"
    r"|今(?=[はのもど何、])|現在|现在|目前|まだ|지금|현재"
)
_HAPPENED = r"(?i)\b(?:work(?:ed|ing)?|happen(?:ed)?)\b|(?:作業|仕事)(?=[をはし])|我们?|[做干]了?|뭐|했\w*"


class Term(NamedTuple):
    match: str
    """An FTS5 expression."""
    weight: float = 1.0
    admits: bool = True
    """False for a term that only adds to the score of what another term found."""
    shown: tuple[str, ...] = ()
    """The words to highlight."""
    beginning: str = ""
    """If the term is nowhere, words that begin so stand in for it: `auth` for `authentication`."""
    root: str = ""
    """Words that begin so are its relatives, and add a little."""


class Query(NamedTuple):
    text: str
    terms: list[Term]
    periods: list[dates.Period]
    is_only_a_date: bool
    """It asks what happened then, and nothing more."""
    wants_latest: bool = False
    """It asks how things stand now."""


def parse(text: str, zone: tzinfo) -> Query:
    text = _SEEN_BEFORE.sub("", clean(text))
    periods, rest = dates.find(text, zone)
    if not periods:  # function words count only where the query has nothing else
        terms = _terms(subject := re.sub(_NOW, " ", text), strict=True)
        terms = terms if any(term.admits for term in terms) else _terms(text, strict=False)
        return Query(text, terms, [], False, wants_latest=subject != text)
    terms = _terms(re.sub(_HAPPENED, " ", rest), strict=True)
    is_only_a_date = not any(term.admits for term in terms)
    # The date may also be written in the text that is sought.
    weight, taken = 0.8 if re.search(r"\d{4}", text) else 0.25, {term.match for term in terms}
    written = [term for term in _terms(re.sub(_HAPPENED, " ", text), strict=True) if term.match not in taken]
    terms += [term._replace(weight=term.weight * weight) for term in written]
    return Query(text, terms, periods, is_only_a_date)


def _terms(text: str, strict: bool) -> list[Term]:
    text = words.normal(text)
    text = re.sub(_ASKING, " ", text) if strict and not text.isascii() else text
    found: dict[str, Term] = {}
    for place, part in enumerate(words.by_script(text)):
        for term in _unspaced(part, strict) if place % 2 else _spaced(part, strict):
            known = found.get(term.match, term)
            found[term.match] = max(term, known, key=lambda one: (one.admits, one.weight))
    terms = list(found.values())
    if len(terms) > MAX_TERMS:
        terms = [term for term in terms if term.admits]
    half = MAX_TERMS // 2  # a pasted log has its verdict at one end or the other
    return terms[:half] + terms[half:][-half:]


def _phrase(*pieces: str) -> str:
    return '"' + " ".join(pieces).casefold() + '"'


def _word(word: str) -> Term:
    pieces, forms = words.humps(word), english.forms(word.casefold())
    spellings = [*map(_phrase, forms), *([_phrase(*pieces)] if len(pieces) > 1 else [])]
    return Term(f"({' OR '.join(spellings)})", shown=forms)


def _spaced(text: str, strict: bool) -> Iterator[Term]:
    found = [_CONTRACTION.sub("", word) or word for word in _COMPOUND.findall(text)]
    for compound, following in pairwise([*found, ""]):
        pieces = re.findall(r"[^\W_]+", compound)
        if len(pieces) > 1:
            yield from _compound(compound, pieces)
        elif strict and english.is_function_word(compound):
            continue
        elif english.is_vague(compound) or f"{compound} {following}" in _SORT_OF:
            yield _word(compound)._replace(weight=0.3)
        else:
            yield from _telling(compound)
    for pair in pairwise(found):
        if all(map(str.isalnum, pair)) and not all(map(english.is_function_word, pair)):
            yield Term(_phrase(*words.humps(" ".join(pair))), 0.2, admits=False)


def _telling(word: str) -> Iterator[Term]:
    humps = words.humps(word)
    root = english.root(word) if word.isalpha() and word.isascii() and len(humps) == 1 else ""
    beginning = root if len(root) > 4 else word.casefold() if word.isalpha() and len(word) > 3 else ""
    yield _word(word)._replace(beginning=beginning, root=root if len(root) > 3 else "")
    yield from (_word(hump)._replace(weight=0.2, admits=False) for hump in humps)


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
    if len(run) == 1 and not (strict and is_grammar(run)):
        yield Term(f'"{run}"*', shown=(run,))
    borrowed = {kana: word for kana in re.findall("[ァ-ヺー]{2,}", run) if (word := loanwords.in_english(kana))}
    for kana, word in borrowed.items():  # one word in either script, so its pairs count for little
        yield Term(f"{_phrase(*words.pairs(kana))} OR {_word(word).match}", shown=(kana, word))
    for pair in words.pairs(run):
        if any(pair in kana for kana in borrowed):
            yield Term(f'"{pair}"', 0.1, shown=(pair,))
        elif not (strict and is_grammar(pair)):
            yield Term(f'"{pair}"', 0.5 if any(map(is_grammar, pair)) else 1.0, shown=(pair,))
        else:
            yield Term(f'"{pair}"', 0.2, admits=False)
    for at, character in enumerate(run if len(run) > 1 else ""):
        beside = run[max(at - 1, 0) : at] + run[at + 1 : at + 2]
        if is_grammar(character):
            continue
        if is_grammar(beside) or (at == 0 and run[1:] in _KOREAN_PARTICLES):  # a word of one character
            yield Term(f'"{character}"*', 0.7, shown=(character,))
        elif "㐀" <= character <= "鿿":  # it has a meaning of its own, and Chinese does not show where words end
            yield Term(f'"{character}"*', 0.3, admits=False)
