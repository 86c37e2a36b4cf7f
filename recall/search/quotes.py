"""Chooses what a hit quotes: the passage that matched, and what came of it.

In a conversation, the passage that matches best is often the question or the error. The answer comes later in that
turn, so passages are chosen for their place and their wording as well as for their match.
"""

import sqlite3
from collections.abc import Iterator
from datetime import tzinfo
from itertools import groupby

from lib.dates import clock
from lib.text import clip, one_line
from recall.search import snippets, tables, weights
from recall.search.tables import Fate, Part, Passage, Role
from recall.search.terms import Term

_SPEAKERS = {
    Role.PROMPT: "user",
    Role.REPLY: "assistant",
    Role.OUTCOME: "assistant",
    Role.SUBAGENT: "subagent",
    Role.PLAN: "plan",
    Role.COMMAND: "command",
    Role.EDIT: "change",
    Role.ERROR: "error",
    Role.NOTICE: "client",
}
FATES = {Fate.UNDONE: "later asked to undo", Fate.DECLINED: "declined", Fate.TAKEN_BACK: "taken back"}
_EXPLAINS = """because|cause|the issue|the problem|the bug|the reason|the fix|the solution|fix:|fixed|instead|so that|\
revert|decided|turns out|no longer|now use|原因|理由|ため|ので|修正し|解決|対応し|代わり|にしました|\
因为|由于|修复|解决|改为|决定"""
_LABEL_CHARACTERS = 30
_LEAST_ROOM = 150


def room(place: int) -> int:
    """Returns how many characters the hit at this place, from 0, may quote."""
    return weights.QUOTE_ROOM[min(place, len(weights.QUOTE_ROOM) - 1)]


def of_text(db: sqlite3.Connection, key: int, opening: str, matched: dict[int, float], space: int, more: bool) -> str:
    """Quotes a report, minutes or a page: the passage `key`, and with `more` its other matches and sequel."""
    others = {other: score for other, score in matched.items() if tables.part_of(other) is Part.BODY}
    values = {other: score / max(others.values()) for other, score in others.items() if score > 0}
    values[key + 1] = values.get(key + 1, 0) + weights.QUOTE_NEXT
    chosen = {key: clip(snippets.plain(opening), space)}
    for other in sorted(values.keys() - {key}, key=lambda other: (-values[other], other))[: 4 * more]:
        for passage in tables.stored(db, other, other).values():
            text = snippets.plain(passage.text)
            if values[other] >= weights.QUOTE_NEXT and _size(text) + sum(map(_size, chosen.values())) <= space:
                chosen[other] = text
    return _joined(chosen)


def of_transcript(
    db: sqlite3.Connection, anchor: int, matched: dict[int, float], terms: list[Term], space: int, zone: tzinfo
) -> str:
    """Quotes the exchange around the passage `anchor`. Each line has a speaker, a time and an offset."""
    passages, values = _candidates(db, anchor, matched)
    chosen: dict[int, str] = {}
    for key in sorted(values, key=lambda key: (key != anchor, -values[key], key)):
        if space < _LEAST_ROOM or values[key] < weights.QUOTE_LEAST:
            break
        passage = passages[key]
        text = one_line(passage.text) if passage.role.part is Part.RAN else snippets.plain(passage.text)
        if key == anchor and (passage.role is Role.PROMPT or passage.role.part is Part.RAN or _size(text) > space):
            text = snippets.make([text], terms)[0][0]  # it mostly repeats the query
        if not any(text in other for other in chosen.values()):
            is_labelled = any(passages[other].offset == passage.offset for other in chosen)
            space -= _LABEL_CHARACTERS * (not is_labelled)
            chosen[key] = clip(text, space * len(text) // max(_size(text), 1))
            space -= _size(chosen[key])
    return "\n".join(_lines(chosen, passages, zone))


def _candidates(
    db: sqlite3.Connection, anchor: int, matched: dict[int, float]
) -> tuple[dict[int, Passage], dict[int, float]]:
    """Returns the passages that might be quoted, and the value of each."""
    document, turn = anchor >> tables.DOCUMENT_SHIFT, tables.turn_of(anchor) or 0
    match = {key: (min(score / matched[anchor], 1) if score else 0) for key, score in matched.items()}
    passages = tables.stored(db, anchor, anchor)
    start, values = passages[anchor].offset or 0, {anchor: 1.0}
    strength = {turn: 1.0}
    for key in sorted(match, key=lambda key: -match[key]):
        if (other := tables.turn_of(key)) is not None and len(strength) < weights.QUOTE_TURNS:
            strength.setdefault(other, match[key] * weights.QUOTE_OTHER_TURN)
    strength[turn + 1] = max(strength.get(turn + 1, 0), weights.QUOTE_NEXT_TURN)
    for number, share in strength.items():
        said = tables.stored(db, *tables.turn_bounds(document, Part.SAID, number))
        passages |= said
        outcome = [key for key, passage in said.items() if passage.role is Role.OUTCOME]
        following = next((key for key, one in said.items() if key > anchor or (one.offset or 0) > start), None)
        for key, passage in said.items():
            place = weights.QUOTE_OUTCOME * weights.QUOTE_DECAY ** (key - outcome[0]) if key in outcome else 0
            place += weights.QUOTE_NEXT * (key == following and number == turn)
            place += weights.QUOTE_EXPLAINS * _explains(passage.text)
            values[key] = max(values.get(key, 0), match.get(key, 0) + share * place)
    for key in [key for key, passage in passages.items() if passage.fate is Fate.UNDONE]:
        request = tables.passage_id(document, Part.SAID, turn=(tables.turn_of(key) or 0) + 1)
        if tables.turn_of(key) == turn and request in passages:
            values[request] = 2.0
    return passages, values


def _explains(text: str) -> bool:
    """Whether a text has the words of a cause, a cure or a decision."""
    return any(map(text.lower().__contains__, _EXPLAINS.split("|")))


def _size(text: str) -> int:
    """Returns a length in which a CJK character counts twice, since it says more and costs more tokens."""
    return (len(text) + len(text.encode())) // 2


def _joined(texts: dict[int, str]) -> str:
    """Joins passages in their order, with an ellipsis where some are left out between them."""
    keys = sorted(texts)
    return " ".join(("… " if at and key - 1 not in texts else "") + texts[key] for at, key in enumerate(keys))


def _lines(chosen: dict[int, str], passages: dict[int, Passage], zone: tzinfo) -> Iterator[str]:
    day = ""
    in_order = sorted(chosen, key=lambda key: (passages[key].offset, key))
    for offset, group in groupby(in_order, lambda key: passages[key].offset):
        keys = list(group)
        first = passages[keys[0]]
        moment = clock.local(first.at or 0, zone)
        when = f"{moment:%H:%M}" if day == f"{moment:%F}" else f"{moment:%F %H:%M}"
        day, fate = f"{moment:%F}", f" ({FATES[first.fate]})" if first.fate else ""
        yield f"[{offset}] {_SPEAKERS[first.role]}, {when}{fate}: {_joined({key: chosen[key] for key in keys})}"
