"""Answers "What is still open?" with the open threads. No words of theirs would match the question."""

import re
from typing import TYPE_CHECKING

from lib.dates import clock
from lib.memory import Memory
from lib.text import clip, fold
from lib.words import normal
from recall import projects
from recall.search.filters import Filters
from recall.search.hits import Hit

if TYPE_CHECKING:
    from wiki.knowledge import Item

_LONGEST_QUESTION = 120
_HINT = re.compile("open|left|remain|pending|outstanding|unfinished|unresolved|action|loose|[残未待没剩遗]|宿題|終わ")
_STATE = "open|left|remains?|remaining|pending|outstanding|unfinished|unresolved"
_THINGS = "threads?|items?|tasks?|questions?|work|to-?dos?|action items?|actions?|follow-?ups?"
_ASKS = (
    rf"\b(?:what|which|anything|still)\b.*\b(?:{_STATE})\b|\b(?:{_STATE}) (?:{_THINGS})\b|action items|loose ends"
    "|未解決|未完了|未対応|残タスク|残課題|残作業|残件|残って|やり残|終わって|宿題|未解决|未完成|待办|遗留|没.?[完解做]|剩"
)
_FILLER = (
    rf"(?<![a-z])(?:{_STATE}|{_THINGS}|loose ends|what|which|anything|any|still|is|are|s|there|the|all|my|our|me|we|i"
    "|do|does|did|have|has|be|done|to|in|on|for|of|with|show|list|now|currently|here|this|project|please)(?![a-z])"
    "|未解決|未完了|未対応|残タスク|残課題|残作業|残件|残って|やり残した?|終わって|いない|ない|います|いる|まだ|宿題|課題|タスク|事項"
    "|作業|問題|スレッド|もの|こと|一覧|教えて|ください|あります|ある|です|なに|さん|何|[はがのでをかるな]"
    "|未解决|未完成|待办|遗留|没有?|完成|解决|做完?|还有?|剩下?|哪些|什么|事项|事情|问题|任务|工作|列出|项目|[有的是吗呢里中了]"
)


def _rest(text: str) -> str:
    """Returns what is left of a question without the words that ask for open threads."""
    return re.sub(r"[\W_]+", "", re.sub(_FILLER, " ", text))


def _asks(asked: str) -> bool:
    return len(asked) <= _LONGEST_QUESTION and bool(_HINT.search(asked) and re.search(_ASKS, asked))


def asks_only_that(text: str) -> bool:
    """Whether a query asks for open threads and names no subject, so that nothing else can answer it."""
    asked = normal(text).casefold()
    return _asks(asked) and not _rest(asked)


def threads(memory: Memory, text: str, project: str | None) -> "list[Item]":
    """Returns the open threads if `text` asks for them, of the project or person that it names. Stale ones go last."""
    asked = normal(text).casefold()
    if not _asks(asked):
        return []
    from wiki import knowledge  # its imports would slow every search

    found = knowledge.open_threads(memory, project and projects.resolve(memory, project))
    if not (subject := _rest(asked)):
        return found
    return [item for item in found if subject in (_rest(normal(name).casefold()) for name in _names(item))]


def _names(item: "Item") -> list[str]:
    return [item.project, item.owner, *item.owner.split()]


def hits(memory: Memory, text: str, filters: Filters, top: int) -> list[Hit]:
    """Returns `threads` as hits. It is empty for any other query, and for filters that no thread can pass."""
    if filters.person or filters.tags or filters.knowledge_kind not in ("", "thread"):
        return []
    if filters.scope and {"all", "knowledge"}.isdisjoint(map(fold, filters.scope)):
        return []
    found = threads(memory, text, filters.project)
    in_period = [i for i in found if (filters.since or 0) <= i.updated < (filters.until or float("inf"))]
    return [_hit(memory, item) for item in in_period[:top]]


def _hit(memory: Memory, item: "Item") -> Hit:
    paths = [path for (path,) in memory.visible.fields("path", ids=item.sources, current=True, order="end")]
    project = item.project if item.has_project else ""
    return Hit(
        id=item.id,
        kind="knowledge",
        title=clip(item.text, 80),
        path=paths[-1],
        project=project,
        status="stale" if item.stale else item.status,
        start=item.updated,
        days=clock.day(item.updated, memory.zone),
        meta={"kind": item.kind, "status": item.status, "project": project, "sources": item.sources},
        cites=paths,
        score=1.0,
        snippet=item.label,
        passage=item.label,
    )
