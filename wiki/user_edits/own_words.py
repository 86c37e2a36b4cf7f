"""Tells the words that a user added to a generated line from the generated ones, so that forgetting spares them."""

import itertools
import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from wiki.pages import page_file

_COMPARED_CHARACTERS = 1000
_LONGEST_LINE = 3000
"""Of a generated line that can be found inside a longer one."""
_MOST_SENTENCES = 30
_SENTENCE_END = re.compile(r"[.!?]+\s+|[。！？]+\s*|$")
_INSIDE_A_WORD = re.compile(r"(?<=\w)\w", re.ASCII)


class Addition(NamedTuple):
    generated: str
    typed: str


def _share_kept(line: str, original: str) -> float:
    old, new = (re.sub(r"\]\([^)]*\)", "", text)[:_COMPARED_CHARACTERS] for text in (original, line))
    runs = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return sum(run.size for run in runs if run.size > 2) / max(1, len(old))


def rewords(line: str, original: str) -> bool:
    """Whether most of `original` survives in `line`."""
    return _share_kept(line, original) > 0.5


def _sentence_ends(line: str) -> list[int]:
    return list(dict.fromkeys(end.end() for end in _SENTENCE_END.finditer(line)))


def _spans(line: str) -> Iterator[tuple[int, int]]:
    """Where text may have been added: after the line, before it, or between its sentences."""
    cuts = [at for at in range(1, len(line)) if not _INSIDE_A_WORD.match(line, at)]
    yield from ((at, len(line)) for at in reversed(cuts) if at <= _LONGEST_LINE)
    yield from ((0, at) for at in cuts if len(line) - at <= _LONGEST_LINE)
    yield from itertools.combinations(_sentence_ends(line)[:_MOST_SENTENCES], 2)


def addition(line: str, hashes: Collection[str]) -> Addition | None:
    """Splits a line that is one of these generated lines plus a run of typed text. The hashes alone are enough."""
    for start, end in _spans(line) if hashes else ():
        if page_file.line_hash(rest := line[:start] + line[end:]) in hashes:
            return Addition(rest, _trimmed(line[start:end]))
    return None


def after(line: str, position: int) -> str:
    """The sentences that follow the one which reaches this position."""
    return _trimmed(line[next(end for end in _sentence_ends(line) if end >= position) :])


def of(line: str, original: str) -> str:
    """The sentences of a reworded line that are like none of the original's."""
    theirs = _sentences(original)

    def is_own(sentence: str) -> bool:
        return not any(rewords(sentence, other) or rewords(other, sentence) for other in theirs)

    return _trimmed("".join(filter(is_own, _sentences(line))))


def _sentences(line: str) -> list[str]:
    return [line[start:end] for start, end in itertools.pairwise([0, *_sentence_ends(line)])]


def _trimmed(text: str) -> str:
    return text.lstrip(" \t,;:.、。").rstrip() if re.search(r"[^\s!-/:-@\[-`{-~、。]", text) else ""
