"""Knowledge and the glossary as text, for a terminal or an agent. Every line names an episode to open."""

from collections.abc import Collection

from lib.dates import clock
from lib.formats.kinds import KNOWLEDGE_NOTE
from lib.markdown import inline
from lib.memory import Memory
from recall import command_text
from recall.projects import GLOBAL
from recall.why.staleness import NOTE, Checker
from wiki.knowledge import GlossaryEntry, Item
from wiki.knowledge.outline import HEADINGS

_MOST_CITED = 3
_NOUNS = {"minutes": "meeting", KNOWLEDGE_NOTE: "note"}


def cited(sources: Collection[str], noun: str = "session") -> str:
    """Names the newest sources. `noun` is what to call one."""
    newest = ", ".join(list(sources)[::-1][:_MOST_CITED])
    return f"{noun} {newest}" if len(sources) == 1 else f"{len(sources)} {noun}s: {newest}"


def _noun(memory: Memory, episode_ids: Collection[str]) -> str:
    """Returns "session", "meeting" or "note", or "source" for a mixture."""
    kinds = {episode.kind for episode in map(memory.public.get, episode_ids) if episode}
    return "source" if len(kinds) > 1 else _NOUNS.get(min(kinds, default=""), "session")


def project_name(item: Item) -> str:
    return item.project if item.has_project else "no project" if item.project else GLOBAL


def words(item: Item) -> str:
    return item.label + (f" Reason: {item.reason}" if item.reason else "")


def item_line(memory: Memory, item: Item, *, placed: bool = False, checker: Checker | None = None) -> str:
    """Returns an item's line. With `placed`, it also gives the item's project and kind. A list shares one `checker`."""
    sources = cited(item.sources, _noun(memory, item.sources[-_MOST_CITED:]))
    notes = [f"item {item.id}", clock.day(item.updated, memory.zone), sources]
    if item.successor:
        notes.append(f"{'contradicted' if item.status == 'active' else 'replaced'} by item {item.successor}")
    elif item.closed_by:
        closer = cited([item.closed_by], _noun(memory, [item.closed_by]))
        notes.append(f"{'contradicted' if item.status == 'active' else 'closed'} by {closer}")
    if (checker or Checker(memory)).is_stale(item):
        notes.append(NOTE)
    place = f"[{project_name(item)}, {'stale ' * item.stale}{item.kind}] " if placed else ""
    return f"- {place}{words(item)} ({'; '.join(notes)})"


def knowledge_base(
    memory: Memory, project: str, sections: dict[str, list[Item]], checker: Checker, *, is_start: bool = True
) -> str:
    """Writes a knowledge base, or a part of one. The project's usual commands come at its start."""
    title = f"# Knowledge: {inline(project)}" if project else "# Playbook"
    parts = [
        "\n".join([f"## {HEADINGS[key]}", *(item_line(memory, i, checker=checker) for i in own)])
        for key, own in sections.items()
    ]
    commands = command_text.section(memory, project) if is_start else ""
    lack = f"{'The rest of the knowledge' if commands else 'Nothing yet. Knowledge'} comes from sessions that a model"
    return "\n\n".join(filter(None, [title, commands, *(parts or [f"{lack} has summarized."])]))


def entry_line(entry: GlossaryEntry) -> str:
    aliases = f" (also {', '.join(entry.aliases)})" if entry.aliases else ""
    use = f" Use: {entry.use}" if entry.use else ""
    return f"- {entry.term}{aliases}: {entry.definition}{use} ({entry.project}; {cited(entry.sources)})"
