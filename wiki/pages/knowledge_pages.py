"""Generates the knowledge pages. A key is a project, the playbook, or the glossary or a part of it.

A page shows the best of a long list and names the command that lists all, so its cost does not grow with the project.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from lib.catalog.changes import Change
from lib.memory import Memory
from wiki import knowledge
from wiki.knowledge import PLAYBOOK, statements
from wiki.knowledge.outline import outline
from wiki.knowledge.stating import NO_PROJECT
from wiki.pages import project_names
from wiki.pages.page import PageSpec, dated_link, words

MOST_ITEMS = 100
"""In one section."""
MOST_CLOSED = 30
MOST_SHARED_TERMS = 30
"""A project whose sessions gave more definitions has a glossary page of its own."""
MOST_TERMS = 300
_MOST_CITED = 5
_GLOSSARY = "/glossary/"
"""A key that no project can have. With a project's name after it, that project's own glossary."""


def keys(memory: Memory, changes: list[Change]) -> set[str]:
    """Returns the keys that the changed episodes now contribute to. The engine marks the pages that cited them."""
    found = statements.projects_judged(memory, changes)
    if any((change.area, change.key) == ("edit", "ruling") for change in changes):
        found |= {PLAYBOOK, *knowledge.projects(memory)}
    worked_on = memory.public.count_by("project", ids=statements.episodes_in(changes))  # a thread may have gone stale
    found |= worked_on.keys() & set(knowledge.projects(memory)) if worked_on else set()
    for said in statements.made_by(memory, statements.episodes_in(changes)):
        found |= {_GLOSSARY, _GLOSSARY + said.project} if said.kind == "term" else {said.project}
        if said.target:
            found |= {PLAYBOOK, said.origin} - {NO_PROJECT}
    return found


def pages(memory: Memory, key: str) -> Iterator[PageSpec]:
    if key == _GLOSSARY:
        return _glossary(memory)
    return _own_glossary(memory, key[len(_GLOSSARY) :]) if key.startswith(_GLOSSARY) else _knowledge_base(memory, key)


def path_of(memory: Memory, project: str, folder: str = "projects") -> str:
    return (
        f"wiki/knowledge/{folder}/{project_names.of(memory, project)}.md" if project else "wiki/knowledge/playbook.md"
    )


def _citer(memory: Memory, path: str) -> Callable[[list[str]], str]:
    """Links to sessions: of many, to the first and the latest."""
    one = cache(lambda episode_id: dated_link(memory, episode_id, path))

    def cite(sources: list[str]) -> str:
        if len(sources) <= _MOST_CITED:
            return ", ".join(map(one, sources))
        return f"{one(sources[0])}, … {cite(sources[1 - _MOST_CITED :])}"

    return cite


def _knowledge_base(memory: Memory, project: str) -> Iterator[PageSpec]:
    if not (items := knowledge.items(memory, project, published=True)):
        return
    say, path = words(memory)["knowledge"], path_of(memory, project)
    sections = {}
    for name, section in outline(items).items():
        if name in ("resolved", "retired"):
            sections[name] = sorted(section, key=lambda item: (-item.updated, item.id))[:MOST_CLOSED], 0
        else:
            shown = section if name == "pinned" else section[:MOST_ITEMS]
            sections[name] = shown, len(section) - len(shown)
    values = {
        "sections": sections,
        "texts": {item.id: item.text for item in items},
        "cite": _citer(memory, path),
        "closing": lambda item: dated_link(memory, item.closed_by, path, item.closed_at),
        "command": f"episodic knowledge {shlex.quote(project or 'global')}",
    }
    episodes = {episode for item in items for episode in (*item.sources, item.closed_by) if episode}
    title = say["project"].format(project) if project else say["playbook"]
    meta = {"status": "active", **({"project": project} if project else {})}
    yield PageSpec(path, title, "knowledge", values, meta, episodes, listed="", order=0 if project else 2)


def _glossary(memory: Memory) -> Iterator[PageSpec]:
    if not (defined := statements.terms(memory, None, published=True)):
        return
    path, counts = "wiki/knowledge/glossary.md", Counter(said.project for said in defined)
    own = {name: path_of(memory, name, "glossary") for name, count in counts.items() if count > MOST_SHARED_TERMS}
    parts = {name: [] if name in own else knowledge.glossary(memory, name, published=True) for name in sorted(counts)}
    values = {"parts": parts, "own": own, "more": 0, "cite": _citer(memory, path)}
    title, episodes = words(memory)["knowledge"]["glossary"], {said.episode for said in defined}
    yield PageSpec(path, title, "glossary", values, {"status": "active"}, episodes, listed="", order=1)


def _own_glossary(memory: Memory, project: str) -> Iterator[PageSpec]:
    defined = statements.terms(memory, project, published=True)
    if len(defined) <= MOST_SHARED_TERMS:
        return
    path, entries = path_of(memory, project, "glossary"), knowledge.glossary(memory, project, published=True)
    age = {said.episode: number for number, said in enumerate(reversed(defined))}
    best = set(sorted(entries, key=lambda entry: (-len(entry.sources), age[entry.sources[-1]]))[:MOST_TERMS])
    values = {
        "parts": {project: [entry for entry in entries if entry in best]},
        "own": {},
        "more": len(entries) - len(best),
        "cite": _citer(memory, path),
        "command": f"episodic glossary --project {shlex.quote(project)}",
    }
    title = words(memory)["knowledge"]["terms"].format(project)
    yield PageSpec(path, title, "glossary", values, {"status": "active", "project": project}, age.keys())
