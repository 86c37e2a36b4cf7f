"""Works out which statements must still be compared with which older items.

A statement's candidates depend only on what was said before it, never on the order of arrival or on earlier answers.
So a late episode adds just the pairs that it would have had if it had come on time.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from lib.formats import facts
from lib.memory import Memory
from lib.words import normal
from wiki.knowledge import statements
from wiki.knowledge.links import Reconciliation
from wiki.knowledge.relevance import ItemIndex, is_evidently_related
from wiki.knowledge.stating import NO_PROJECT, PLAYBOOK, Statement

_NEWEST_FOR_MEETING, _NEWEST_FOR_DECISION = 15, 2


class Comparison(NamedTuple):
    new: Statement
    older: list[Statement]


def pending(memory: Memory, project: str, since: float) -> Iterator[Comparison]:
    """Yields the comparisons that this machine owes for a project from `since` on, in the order of the work."""
    unplaced = statements.made_since(memory, NO_PROJECT, since)
    meetings = {said.episode for said in unplaced}
    own = [said for said in statements.made_since(memory, project, since) if said.episode not in meetings]
    if not own and not unplaced:
        return
    names = dict.fromkeys((PLAYBOOK, NO_PROJECT, project))
    items = [said for name in names for said in statements.made_in(memory, name, published=False)]
    waiting, index = deque(sorted(items, key=work_order)), ItemIndex()
    compared_by = cache(partial(_compared, memory))
    names_project = cache(partial(_names_project, memory, project))
    for said in sorted([*own, *unplaced], key=work_order):
        while waiting and waiting[0].at < said.at:
            index.add(waiting.popleft())
        is_placed = said.project != NO_PROJECT or project == NO_PROJECT or names_project(said.episode)
        candidates = _candidates(index, said, is_placed=is_placed)
        if said.project == NO_PROJECT:
            candidates = [old for old in candidates if old.project != PLAYBOOK]
        compared = compared_by(said.episode).get(said.key, set())
        unseen = [old for old in dict.fromkeys(candidates) if old.id != said.id and old.id not in compared]
        if owed := [old for old in unseen if _payer(said, old, was_compared=bool(compared)) == memory.host]:
            yield Comparison(said, owed)


def _candidates(index: ItemIndex, said: Statement, *, is_placed: bool) -> list[Statement]:
    """Returns the older items to compare a statement with. `is_placed` says that it is known to be about the project.

    Shared words are the main sign. But a decision may reverse the last ones in quite other words, and a meeting often
    uses other words than the sessions, or another language. Meetings are few, so they can afford more candidates.
    For the same reason, work done is compared with the latest action items. Doing so with sessions' threads as well
    would take reconciling past 15% of the tokens.
    """
    related = index.related(said)
    if is_placed and said.episode_kind != "session":
        threads, decisions = (index.newest(kind, _NEWEST_FOR_MEETING, said.episode) for kind in ("thread", "decision"))
        return [*related, *threads, *decisions]
    found = [old for old in related if is_evidently_related(said, old)]
    if is_placed and said.kind == "decision":
        found += index.newest("decision", _NEWEST_FOR_DECISION, said.episode)
    if said.kind == "done":
        found += index.recent_actions()
    return found


def work_order(said: Statement) -> tuple[float, str]:
    return said.at, said.episode


def _payer(new: Statement, old: Statement, *, was_compared: bool) -> str:
    """Returns the one machine that pays for a pair: the new statement's at first, and later that of the late item."""
    if was_compared or not new.payer:
        return old.payer or new.payer
    return new.payer


def _compared(memory: Memory, episode_id: str) -> dict[str, set[str]]:
    """Returns the items that each of an episode's statements has been compared with, on any machine."""
    found: dict[str, set[str]] = defaultdict(set)
    for fact in facts.about(memory.db, Reconciliation, episode_id).values():
        for key, older in fact.answer.compared.items():
            found[key].update(older)
    return found


def _names_project(memory: Memory, project: str, episode_id: str) -> bool:
    """Whether a meeting's title, tags or text has the project's name. `tea shop` counts for `tea-shop`."""
    meeting = memory.public.get(episode_id)
    text = "\n".join([meeting.title, *meeting.items("tags"), meeting.body]) if meeting else ""
    name = "[-_ ]?".join(map(re.escape, re.split("[-_ ]", normal(project).casefold())))
    return bool(re.search(f"(?<![a-z0-9]){name}(?![a-z0-9])", normal(text).casefold()))
