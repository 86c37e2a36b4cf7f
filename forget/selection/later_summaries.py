"""Finds the later model answers that repeat what is to be forgotten.

4.0.0 showed a session's model other sessions' items, and the reading of minutes is still shown known names and themes.
A model can work these into its own prose. Erasing every such answer would take most of a project, so only those go
that have a word which nothing but the forgotten text gave. Answers that saw no other episode are never matched.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from lib import words
from lib.catalog import fact_files
from lib.formats.segments import Segment
from lib.memory import Memory
from lib.privacy.forgotten import ANY_FACT, name_hash
from lib.privacy.gate import Tombstone
from session.events import Turn
from session.forgetting.stored import StoredSession

_NOT_PROSE = {"id", "turns", "kind", "topic", "scope", "action", "replaces", "compared", "links"}
_WORD = re.compile(r"[^\W_]{4,}")
_UNSPACED_TERM = 3
_FEW_TERMS = 300

Going = Mapping[str, set[str] | None]
"""The episodes to be forgotten, each with the turns that it loses, or None if it goes whole."""


class _Answer(NamedTuple):
    digest: str
    subject: str
    inputs: tuple[str, ...]
    is_segment: bool
    terms: set[str]


def find(memory: Memory, going: Going) -> list[Tombstone]:
    """Returns a tombstone for each subject whose answers must be asked for again."""
    if all(inputs <= going.keys() for inputs in fact_files.inputs(memory.db).values()):
        return []
    answers = _repeating(memory, going, _only_in_forgotten_text(memory, going, _answered(memory, going)))
    terms = set().union(*(answer.terms for answer in answers))
    file_names: dict[str, tuple[str, ...]] = {}
    for answer in answers:
        if answer.terms & terms and answer.is_segment and answer.subject not in file_names:
            session = StoredSession(memory, answer.subject)
            # A word that a later session said itself is its own. Without its turns, its report is taken at its word.
            terms -= _said(session.kept()) if session.transcript else answer.terms
            file_names[session.id] = tuple({name_hash(one.path) for one in session.revisions})
    answers = [answer for answer in answers if answer.terms & terms]
    subjects = {answer.subject for answer in answers}
    digests: dict[str, list[str]] = {}
    for answer in answers:
        # Only the reading of an episode is shown what is known. An overview can have it only from such a reading.
        if not subjects.isdisjoint(answer.inputs):
            digests.setdefault(answer.subject, []).append(answer.digest)
    return [
        Tombstone(contents=tuple(found), shortened=(key,) if key in file_names else (), names=file_names.get(key, ()))
        for key, found in digests.items()
    ]


def _answered(memory: Memory, going: Going) -> set[str]:
    """Returns the terms of the answers about what goes, which later calls may have been shown."""
    files = fact_files.find(memory.db, subjects=going)
    return {term for file in files for term in _terms(ANY_FACT.decode(file.data).answer)}


def _only_in_forgotten_text(memory: Memory, going: Going, terms: set[str]) -> set[str]:
    """Returns the terms that the forgotten text has, and no other text that a model did not write."""
    forgotten: set[str] = set()
    kept: set[str] = set()
    for key, lost in going.items() if terms else ():
        session = StoredSession(memory, key)
        if session.revisions[-1].kind == "session" and (turns := list(session.kept())):
            forgotten |= terms & _said(turn for turn in turns if lost is None or turn.id in lost)
            kept |= terms & _said(turn for turn in turns if lost is not None and turn.id not in lost)
        else:
            forgotten |= terms & _terms([[one.meta, one.body] for one in session.revisions])
    terms = forgotten - kept
    rows = memory.episodes.fields("id", "meta.summary", "meta.segments", "meta", "body", retired=True) if terms else ()
    for key, summary, segments, meta, body in rows:
        is_by_model = summary != "digest" and segments not in (None, "", "[]")
        if key not in going and not is_by_model and _may_have(meta + body, terms):
            terms -= _terms([json.loads(meta), body])
    return terms


def _repeating(memory: Memory, going: Going, terms: set[str]) -> list[_Answer]:
    """The answers that stay, each with those of the terms that an answer which goes was the first to use."""
    files = fact_files.find(memory.db) if terms else ()
    facts = [(file.digest, ANY_FACT.decode(file.data)) for file in files if _may_have(file.data.decode(), terms)]
    introduced: set[str] = set()
    found = []
    for digest, fact in sorted(facts, key=lambda pair: pair[1].at):
        used = terms & _terms(fact.answer)
        if fact.subject in going:
            introduced |= used
        elif going.keys().isdisjoint(fact.inputs):
            terms -= used - introduced
            if _is_isolated(fact.type, fact.answer):
                terms -= used  # it can have these words only from its own session
            elif repeated := used & introduced:
                is_segment = fact.type == Segment.TYPE
                found.append(_Answer(digest, fact.subject, tuple(fact.inputs), is_segment, repeated))
    return found


def _is_isolated(fact_type: str, answer: object) -> bool:
    """Whether this is a summary whose model saw only its own session."""
    return fact_type == Segment.TYPE and isinstance(answer, dict) and bool(answer.get("isolated"))


def _may_have(text: str, terms: set[str]) -> bool:
    """Looking for a few terms is far quicker than cutting the text into its own."""
    if len(terms) > _FEW_TERMS or "\\u" in text:
        return True
    return any(map(words.normal(text).casefold().__contains__, terms))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([part for key, part in value.items() if key not in _NOT_PROSE])
    elif isinstance(value, list | tuple):
        yield from (text for part in value for text in _strings(part))


def _terms(value: object) -> set[str]:
    """Words; and of scripts without spaces, short runs of characters that are not just grammar."""
    parts = words.by_script(words.normal("\n".join(_strings(value))).casefold())
    found = set(_WORD.findall(" ".join(parts[::2])))
    for run in (run for part in parts[1::2] for run in re.split(f"[{words.HIRAGANA}]+", part) if len(run) > 1):
        found.update(run[at : at + _UNSPACED_TERM] for at in range(max(1, len(run) - _UNSPACED_TERM + 1)))
    return found


def _said(turns: Iterable[Turn]) -> set[str]:
    return {term for turn in turns for term in _terms(msgspec.to_builtins(turn.events))}
