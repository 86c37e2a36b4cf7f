"""Text as weighted terms. Every word is quoted, so nothing that a user types is FTS5 syntax."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from lib import english, words
from lib.words import is_grammar
from recall.search import loanwords, synonyms, weights

MAX_TERMS = 200
_COMPOUND = re.compile(r"[^\W_]+(?:(?:[-_./\\:@#'’]|::|__)[^\W_]+)*")
_CONTRACTION = re.compile(r"(?i)(?:n['’]t|['’](?:s|d|m|re|ve|ll))$")
_SORT_OF = ("type of", "types of", "sort of", "sorts of")
_KOREAN_PARTICLES = ("은", "는", "이", "가", "을", "를", "에", "의", "도", "로", "에서", "으로")
_ASKING = (
    "[为為]什[么麼]|是?[什甚][么麼]|怎[么麼][样樣]?|怎[样樣]|如何|哪[里裡儿些个個一]?|多少|[吗嗎呢]|何(?=[ぁ-ん])"
    "|(?<![一-鿿])(?:話[しす]|言[っいう])(?=[ぁ-ん])|教えて|어떻게|무엇|언제|어디"
)
_FRAMING = """fix fixed solve solved cure cured reason cause decide decided 解決 解决 原因 理由 対処 対応
    方法 決定 决定 修正 修复 結局 前回 以前 上次 之前 最后 后来 问题 問題"""
_CHINESE_GRAMMAR = "的了是在我们們这這那个個把被和过過"


class Term(NamedTuple):
    match: str
    """An FTS5 expression."""
    weight: float = 1.0
    selects: bool = True
    """False for a term that only adds to the score of what another term found."""
    shown: tuple[str, ...] = ()
    """The words to highlight."""
    beginning: str = ""
    """If the term is nowhere, words that begin so stand in for it: `auth` for `authentication`."""
    root: str = ""
    """Other words that begin with this add a little to the score."""
    stands_for: str = ""
    """For synonyms, the FTS5 expression of the word that was typed."""
    is_subject: bool = True
    """False for a word that names a date or a kind of episode, which the text need not hold."""


def of(text: str, *, function_words: bool = False) -> list[Term]:
    """Turns normalized text into terms. Function words are wanted only where a query has nothing else."""
    strict = not function_words
    text = re.sub(_ASKING, " ", text) if strict and not text.isascii() else text
    found: dict[str, Term] = {}
    for place, part in enumerate(words.by_script(text)):
        for term in _unspaced(part, strict) if place % 2 else _spaced(part, strict):
            known = found.get(term.match, term)
            found[term.match] = max(term, known, key=lambda one: (one.selects, one.weight))
    terms = list(found.values())
    if len(terms) > MAX_TERMS:
        terms = [term for term in terms if term.selects]
    half = MAX_TERMS // 2  # a pasted log has its verdict at one end or the other
    return terms[:half] + terms[half:][-half:]


def is_incidental(word: str, held: set[str]) -> bool:
    """Whether an answer may well lack a query's word.

    That is so for one that only frames the question. It is also so for a CJK pair that probably spans two words: it is
    partly grammar, or shares a character with the pairs that are `held`.
    """
    if word in _FRAMING.split():
        return True
    is_pair = len(word) == 2 and len(words.by_script(word)) > 1
    return is_pair and any(one in held or one in _CHINESE_GRAMMAR or is_grammar(one) for one in word)


def with_aliases(terms: list[Term], aliases: dict[str, list[str]]) -> list[Term]:
    """Widens each term of a typed name, so that any of that name's aliases also matches it."""
    widened = {term.match: term for term in terms}
    for typed, others in aliases.items():
        spellings = [parts for alias in others if (parts := _parts(alias))]
        either = " OR ".join(f"({' AND '.join(map(_phrase_of_part, parts))})" for parts in spellings)
        shown = tuple(word.casefold() for parts in spellings for part in parts for word in part.split())
        for match in {term.match for term in of(typed) if term.selects and spellings} & widened.keys():
            term = widened[match]
            widened[match] = term._replace(match=f"({term.match}) OR {either}", shown=term.shown + shown)
    return list(widened.values())


def of_synonyms(text: str) -> list[Term]:
    """Returns a term for the synonyms of each word that has some. They count only in passages that lack the word."""
    found = []
    for word, others in list(synonyms.find(text).items())[: weights.MOST_SYNONYM_GROUPS]:
        typed, either = _phrase_of_part(word), " OR ".join(map(verbatim, others))
        shown = tuple(word.split() if word.isascii() else [word, *words.pairs(word)])
        found.append(Term(f"({either}) NOT {typed}", weights.SYNONYM, selects=False, shown=shown, stands_for=typed))
    return found


def of_pasted(text: str) -> dict[str, float]:
    """Returns an FTS5 phrase for each line or quotation that may be a pasted message, and its share of the text."""
    pieces = [*text.splitlines(), *re.findall(r'["“「`]([^"”」`\n]+)["”」`]', text)]
    phrases = [phrase for piece in pieces if (phrase := verbatim(piece)).count(" ") >= weights.PASTED_WORDS - 1]
    longest = sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))[: weights.MOST_PASTED_LINES]
    length = len(verbatim(text))
    return {phrase: len(phrase) / length for phrase in longest}


