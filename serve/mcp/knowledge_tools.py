"""Tools that read the knowledge bases and the glossary."""

from functools import cache
from typing import Literal

from lib.memory import Memory
from recall import command_text, knowledge_text, projects
from recall.search import still_open
from recall.search.engine import Filters, search
from recall.why.staleness import Checker
from serve.mcp import paging
from serve.mcp.declaring import START_FOLDER, Tools, declare
from wiki import knowledge
from wiki.knowledge.outline import interleaved, outline

Kind = Literal["any", "fix", "gotcha", "decision", "fact", "command", "preference", "thread"]
_NOWHERE = "The client is not known to be in a recorded project's folder"


def search_knowledge(memory: Memory, query: str, project: str = "", kind: Kind = "any", limit: int = 10) -> str:
    """Search the lessons drawn from past sessions: fixes, gotchas, decisions with reasons, commands, open threads.
    Try this first. project is a name or a path; default all."""
    limit, base = paging.within(limit), projects.named_or_global(memory, project) if project else None
    filters = Filters(scope=["knowledge"], project=base, knowledge_kind="" if kind == "any" else kind)
    by_id = cache(lambda name: {item.id: item for item in knowledge.items(memory, name)})
    if base == knowledge.PLAYBOOK:
        filters = filters._replace(project=projects.GLOBAL)
    items = still_open.threads(memory, query, base) if kind in ("any", "thread") else []
    if not items:
        items = [item for hit in search(memory, query, filters, limit + 1) if (item := by_id(hit.project).get(hit.id))]
    checker = Checker(memory, START_FOLDER.get())
    lines = [
        knowledge_text.item_line(memory, item, placed=True, checker=checker)
        for item in items[: limit + 1]
        if item.status == "active"
    ]
    if kind in ("any", "command") and len(lines) <= limit:
        lines += command_text.matching(memory, query, base)[: limit + 1 - len(lines)]
    if not lines:
        return "No lesson matches. search_sessions looks through everything that was said."
    return paging.results(lines, limit, "get_session opens a session.", "\n")


def _knowledge_base(memory: Memory, base: str, offset: int) -> str:
    items = interleaved([item for item in knowledge.items(memory, base) if item.status == "active"])
    paging.check_offset(offset, len(items))
    checker = Checker(memory, START_FOLDER.get())
    count = len(paging.fitting(knowledge_text.item_line(memory, item, checker=checker) for item in items[offset:]))
    text = knowledge_text.knowledge_base(
        memory, base, outline(items[offset : offset + count]), checker, is_start=not offset
    )
    return text + paging.onward(offset, count, len(items), "items")


def _glossary(memory: Memory, term: str, project: str | None, offset: int) -> str:
    entries = knowledge.glossary(memory, project, term)
    if term and project and not entries and (entries := knowledge.glossary(memory, None, term)):
        return f"{project} has no such term, but other projects do.\n\n{_glossary(memory, term, None, offset)}"
    paging.check_offset(offset, len(entries))
    lines = paging.fitting(map(knowledge_text.entry_line, entries[offset:]))
    return ("\n".join(lines) or "No term matches.") + paging.onward(offset, len(lines), len(entries), "terms")


def project_knowledge(memory: Memory, project: str = "", offset: int = 0) -> str:
    """A project's knowledge base: structure, how to run, test and deploy, gotchas, decisions, open threads.
    project is a name, a path or "global" (the playbook); default where the client started."""
    base = projects.named_or_global(memory, project) if project else projects.at(memory, START_FOLDER.get())
    return str(projects.unknown(memory, _NOWHERE)) if base is None else _knowledge_base(memory, base, offset)


def glossary(memory: Memory, term: str = "", project: str = "", offset: int = 0) -> str:
    """What a project's own term or alias means; without term, all of them. project is a name, a path or
    "global" (every project); default where the client started."""
    if name := projects.named_or_global(memory, project) if project else projects.at(memory, START_FOLDER.get()):
        return _glossary(memory, term, name, offset)
    preface = "" if project else f"{_NOWHERE}, so this covers every project.\n\n"
    return preface + _glossary(memory, term, None, offset)


def register(tools: Tools) -> None:
    for tool in (search_knowledge, project_knowledge, glossary):
        declare(tools, tool)
