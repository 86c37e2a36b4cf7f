"""Knowledge and the glossary as text, for a terminal or an agent. Every line names a session to open."""

from collections.abc import Collection

from lib.dates import clock
from lib.markdown import inline
from lib.memory import Memory
from recall.projects import GLOBAL
from wiki.knowledge import Entry, Item
from wiki.knowledge.outline import HEADINGS

_MOST_CITED = 3


def cited(sources: Collection[str]) -> str:
    newest = ", ".join(list(sources)[::-1][:_MOST_CITED])
    return f"session {newest}" if len(sources) == 1 else f"{len(sources)} sessions: {newest}"


def words(item: Item) -> str:
    return item.text + (f" Reason: {item.reason}" if item.reason else "")


def item_line(memory: Memory, item: Item, *, placed: bool = False) -> str:
    """With `placed`, it also says what kind of item it is, and whose."""
    notes = [f"item {item.id}", clock.day(item.updated, memory.zone), cited(item.sources)]
    if item.successor:
        notes.append(f"{'contradicted' if item.status == 'active' else 'replaced'} by item {item.successor}")
    elif item.closed_by:
        notes.append(f"{'contradicted' if item.status == 'active' else 'closed'} by session {item.closed_by}")
    place = f"[{item.project or GLOBAL}, {item.kind}] " if placed else ""
    return f"- {place}{words(item)} ({'; '.join(notes)})"


def knowledge_base(memory: Memory, project: str, sections: dict[str, list[Item]]) -> str:
    title = f"# Knowledge: {inline(project)}" if project else "# Playbook"
    parts = ["\n".join([f"## {HEADINGS[key]}", *(item_line(memory, i) for i in own)]) for key, own in sections.items()]
    return "\n\n".join([title, *(parts or ["Nothing yet. Knowledge comes from sessions that a model has summarized."])])


def entry_line(entry: Entry) -> str:
    aliases = f" (also {', '.join(entry.aliases)})" if entry.aliases else ""
    use = f" Use: {entry.use}" if entry.use else ""
    return f"- {entry.term}{aliases}: {entry.definition}{use} ({entry.project}; {cited(entry.sources)})"
