"""Folds statements into items. What counts is when the work was done, not when it was summarized or arrived."""

import math
from collections.abc import Callable, Iterable
from typing import ClassVar, Literal, cast

import msgspec

from lib.formats import edits, segments
from lib.formats.kinds import KNOWLEDGE_NOTE
from lib.memory import Memory
from wiki.knowledge import staleness, statements
from wiki.knowledge.stating import NO_PROJECT, PLAYBOOK, Statement

Kind = segments.KnowledgeKind | Literal["thread"]
Action = Literal["pin", "unpin", "retire", "resolve", "restore"]
_CONFIRMING = ("confirm", "same")


class Override(msgspec.Struct, frozen=True):
    """The user's pinning, retiring or resolving of an item. It holds ids only, so forgetting need not touch it."""

    TYPE: ClassVar[str] = "ruling"

    action: Action
    item: str
    episodes: tuple[str, ...]
    """Its sources at the time, which tell it from the same words in another project."""


class Item(msgspec.Struct, kw_only=True):
    id: str
    project: str
    """Empty in the playbook."""
    kind: Kind
    topic: str = "other"
    text: str
    reason: str = ""
    status: Literal["active", "resolved", "retired"] = "active"
    pinned: bool = False
    sources: list[str]
    """The episodes that stated or confirmed it."""
    updated: float
    closed_by: str = ""
    """The episode that resolved or contradicted it. A pinned item stays active even so."""
    closed_at: float = math.inf
    successor: str = ""
    """The id of the item that contradicts it."""
    aliases: list[str] = []
    """The ids of later statements that say the same in other words."""
    stale: bool = False
    """Whether it is an open thread that nothing has touched for 30 days of work on its project."""
    is_action: bool = False
    """Whether it is a thread that someone took on in a meeting. Such a one never goes stale."""
    owner: str = ""
    due: str = ""
    """The owner and the date of an action item."""

    @property
    def is_current(self) -> bool:
        return self.status == "active" and not self.stale

    @property
    def has_project(self) -> bool:
        return self.project not in (PLAYBOOK, NO_PROJECT)

    @property
    def label(self) -> str:
        """Its text, with an action item's owner and date."""
        details = ", ".join(detail for detail in (self.owner, self.due) if detail not in self.text)
        return f"{self.text} ({details})" if details else self.text


def by_id(found: Iterable[Item]) -> dict[str, Item]:
    """Returns the items under their own ids and their aliases."""
    return {key: item for item in found for key in (item.id, *item.aliases)}


def _first_ids(stated: list[Statement], verdicts: list[Statement]) -> dict[str, str]:
    """Maps each item's id to that of the first item which says the same. Only a thread can equal a thread."""
    kinds = {said.id: said.kind for said in stated}
    age = {key: number for number, key in enumerate(kinds)}
    parents = {key: key for key in kinds}

    def root(key: str) -> str:
        while parents[key] != key:
            key = parents[key]
        return key

    for said in verdicts:
        pair = said.target, said.successor
        if said.kind != "same" or not all(key in kinds for key in pair):
            continue
        if (kinds[said.target] == "thread") == (kinds[said.successor] == "thread"):
            first, second = sorted(map(root, pair), key=age.__getitem__)
            parents[second] = first
    return {key: root(key) for key in kinds}


