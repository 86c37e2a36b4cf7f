"""Finds later model answers that repeat what is to be forgotten.

A model is shown known items, names and themes, and can work them into its own prose. Erasing every answer that was
shown one would take most of a project, so only those go that have a word which nothing but the forgotten text gave.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from lib import words
from lib.facts import Fact, type_name
from lib.gate import Gate, Tombstone
from lib.memory import Memory
from lib.segments import Segment
from recall.control.ban import name_mark
from recall.control.sessions import Session
from session.events import Turn

_NOT_PROSE = {"id", "turns", "kind", "topic", "scope", "action", "replaces"}
_WORD = re.compile(r"[^\W_]{4,}")
_UNSPACED_TERM = 3


class _Answer(NamedTuple):
    digest: str
    fact: Fact[Any]
    terms: set[str]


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


def _suspects(memory: Memory, going: Mapping[str, object]) -> list[_Answer]:
    """The later answers, each with the words that it shares with one that goes, and that no earlier one had."""
    query = """SELECT digest, json FROM facts JOIN files USING (path)
               ORDER BY json_extract(CAST(json AS TEXT), '$.at')"""
    lent: set[str] = set()
    common: set[str] = set()
    found = []
    for digest, data in memory.db.execute(query):
        fact = msgspec.json.decode(data, type=Fact[Any])
        terms = _terms(fact.answer)
        if fact.subject in going:
            lent |= terms - common
        elif going.keys().isdisjoint(fact.inputs):
            common |= terms - lent
            found += [_Answer(digest, fact, shared)] if (shared := terms & lent) else []
    return found


def _only_in(memory: Memory, going: Mapping[str, set[str] | None], terms: set[str]) -> set[str]:
    """Those of the terms that the forgotten text has, and no other text that a model did not write."""
    forgotten: set[str] = set()
    for episode in memory.episodes.find(retired=True):
        if episode.id in going and episode.kind == "session":
            turns, lost = list(Session(memory, episode.id).kept(Gate.of([]))), going[episode.id]
            if turns:
                forgotten |= terms & _said(turn for turn in turns if lost is None or turn.id in lost)
                terms = terms - _said(turn for turn in turns if lost is not None and turn.id not in lost)
                continue
        if episode.id in going:
            forgotten |= terms & _terms([episode.meta, episode.body])
        elif episode.is_digest or not episode.items("segments"):
            terms = terms - _terms([episode.meta, episode.body])
    return terms & forgotten


def tombstones(memory: Memory, going: Mapping[str, set[str] | None]) -> list[Tombstone]:
    """One for each subject whose answers must be asked for again. `going` has each episode's lost turns, or None."""
    suspects = _suspects(memory, going) if going else []
    terms = _only_in(memory, going, set().union(*(one.terms for one in suspects))) if suspects else set()
    names: dict[str, tuple[str, ...]] = {}
    for answer in suspects:
        if answer.terms & terms and answer.fact.type == type_name(Segment) and answer.fact.subject not in names:
            session = Session(memory, answer.fact.subject)
            # Without its turns, a session's report is all that there is of it, and is taken at its word.
            terms -= _said(session.kept(Gate.of([]))) if session.transcript else answer.terms
            names[session.id] = tuple({name_mark(one.path) for one in session.revisions})
    marks: dict[str, list[str]] = {}
    echoing = [answer for answer in suspects if answer.terms & terms]
    subjects = {answer.fact.subject for answer in echoing}
    for answer in echoing:
        # Only the reading of an episode is shown what is known. An overview can have it only from such a reading.
        if not subjects.isdisjoint(answer.fact.inputs):
            marks.setdefault(answer.fact.subject, []).append(answer.digest)
    return [
        Tombstone(contents=tuple(digests), shortened=(subject,) * (subject in names), names=names.get(subject, ()))
        for subject, digests in marks.items()
    ]
