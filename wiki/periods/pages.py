"""A page under wiki/timeline/ for each stored summary, and one for each month that lists those of its days and hours.

This is one of the page engine's generators. A key is a fact's subject or, for a list, a month's name.
"""

from collections.abc import Iterator
from functools import cache

from lib.catalog.changes import Change
from lib.catalog.episodes import SQL_CURRENT
from lib.dates import buckets, clock, ranges
from lib.formats.episode import Episode
from lib.formats.periods import PeriodSummary
from lib.memory import Memory
from lib.text import slug
from wiki.pages import stale
from wiki.pages.page import PageSpec, link, words
from wiki.periods import stored
from wiki.periods.stored import ShownSummary

_MOST_CITED = 6
_MOST_LISTED = 100


def keys(memory: Memory, changes: list[Change]) -> set[str]:
    """New summaries, those that waited for an input to arrive, and those that an episode makes stale."""
    prefix = f"{PeriodSummary.TYPE}/"
    found = {c.key.removeprefix(prefix) for c in changes if c.area == "fact" and c.key.startswith(prefix)}
    around = f"""SELECT subject FROM {SQL_CURRENT} e CROSS JOIN periods_stored p
                 WHERE e.id = ? AND p.start <= e.end AND p.end > e.start"""
    for change in changes:
        if change.area == "episode":
            found.update(subject for (subject,) in memory.db.execute(around, (change.key,)))
    query = "SELECT start FROM periods_stored WHERE subject = ?"
    starts = [start for subject in found for (start,) in memory.db.execute(query, (subject,))]
    if len(starts) < len(found):  # one is gone, and nothing tells any more which month listed it
        stale.mark_paths(memory, "wiki/timeline/*-days.md")
    return found | {clock.day(start, memory.zone)[:7] for start in starts}


def pages(memory: Memory, key: str) -> Iterator[PageSpec]:
    if "-" in key:
        yield from _list_of_days(memory, key)
    elif summary := stored.by_id(memory, key, published=True):
        yield _page(memory, summary)


def _is_short(summary: ShownSummary) -> bool:
    """Whether it covers a day or less. Those would swamp the index, so their month lists them."""
    return summary.level in ("day", *buckets.MINUTES)


def _path_and_title(summary: ShownSummary) -> tuple[str, str]:
    scope = [name for name in (*summary.scope.kinds, summary.scope.type, summary.scope.project) if name]
    is_plain = summary.level not in (None, *buckets.MINUTES) and not scope and not summary.instructions
    spelled = slug(" ".join([summary.period, *scope]), "", lower=False, limit=100)
    name = summary.period if is_plain else f"{spelled}-{summary.id[:6]}"
    return f"wiki/timeline/{name}.md", f"{summary.period} ({', '.join(scope)})" if scope else summary.period


def _list_of_days(memory: Memory, month: str) -> Iterator[PageSpec]:
    period = ranges.parse(month, memory.zone)
    found = (stored.by_id(memory, request.subject, published=True) for request in stored.requests(memory, period))
    if summaries := [summary for summary in found if summary and _is_short(summary)]:
        path, title = f"wiki/timeline/{month}-days.md", words(memory)["periods"]["days"].format(month)
        values = {"summaries": list(map(_path_and_title, summaries))}
        episodes = {episode for summary in summaries for episode in summary.inputs}
        yield PageSpec(path, title, "days", values, {"status": "active"}, episodes, listed="", order=period.end)


def _page(memory: Memory, summary: ShownSummary) -> PageSpec:
    path, title = _path_and_title(summary)
    episode = cache(memory.public.get)

    def began(cited: Episode) -> float:
        """Returns when work on an episode began in this period."""
        return next((start for start, end in cited.spans if end >= summary.start.timestamp()), cited.start)

    def cite(ids: list[str]) -> str:
        found = filter(None, map(episode, ids[:_MOST_CITED]))
        links = [link(f"{clock.local(began(e), memory.zone):%Y-%m-%d %H:%M}", e.path, path) for e in found]
        return ", ".join([*links, "…"] if len(ids) > _MOST_CITED else links)

    inputs = list(filter(None, map(episode, summary.inputs[:_MOST_LISTED])))
    values = {"summary": summary, "cite": cite, "inputs": inputs}
    meta = {"status": "active", "period": summary.period, "stale": summary.stale, "source_count": len(summary.inputs)}
    listed = None if _is_short(summary) else ""
    return PageSpec(path, title, "summary", values, meta, summary.inputs, listed, order=summary.end.timestamp())