def verbatim(text: str) -> str:
    """Returns a phrase that matches the text as the index spells it. A final CJK run may go on in the passage."""
    parts = words.by_script(text.strip())
    spelled = [
        " ".join([*words.pairs(part), part[-1]]) if at % 2 else " ".join(words.camel_case_pieces(part))
        for at, part in enumerate(parts)
    ]
    pieces = re.findall(r"[^\W_]+", " ".join(spelled))
    ends_unspaced = len(parts) > 1 and not parts[-1] and len(parts[-2]) > 1
    return _phrase(*pieces[: -1 if ends_unspaced else None][:MAX_TERMS])


def _parts(name: str) -> list[str]:
    """Splits a name into runs of one script, without punctuation."""
    return [part.strip() for part in words.by_script(re.sub(r"[\W_]+", " ", name)) if part.strip()]


def _phrase_of_part(part: str) -> str:
    is_spaced = len(words.by_script(part)) == 1
    return (
        _phrase(*words.camel_case_pieces(part))
        if is_spaced
        else _phrase(*words.pairs(part))
        if part[1:]
        else f'"{part}"*'
    )


def _phrase(*pieces: str) -> str:
    return '"' + " ".join(pieces).casefold() + '"'


def _word(word: str) -> Term:
    pieces, forms = words.camel_case_pieces(word), english.forms(word.casefold())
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
            yield _word(compound)._replace(weight=weights.VAGUE_WORD)
        else:
            yield from content_terms(compound)
    for pair in pairwise(found):
        if all(map(str.isalnum, pair)) and not all(map(english.is_function_word, pair)):
            weight = weights.PAIR_WITH_FUNCTION_WORD if any(map(english.is_function_word, pair)) else weights.WORD_PAIR
            yield Term(_phrase(*words.camel_case_pieces(" ".join(pair))), weight, selects=False)


def content_terms(word: str) -> Iterator[Term]:
    pieces = words.camel_case_pieces(word)
    root = english.root(word) if word.isalpha() and word.isascii() and len(pieces) == 1 else ""
    beginning = root if len(root) > 4 else word.casefold() if word.isalpha() and len(word) > 3 else ""
    yield _word(word)._replace(beginning=beginning, root=root if len(root) > 3 else "")
    yield from (_word(piece)._replace(weight=weights.CAMEL_CASE_PIECE, selects=False) for piece in pieces)


def _compound(compound: str, pieces: list[str]) -> Iterator[Term]:
    """Yields the terms of an identifier or a path.

    It is found by all of its pieces, or by its last two, so `REQ-002` does not find `REQ-003`.
    """
    each = [_word(piece) for piece in pieces]
    shown = tuple(piece.casefold() for piece in pieces)
    yield Term(
        f"{_phrase(*words.camel_case_pieces(' '.join(pieces)))} OR {_phrase(''.join(pieces))}",
        weights.COMPOUND_WHOLE,
        shown=shown,
    )
    yield Term(" AND ".join(term.match for term in each), weights.COMPOUND_SCATTERED, shown=shown)
    if len(pieces) > 2:
        names = re.findall(r"[^\W_]+", re.split(r"[/\\]", compound)[-1].partition(":")[0])
        if len(tail := names if 1 < len(names) < len(pieces) else pieces[-2:]) > 1:
            yield Term(_phrase(*words.camel_case_pieces(" ".join(tail))), weights.COMPOUND_TAIL, shown=shown)
    is_prose = compound.replace("-", "").isalpha()
    for piece, term in zip(pieces, each, strict=True):
        if not english.is_function_word(piece):
            yield term._replace(
                weight=weights.HYPHENATED_PIECE if is_prose else weights.IDENTIFIER_PIECE, selects=is_prose
            )


def _unspaced(run: str, strict: bool) -> Iterator[Term]:
    if len(run) == 1 and not (strict and is_grammar(run)):
        yield Term(f'"{run}"*', shown=(run,))
    borrowed = {kana: word for kana in re.findall("[ァ-ヺー]{2,}", run) if (word := loanwords.in_english(kana))}
    for kana, word in borrowed.items():  # one word in either script, so its pairs count for little
        yield Term(f"{_phrase(*words.pairs(kana))} OR {_word(word).match}", shown=(kana, word))
    for pair in words.pairs(run):
        if any(pair in kana for kana in borrowed):
            yield Term(f'"{pair}"', weights.LOANWORD_PAIR, shown=(pair,))
        elif not (strict and is_grammar(pair)):
            yield Term(f'"{pair}"', weights.PAIR_WITH_HIRAGANA if any(map(is_grammar, pair)) else 1.0, shown=(pair,))
        else:
            yield Term(f'"{pair}"', weights.PAIR_OF_HIRAGANA, selects=False)
    for at, character in enumerate(run if len(run) > 1 else ""):
        beside = run[max(at - 1, 0) : at] + run[at + 1 : at + 2]
        if is_grammar(character):
            continue
        if is_grammar(beside) or (at == 0 and run[1:] in _KOREAN_PARTICLES):  # a word of one character
            yield Term(f'"{character}"*', weights.ONE_CHARACTER_WORD, shown=(character,))
        elif "㐀" <= character <= "鿿":  # it has a meaning of its own, and Chinese does not show where words end
            yield Term(f'"{character}"*', weights.HAN_CHARACTER, selects=False)
