"""The pages of knowledge: one for each project, the playbook and the glossary. A family of the page engine."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

from lib import clock, knowledge
from lib.catalog.changes import Change
from lib.knowledge import PLAYBOOK, statements
from lib.knowledge.outline import outline
from lib.memory import Memory
from wiki import project_names
from wiki.page import Page, fill, link, words

_HERE = Path(__file__).parent
_GLOSSARY = "/glossary"
"""A key that no project can have."""
_MOST_CITED = 5
_MOST_CLOSED = 30


def keys(memory: Memory, changes: list[Change]) -> set[str]:
    """What a session used to say is the engine's to follow; this finds where it speaks now."""
    found: set[str] = set()
    if any((change.area, change.key) == ("edit", "ruling") for change in changes):
        found |= {PLAYBOOK, *knowledge.projects(memory)}
    if any(change.area == "episode" for change in changes):
        found |= project_names.misplaced(memory, "wiki/knowledge/projects")
    for said in statements.made_by(memory, statements.sessions_in(changes)):
        found.add(_GLOSSARY if said.kind == "term" else said.project)
        if said.target and (episode := memory.episodes.get(said.episode)):
            found |= {PLAYBOOK, episode.project}
    return found


class _Citer:
    def __init__(self, memory: Memory, page: str) -> None:
        self.memory, self.page, self.one = memory, page, cache(self._one)

    def _one(self, episode_id: str) -> str:
        query = "SELECT start, end, path FROM episodes WHERE id = ? AND current"
        start, end, path = self.memory.db.execute(query, (episode_id,)).fetchone()
        days = dict.fromkeys(clock.day(moment, self.memory.zone) for moment in (start, end))  # it may have been resumed
        return link(" – ".join(days), path, self.page)

    def __call__(self, sources: list[str]) -> str:
        """The first and the latest."""
        if len(sources) <= _MOST_CITED:
            return ", ".join(map(self.one, sources))
        return f"{self.one(sources[0])}, … {self(sources[1 - _MOST_CITED :])}"


def _page(memory: Memory, name: str, title: str, template: str, episodes: Collection[str], **values: object) -> Page:
    path, say = f"wiki/knowledge/{name}.md", words(memory.settings.language, _HERE)
    body = fill(_HERE / "templates" / template, path, say=say, title=title, cite=_Citer(memory, path), **values)
    return Page(path, title, body, {"status": "active"}, episodes, listed="")


def _knowledge_base(memory: Memory, project: str) -> Iterator[Page]:
    if not (items := knowledge.items(memory, project, published=True)):
        return
    say, sections = words(memory.settings.language, _HERE), outline(items)
    for key in sections.keys() & {"resolved", "retired"}:
        sections[key] = sorted(sections[key], key=lambda item: (-item.updated, item.id))[:_MOST_CLOSED]
    episodes = {episode for item in items for episode in (*item.sources, item.closed_by) if episode}
    name = f"projects/{project_names.of(memory, project)}" if project else "playbook"
    title = say["project"].format(project) if project else say["playbook"]
    texts = {item.id: item.text for item in items}
    page = _page(memory, name, title, "knowledge.md.j2", episodes, sections=sections, texts=texts)
    yield page._replace(meta={**page.meta, "project": project}) if project else page._replace(order=2)


def _glossary(memory: Memory) -> Iterator[Page]:
    if entries := knowledge.glossary(memory, published=True):
        title = words(memory.settings.language, _HERE)["glossary"]
        episodes = {episode for entry in entries for episode in entry.sources}
        parts = [(project, list(own)) for project, own in groupby(entries, lambda entry: entry.project)]
        yield _page(memory, "glossary", title, "glossary.md.j2", episodes, parts=parts)._replace(order=1)


def pages(memory: Memory, key: str) -> Iterator[Page]:
    return _glossary(memory) if key == _GLOSSARY else _knowledge_base(memory, key)
