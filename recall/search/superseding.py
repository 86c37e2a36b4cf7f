"""Finds the later session or meeting that changed what a result says, so that what holds now comes first."""

import re
from typing import NamedTuple

from lib.database import as_json
from lib.memory import Memory
from recall.search import tables, weights
from recall.search.keywords import Evidence
from recall.search.tables import Fate, Role

_CHANGES = (
    r"\b(?:postpon\w+|reschedul\w+|(?:pushed|moved|put) (?:\S+ ){0,4}(?:back|off|forward|to|from)|brought forward|"
    r"slip(?:s|ped)|delayed|deferred|cancell?ed|called off|no longer|any ?more|reverted|rolled back|renamed|"
    r"(?:changed|switched|raised|lowered) (?:\S+ ){0,4}(?:to|from)|replaced|superseded|withdrawn|after all)\b"
)
_CHANGES_UNSPACED = (
    "延期|前倒し|先送り|見送|中止|撤回|廃止|取りやめ|[をは]やめ|[にへ]変[更え]|[にへ]切り替え|に戻し|"
    "推迟|延后|提前到|取消|改[为成到用回]|不再|废弃"
)
_SENTENCE_END = r"[.!?]\s|[\n。→]"


class Change(NamedTuple):
    later: int
    """The document of the session or meeting that made the change."""
    passage: int | None = None
    """Where it says so, if its words showed the change."""
    successor: str = ""
    """The id of the knowledge item that holds now, if reconciling showed the change."""


class _Dated(NamedTuple):
    id: int
    owner: str
    kind: str
    project: str
    end: float


def find(
    memory: Memory, scores: dict[int, float], passages: dict[int, dict[int, float]], evidence: Evidence
) -> dict[int, Change]:
    """Returns, for each of the best documents that a later one changed, that change."""
    best = sorted(scores, key=lambda document: -scores[document])[: weights.CHANGE_CANDIDATES]
    query = """SELECT id, owner, kind, project, end FROM search_documents WHERE id IN (SELECT value FROM json_each(?))
               AND kind IN ('session', 'minutes') AND NOT retired AND NOT automated ORDER BY end"""
    dated = [_Dated(*row) for row in memory.db.execute(query, (as_json(best),))]
    return _worded(memory, dated, scores, passages, evidence) | _reconciled(memory, dated, evidence)


def lift(scores: dict[int, float], changes: dict[int, Change]) -> None:
    """Puts each change just above what it changed, if it is among the results at all."""
    for _ in changes:  # a change may have been changed in turn
        for earlier, change in changes.items():
            if change.later in scores:
                scores[change.later] = max(scores[change.later], scores[earlier] * weights.CHANGE_LEAD)


def _worded(
    memory: Memory,
    dated: list[_Dated],
    scores: dict[int, float],
    passages: dict[int, dict[int, float]],
    evidence: Evidence,
) -> dict[int, Change]:
    """Finds later episodes that tell of a change in a sentence with most of the query's words."""
    changes: dict[int, Change] = {}
    for place, later in enumerate(dated):
        changed = [
            one.id
            for one in dated[:place]
            if one.end < later.end
            and (one.project == later.project or not (one.project and later.project))
            and scores[later.id] >= weights.ON_THE_SUBJECT * scores[one.id]
        ]
        matched = passages.get(later.id, {}) if changed else {}
        for key in sorted(matched, key=lambda key: (-matched[key], -key))[:3]:
            if _tells_of_change(memory, key, evidence, later.kind == "session"):
                changes |= dict.fromkeys(changed, Change(later.id, passage=key))
                break
    return changes


def _tells_of_change(memory: Memory, key: int, evidence: Evidence, in_session: bool) -> bool:
    """Whether a passage says that what the query asks about has changed."""
    least = weights.CHANGE_COVERAGE_IN_SESSION if in_session else weights.CHANGE_COVERAGE
    passage = tables.stored(memory.db, key, key).get(key) if evidence.coverage([(key, key)])[0] >= least else None
    if not passage or passage.fate is not Fate.NONE or passage.role not in (Role.TEXT, Role.OUTCOME):
        return False
    telling = filter(_has_word_of_change, re.split(_SENTENCE_END, passage.text.lower()))
    return any(not in_session or _share_in(sentence, evidence) >= weights.CHANGE_COVERAGE for sentence in telling)


def _has_word_of_change(text: str) -> bool:
    return bool(re.search(_CHANGES, text) or (not text.isascii() and re.search(_CHANGES_UNSPACED, text)))


def _share_in(sentence: str, evidence: Evidence) -> float:
    """Returns the share of the query's weight that a sentence in lower case holds."""
    asked = [(term, found.weight) for term, found in evidence.terms.items() if term.selects and term.is_subject]
    held = sum(weight for term, weight in asked if any(word and word in sentence for word in (term.root, *term.shown)))
    return held / (sum(weight for _, weight in asked) or 1)


def _reconciled(memory: Memory, dated: list[_Dated], evidence: Evidence) -> dict[int, Change]:
    """Finds retired knowledge items that match the query, and pairs their sources with the episode that closed them."""
    query = """SELECT item.id, source.value, later.id, json_extract(CAST(meta AS TEXT), '$.successor')
               FROM search_documents item JOIN search_details USING (id)
               JOIN json_each(CAST(meta AS TEXT), '$.sources') source
               JOIN search_documents later ON later.area = 'episode' AND NOT later.retired
                    AND later.owner = json_extract(CAST(meta AS TEXT), '$.closed_by')
               WHERE item.area = 'knowledge' AND item.retired AND item.owner IN (SELECT value FROM json_each(?))
                     AND source.value IN (SELECT value FROM json_each(?))"""
    documents = {one.owner: one.id for one in dated}
    projects = {one.project or "default" for one in dated}
    return {
        documents[source]: Change(later, successor=successor or "")
        for item, source, later, successor in memory.db.execute(query, (as_json(projects), as_json(documents)))
        if later != documents[source] and evidence.coverage([tables.bounds(item)])[0] >= weights.CHANGE_COVERAGE
    }
