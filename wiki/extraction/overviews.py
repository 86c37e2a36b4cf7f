"""Has a model write the paragraph that opens a project's, a person's or an organisation's page."""

from collections.abc import Sequence

from msgspec.structs import replace

from lib import model
from lib.formats import facts
from lib.memory import Memory
from lib.store import removal, saving
from lib.text import clip, fingerprint, one_line
from lib.work.queue import Job
from wiki import knowledge
from wiki.extraction.answers import Overview
from wiki.jobs import OVERVIEW
from wiki.pages import engine, groups
from wiki.pages.entries import Entries
from wiki.pages.page import prompt
from wiki.people import names, registry

DEBOUNCE_SECONDS = 120
MOST_ENTRIES = 20
LEAST_ENTRIES = {"projects": 2, "people": 3, "orgs": 3}
"""With fewer, the page's own lines say it all."""
_ENTRY_CHARACTERS = 700
_OVERVIEW_CHARACTERS = 1000


def _material(memory: Memory, group: str, items: Sequence[knowledge.Item] = ()) -> dict[str, str]:
    """A line for each of the latest episodes that a model has read. `items` tell what of a project's still holds."""
    entries, lines = Entries(memory, group, ""), {}
    holding = [item for item in items if item.status == "active"]
    for summary in groups.newest(memory, group, MOST_ENTRIES):
        if summary.kind == "session":
            threads = [item.text for item in holding if item.kind == "thread" and item.sources[0] == summary.id]
            said = [summary.text, *(f"Still open: {text}" for text in (*threads, *summary.threads))]
            said += [what for _, what, _, key in summary.decisions if not key or key in knowledge.by_id(holding)]
        else:
            said = [text for one in entries.own(summary) for text in (one.claim.company, one.role, one.context)]
        if summary.read and any(said) and memory.public.allows(summary.kind):
            line = f"- {summary.until or summary.day} {summary.title}: {' / '.join(filter(None, said))}"
            lines[summary.id] = clip(line, _ENTRY_CHARACTERS)
    return lines


def _is_due(memory: Memory, group: str, lines: dict[str, str]) -> bool:
    """Returns whether a quarter of the material is new, and this machine recorded the newest of it."""
    if len(lines) < LEAST_ENTRIES[group.partition("/")[0]]:
        return False
    episodes = list(filter(None, map(memory.public.get, lines)))
    old = groups.overview(memory, group, published=False)
    new = [episode for episode in episodes if not old or old.inputs.get(episode.id) != episode.fingerprint]
    return len(new) >= max(1, len(lines) // 4) and episodes[0].host == memory.host


def plan(memory: Memory, group: str) -> None:
    if group.partition("/")[0] in LEAST_ENTRIES and _is_due(memory, group, _material(memory, group)):
        waiting = memory.queue.get(OVERVIEW, fingerprint(group))
        if not waiting or not waiting.payload:  # one that was asked for has a payload
            memory.queue.put(OVERVIEW, fingerprint(group), delay=DEBOUNCE_SECONDS)


def write(memory: Memory, job: Job) -> None:
    engine.WIKI.update(memory)
    group = next((group for group in groups.names(memory) if fingerprint(group) == job.key), "")
    folder, _, name = group.partition("/")
    lines = _material(memory, group, knowledge.items(memory, name) if folder == "projects" else ())
    if not lines or not model.backend_for(memory, "wiki") or not (job.payload or _is_due(memory, group, lines)):
        return
    entity, instructions = registry.get(memory, group), prompt(memory, "overview")
    text = "\n".join([f"Page: {entity.folder}/{entity.title}" if entity else f"Page: {group}", "", *lines.values()])
    text = clip(text, len(text) * model.room(memory, instructions, Overview) // model.tokens(text))
    inputs = {episode.id: episode.fingerprint for episode in map(memory.public.get, lines) if episode}
    answer = model.ask(memory, "wiki", instructions, text, Overview)
    said = clip(one_line(answer.overview), _OVERVIEW_CHARACTERS)
    answer = replace(answer, overview=names.without_contacts(said) if entity else said)
    if memory.public.has_all(lines, retired=True):
        earlier = facts.about(memory.db, Overview, job.key).values()
        saved = saving.save_fact(memory, job.key, fingerprint(text, *inputs.values()), inputs, answer)
        removal.remove(memory, [fact.path for fact in earlier if fact.path != saved.path])
