"""A page under wiki/timeline/ for each stored summary. A family of the page engine, keyed by the fact's subject."""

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
    return found


def pages(memory: Memory, key: str) -> Iterator[Page]:
    if not (summary := stored.by_id(memory, key, published=True)):
        return
    say, zone = words(memory.settings.language, _HERE), memory.zone
    scope = [name for name in (*summary.scope.kinds, summary.scope.type, summary.scope.project) if name]
    is_plain = summary.level not in (None, *buckets.MINUTES) and not scope and not summary.instructions
    name = (
        summary.period
        if is_plain
        else f"{slug(' '.join([summary.period, *scope]), '', lower=False, limit=100)}-{key[:6]}"
    )
    path, title = f"wiki/timeline/{name}.md", summary.period + f" ({', '.join(scope)})" * bool(scope)
    episode = cache(memory.public.get)

    def cite(ids: list[str]) -> str:
        found = filter(None, map(episode, ids[:_MOST_CITED]))
        links = [link(f"{clock.local(e.start, zone):%Y-%m-%d %H:%M}", e.path, path) for e in found]
        return ", ".join([*links, *["…"] * (len(ids) > _MOST_CITED)])

    inputs = list(filter(None, map(episode, summary.inputs[:_MOST_LISTED])))
    body = fill(_HERE / "summary.md.j2", path, say=say, title=title, summary=summary, cite=cite, inputs=inputs)
    meta = {"status": "active", "period": summary.period, "stale": summary.stale, "source_count": len(summary.inputs)}
    listed = None if summary.level in ("day", *buckets.MINUTES) else ""  # days would swamp the index
    yield Page(path, title, body, meta, summary.inputs, listed, summary.end.timestamp())
