"""Statements to items. What counts is when the work was done, not when a model read it or a machine heard of it."""

import math
from typing import ClassVar, Literal, cast

import msgspec

from lib.formats import edits, segments
from lib.memory import Memory
from wiki.knowledge import statements
from wiki.knowledge.statements import Statement

Kind = segments.KnowledgeKind | Literal["thread"]
Action = Literal["pin", "unpin", "retire", "restore"]


class Override(msgspec.Struct, frozen=True):
    """The user's word on an item. It holds ids only, so forgetting need not touch it."""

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
    """The episodes that stated or confirmed it; each is one witness."""
    updated: float
    closed_by: str = ""
    """The episode that resolved or contradicted it. A pinned item stays active even so."""
    closed_at: float = math.inf
    successor: str = ""
    """The id of the item that contradicts it."""


class _Fold:
    """Takes what was `stated`, then the confirmations, and last the contradictions among what was `aimed` at it."""

    def __init__(self, stated: list[Statement], aimed: list[Statement]) -> None:
        self.items: dict[str, Item] = {}
        self.last_witness: dict[str, str] = {}
        for statement in stated:
            self._state(statement)
        known = [(statement, self.items[statement.target]) for statement in aimed if statement.target in self.items]
        for statement, item in known:
            if statement.kind == "confirm":
                self._witness(item, statement)
        for statement, item in known:
            if statement.kind != "confirm" and statement.id != item.id:
                self._contest(item, statement)

    def _state(self, said: Statement) -> None:
        item = self.items.get(said.id)
        if not item:
            kind = cast(Kind, said.kind)
            item = Item(id=said.id, project=said.project, kind=kind, text=said.text, sources=[], updated=said.at)
            self.items[said.id] = item
        item.reason = said.detail or item.reason
        item.topic = said.topic if item.topic == "other" else item.topic
        self._witness(item, said)

    def _witness(self, item: Item, said: Statement) -> None:
        if said.episode not in item.sources:
            item.sources.append(said.episode)
        if said.at >= item.updated:
            item.updated, self.last_witness[item.id] = said.at, said.episode

    def _contest(self, item: Item, said: Statement) -> None:
        if said.at > item.updated or (said.at == item.updated and said.episode != self.last_witness[item.id]):
            self._close(item, said.episode, said.at, said.id, resolved=said.kind == "resolve")
        elif (rival := self.items.get(said.id)) and rival.updated < item.updated:
            # An old session that was read late contradicts a newer one, so it is the old one that gives way.
            self._close(rival, self.last_witness[item.id], item.updated, item.id, resolved=False)
        elif rival and said.at == item.updated:
            self._close(item, said.episode, said.at, said.id, resolved=False)

    def _close(self, item: Item, episode: str, at: float, successor: str, *, resolved: bool) -> None:
        item.status = "resolved" if resolved and item.kind == "thread" else "retired"
        item.closed_by, item.successor, item.closed_at = episode, successor or item.successor, at

    def obey(self, rulings: list[edits.Edit[Override]]) -> None:
        retired: set[str] = set()
        for edit in rulings:
            action, item = edit.payload.action, self.items.get(edit.payload.item)
            if not item or set(item.sources).isdisjoint(edit.payload.episodes):
                continue
            item.pinned = action == "pin" or (item.pinned and action == "restore")
            if action == "retire":
                retired.add(item.id)
            elif action != "unpin":
                retired.discard(item.id)
            if action == "restore" and item.closed_at <= edit.clock:
                item.status, item.closed_by, item.successor = "active", "", ""
        for item in self.items.values():
            if item.id in retired:
                item.status = "retired"
            elif item.pinned and item.status == "retired":
                item.status = "active"


def items(memory: Memory, project: str, *, published: bool = False) -> list[Item]:
    """Every item and thread of a project or of the PLAYBOOK, whatever its status, oldest first."""
    fold = _Fold(statements.made_in(memory, project, published), statements.aimed_at(memory, project, published))
    fold.obey(edits.every(memory.db, Override, published=published))
    return list(fold.items.values())


def threads(memory: Memory, project: str) -> list[Item]:
    """The threads among a project's `items`, without the cost of folding the rest."""
    fold = _Fold(statements.made_on_threads(memory, project), statements.aimed_at(memory, project, published=False))
    fold.obey(edits.every(memory.db, Override))
    return [item for item in fold.items.values() if item.kind == "thread"]


def find_all(memory: Memory, item_id: str) -> list[Item]:
    """Several, if several projects have learned the same words."""
    return [item for name in statements.holders(memory, item_id) for item in items(memory, name) if item.id == item_id]


def find(memory: Memory, item_id: str) -> Item | None:
    """Of several, the best attested that is still active."""
    return min(find_all(memory, item_id), key=lambda item: (item.status != "active", standing(item)), default=None)


def standing(item: Item) -> tuple[bool, int, float, str]:
    """Sorts the pinned first, then the best attested, then the newest. Threads go by time alone."""
    return not item.pinned, 0 if item.kind == "thread" else -len(item.sources), -item.updated, item.id