class _Fold:
    """Builds items from their statements, then applies the confirmations, and last the contradictions."""

    def __init__(self, stated: list[Statement], verdicts: list[Statement]) -> None:
        self.items: dict[str, Item] = {}
        self._last_source: dict[str, str] = {}
        self._stated_by_user: dict[str, float] = {}
        self._kept_open: dict[str, float] = {}
        """When the user last restored each thread."""
        self._first_ids = _first_ids(stated, verdicts)
        for said in stated:
            self._state(said)
        known = [(said, item) for said in verdicts if (item := self._get(said.target))]
        for said, item in known:
            if said.kind in _CONFIRMING:
                self._add_source(item, said)
        for said, item in known:
            if said.kind not in _CONFIRMING:
                self._contest(item, said)

    def _get(self, key: str) -> Item | None:
        return self.items.get(self._first_ids.get(key, ""))

    def _state(self, said: Statement) -> None:
        item = self._get(said.id)
        if not item:
            kind = cast(Kind, said.kind)
            item = Item(id=said.id, project=said.project, kind=kind, text=said.text, sources=[], updated=said.at)
            self.items[said.id] = item
        if said.id != item.id and said.id not in item.aliases:
            item.aliases.append(said.id)
        if said.episode_kind == KNOWLEDGE_NOTE:
            self._stated_by_user[item.id] = said.at
        item.is_action |= said.kind == "thread" and (said.episode_kind == "minutes" or bool(said.owner))
        item.reason = said.detail or item.reason
        item.owner, item.due = said.owner or item.owner, said.due or item.due
        item.topic = said.topic if item.topic == "other" else item.topic
        self._add_source(item, said)

    def _add_source(self, item: Item, said: Statement) -> None:
        if said.episode not in item.sources:
            item.sources.append(said.episode)
        if said.at >= item.updated:
            item.updated = said.at
            self._last_source[item.id] = said.episode

    def _contest(self, item: Item, said: Statement) -> None:
        successor = said.id or said.successor
        rival = self._get(successor)
        if rival is item:
            return
        successor = rival.id if rival else successor
        if said.episode_kind == KNOWLEDGE_NOTE:  # a correction holds even if sessions repeat the mistake
            if said.at > self._stated_by_user.get(item.id, -math.inf):
                self._close(item, said.episode, said.at, successor, resolved=False)
        elif said.at > item.updated or (said.at == item.updated and said.episode != self._last_source[item.id]):
            if said.kind == "resolve":
                self._close(item, said.episode, said.at, "", resolved=True)
            else:
                self._close(item, said.episode, said.at, successor, resolved=False)
        elif not rival or said.kind == "resolve" or (item.kind == "thread" and said.successor):
            return
        elif rival.updated < item.updated:
            # The item was stated again after its rival, so it is the rival that gives way.
            self._close(rival, self._last_source[item.id], item.updated, item.id, resolved=False)
        elif said.at == item.updated:
            self._close(item, said.episode, said.at, successor, resolved=False)

    def _close(self, item: Item, episode: str, at: float, successor: str, *, resolved: bool) -> None:
        item.status = "resolved" if resolved and item.kind == "thread" else "retired"
        item.closed_by, item.closed_at = episode, at
        item.successor = successor or item.successor

    def obey(self, overrides: list[edits.Edit[Override]]) -> None:
        """Applies the user's overrides, in order."""
        retired: set[str] = set()
        for edit in overrides:
            action, item = edit.payload.action, self._get(edit.payload.item)
            if not item or set(item.sources).isdisjoint(edit.payload.episodes):
                continue
            self._override(item, action, edit.clock)
            if action == "retire":
                retired.add(item.id)
            elif action in ("pin", "restore"):
                retired.discard(item.id)
        for item in self.items.values():
            if item.id in retired:
                item.status = "retired"
            elif item.pinned and item.status == "retired":
                item.status = "active"

    def _override(self, item: Item, action: Action, at: float) -> None:
        if action == "resolve":
            if item.updated <= at:
                self._close(item, "", at, "", resolved=True)
        elif action == "restore":
            self._kept_open[item.id] = at
            if item.closed_at <= at:
                item.status, item.closed_by, item.successor = "active", "", ""
        else:
            item.pinned = action == "pin"

    def mark_stale(self, cutoff: Callable[[], float]) -> None:
        """Marks the open threads that were last touched before `cutoff()`, which is called only if there are any."""
        still_open = [i for i in self.items.values() if i.kind == "thread" and i.status == "active" and not i.pinned]
        before = cutoff() if still_open else -math.inf
        for item in still_open:
            item.stale = not item.is_action and max(item.updated, self._kept_open.get(item.id, 0)) < before


def items(memory: Memory, project: str, *, published: bool = False) -> list[Item]:
    """Returns every item and thread of a project or of the PLAYBOOK, whatever its status, oldest first."""
    fold = _Fold(statements.made_in(memory, project, published), statements.aimed_at(memory, project, published))
    fold.obey(edits.every(memory.db, Override, published=published))
    fold.mark_stale(lambda: staleness.cutoff(memory, project, published=published))
    return list(fold.items.values())


def threads(memory: Memory, project: str, *, until: float = math.inf, published: bool = False) -> list[Item]:
    """Returns the threads among a project's `items`, without the cost of folding the rest.

    Only work before `until` makes them stale. With no project, they are the action items of meetings that have none.
    """
    name = project or NO_PROJECT
    fold = _Fold(statements.made_on_threads(memory, name, published), statements.aimed_at(memory, name, published))
    fold.obey(edits.every(memory.db, Override, published=published))
    fold.mark_stale(lambda: staleness.cutoff(memory, name, until=until, published=published))
    return [item for item in fold.items.values() if item.kind == "thread"]


def open_threads(memory: Memory, project: str | None = None, *, published: bool = False) -> list[Item]:
    """Returns the open threads of a project or of all, the newest first and the stale ones last."""
    names = [project] if project else [NO_PROJECT, *statements.projects(memory)]
    found = (item for name in names for item in threads(memory, name, published=published) if item.status == "active")
    return sorted(found, key=lambda item: (item.stale, standing(item)))


def open_actions(memory: Memory, project: str = "") -> list[Item]:
    """Returns the open action items of a project or of all, the soonest due first."""
    names = [project] if project else statements.projects_with_actions(memory)
    found = (item for name in names for item in threads(memory, name) if item.is_action and item.status == "active")
    return sorted(found, key=lambda item: (not item.due, item.due, standing(item)))


def find_all(memory: Memory, item_id: str) -> list[Item]:
    """Returns the item with this id in each project that has learned these words."""
    names = sorted({said.project for said in statements.of_item(memory, item_id)})
    return [item for name in names if (item := by_id(items(memory, name)).get(item_id))]


def find(memory: Memory, item_id: str) -> Item | None:
    """Returns the item with this id. Of several, an active one with the most sources is preferred."""
    return min(find_all(memory, item_id), key=lambda item: (item.status != "active", standing(item)), default=None)


def standing(item: Item) -> tuple[bool, int, float, str]:
    """Sorts the pinned first, then those with the most sources, then the newest. Threads go by time alone."""
    return not item.pinned, 0 if item.kind == "thread" else -len(item.sources), -item.updated, item.id
