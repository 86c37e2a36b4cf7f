"""The timeline over MCP: one small tool for every client, and the `mem_*` tools for those that ask."""

from lib.dates import buckets, ranges
from lib.memory import Memory
from recall.timeline import standup, text, views
from serve.mcp.declaring import Tools, declare

_ADVICE = "full=true shows all; get_session opens an entry."


def timeline(
    memory: Memory, period: str = "", level: str = "", type: str = "", project: str = "", full: bool = False
) -> str:
    """What was done when. period: standup, yesterday, last-week, 2026, 2026-03, 2026-W10, a date, or FIRST..LAST;
    a day lists its entries. level: 1h, day, week, month."""
    scope = views.scope_for(memory, type=type, project=project)
    if period == "standup":
        return text.standup(standup.standup(memory, scope.project, every_entry=True), full=full, advice=_ADVICE)
    size = buckets.parse_level(level) if level else None
    when = ranges.parse(period, memory.zone) if period else buckets.ALWAYS
    return text.view(views.view(memory, when, scope, size), with_buckets=bool(size), full=full, advice=_ADVICE)


def register(tools: Tools, with_series: bool, write: bool) -> None:
    declare(tools, timeline)
    if with_series:
        from serve.mcp import period_tools, type_tools

        type_tools.register(tools, write)
        period_tools.register(tools, write)
