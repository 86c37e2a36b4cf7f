"""A page under wiki/timeline/ for each stored summary, and one for each month that lists those of its days and hours.

A family of the page engine. A key is a fact's subject or, for a list, a month's name.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lib import buckets, clock, facts
from lib.catalog.changes import Change
from lib.memory import Memory
from lib.periods import PeriodSummary
from lib.text import slug
from wiki.page import Page, fill, link, words
from wiki.periods import stored
from wiki.periods.stored import Summary

_HERE = Path(__file__).parent
_MOST_CITED = 6
_MOST_LISTED = 100


def keys(memory: Memory, changes: list[Change]) -> set[str]:
    """New summaries, those that waited for an input to arrive, and those that an episode makes stale."""
    stored.catch_up(memory.db)
    prefix = f"{facts.type_name(PeriodSummary)}/"
    found = {c.key.removeprefix(prefix) for c in changes if c.area == "fact" and c.key.startswith(prefix)}
    around = """SELECT subject FROM episodes e CROSS JOIN periods_stored p
                WHERE e.id = ? AND e.current AND p.start <= e.end AND p.end > e.start"""
    for change in changes:
        if change.area == "episode":
            found.update(subject for (subject,) in memory.db.execute(around, (change.key,)))
    starts = "SELECT start FROM periods_stored WHERE subject = ?"
    months = {clock.day(start, memory.zone)[:7] for key in found for (start,) in memory.db.execute(starts, (key,))}
    listing = "SELECT key FROM wiki_uses JOIN wiki_pages USING (path) WHERE source = ?"  # for a summary that is gone
    months.update(month for key in found for (month,) in memory.db.execute(listing, (key,)))
    return found | months


def pages(memory: Memory, key: str) -> Iterator[Page]:
    if "-" in key:
        yield from _list_of_days(memory, key)
    elif summary := stored.by_id(memory, key, published=True):
        yield _page(memory, summary)


def _is_short(summary: Summary) -> bool:
    """These would swamp the index, so their month lists them."""
    return summary.level in ("day", *buckets.MINUTES)


def _path_and_title(summary: Summary) -> tuple[str, str]:
    scope = [name for name in (*summary.scope.kinds, summary.scope.type, summary.scope.project) if name]
    is_plain = summary.level not in (None, *buckets.MINUTES) and not scope and not summary.instructions
    spelled = slug(" ".join([summary.period, *scope]), "", lower=False, limit=100)
    name = summary.period if is_plain else f"{spelled}-{summary.id[:6]}"
    return f"wiki/timeline/{name}.md", summary.period + f" ({', '.join(scope)})" * bool(scope)


def _list_of_days(memory: Memory, month: str) -> Iterator[Page]:
    period = buckets.parse(month, memory.zone)
    found = (stored.by_id(memory, request.subject, published=True) for request in stored.requests(memory, period))
    if summaries := [summary for summary in found if summary and _is_short(summary)]:
        path, title = f"wiki/timeline/{month}-days.md", words(memory.settings.language, _HERE)["days"].format(month)
        lines = [f"- {link(label, target, path)}" for target, label in map(_path_and_title, summaries)]
        sources = {source for summary in summaries for source in (summary.id, *summary.inputs)}
        yield Page(path, title, "\n".join([f"# {title}", "", *lines]), {"status": "active"}, sources, "", period.end)


def _page(memory: Memory, summary: Summary) -> Page:
    say, zone = words(memory.settings.language, _HERE), memory.zone
    path, title = _path_and_title(summary)
    episode = cache(memory.public.get)

    def cite(ids: list[str]) -> str:
        found = filter(None, map(episode, ids[:_MOST_CITED]))
        links = [link(f"{clock.local(e.start, zone):%Y-%m-%d %H:%M}", e.path, path) for e in found]
        return ", ".join([*links, *["…"] * (len(ids) > _MOST_CITED)])

    inputs = list(filter(None, map(episode, summary.inputs[:_MOST_LISTED])))
    body = fill(_HERE / "summary.md.j2", path, say=say, title=title, summary=summary, cite=cite, inputs=inputs)
    meta = {"status": "active", "period": summary.period, "stale": summary.stale, "source_count": len(summary.inputs)}
    return Page(path, title, body, meta, summary.inputs, None if _is_short(summary) else "", summary.end.timestamp())
