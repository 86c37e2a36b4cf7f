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
from wiki.knowledge.statements import NO_PROJECT, PLAYBOOK, Statement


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
    items = [said for name in (PLAYBOOK, project) for said in statements.made_in(memory, name, published=False)]
    waiting, index = deque(sorted(items, key=work_order)), ItemIndex()
    compared_by = cache(partial(_compared, memory))
    names_project = cache(partial(_names_project, memory, project))
    for said in sorted([*own, *unplaced], key=work_order):
        while waiting and waiting[0].at < said.at:
            index.add(waiting.popleft())
        candidates = [*index.related(said), *index.recent(said.episode)]
        if said.project == NO_PROJECT:
            is_named = names_project(said.episode)
            candidates = [old for old in candidates if old.project == project]
            candidates = [old for old in candidates if is_named or is_evidently_related(said, old)]
        compared = compared_by(said.episode).get(said.key, set())
        unseen = [old for old in dict.fromkeys(candidates) if old.id != said.id and old.id not in compared]
        if owed := [old for old in unseen if _payer(said, old, was_compared=bool(compared)) == memory.host]:
            yield Comparison(said, owed)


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
