"""Formats parts of an episode's entry, for the templates."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from lib import markdown
from lib.memory import Memory
from wiki.knowledge import Item, by_id
from wiki.pages.episode_summaries import EpisodeSummary
from wiki.pages.page import dated_link, link, words
from wiki.people import names, registry
from wiki.people.lookup import key
from wiki.people.mentions import Mention
from wiki.version3 import lines as v3_lines


class Entries:
    """Formats the entries of one page. `items` are the project's knowledge, which says what became of decisions."""

    def __init__(self, memory: Memory, group: str, path: str, items: Iterable[Item] = ()) -> None:
        self.memory, self.group, self.path, self.folder = memory, group, path, group.partition("/")[0]
        self.say, self._items = words(memory), by_id(items)
        self._retired: dict[str, list[str]] = defaultdict(list)
        for item_id, item in self._items.items():
            for episode_id in item.sources if item.status == "retired" else ():
                self._retired[episode_id].append(item_id)

    def on(self, path: str) -> "Entries":
        """Returns the same group's entries for another page."""
        other = copy.copy(self)
        other.path = path
        return other

    @cached_property
    def _keys(self) -> list[str]:
        entity = registry.get(self.memory, self.group)
        return entity.keys if entity else []

    def cite(self, summary: EpisodeSummary) -> str:
        return f"({link(self.say['kinds'][summary.kind], summary.path, self.path)})"

    def reversal(self, item_id: str) -> str:
        """Returns the text that says how a decision was given up, or "" while it stands."""
        item = self._items.get(item_id)
        if not item or item.status != "retired":
            return ""
        if not item.closed_by:
            return f"**{self.say['retired']}**"
        successor = self._items.get(item.successor)
        instead = f": {markdown.inline(successor.text)}" if successor else ""
        when = dated_link(self.memory, item.closed_by, self.path, item.closed_at)
        return f"**{self.say['overturned']}** ({when}){instead}"

    def reversals_of(self, episode_ids: Iterable[str]) -> list[str]:
        return [item + self.reversal(item) for episode in episode_ids for item in self._retired.get(episode, ())]

    def version3(self, summary: EpisodeSummary, part: str = "entry") -> str:
        """Returns the lines that version 3 had about the episode on this page, or ""."""
        return v3_lines.render(summary.version3, self.folder, part, self.path, self._keys)

    def own(self, summary: EpisodeSummary) -> list[Mention]:
        """Returns the episode's mentions of the person or organisation that this page is about."""
        return [m for m in summary.mentions if m.claim.folder == self.folder and m.claim.key in self._keys]

    def context(self, summary: EpisodeSummary) -> str:
        said = " ".join(dict.fromkeys(mention.context for mention in self.own(summary) if mention.context))
        return markdown.inline(said)

    def heading(self, summary: EpisodeSummary) -> str:
        return markdown.inline(names.without_contacts(summary.title))

    def named(self, summary: EpisodeSummary) -> dict[str, str]:
        """Links to those who took part, to other people, and to organisations."""
        found: dict[str, list[str]] = {"participants": [], "people": [], "orgs": []}
        for name in summary.participants:
            fits = [m for m in summary.mentions if m.claim.folder == "people" and key(name) == key(m.claim.name)]
            fits += [
                m for m in summary.mentions if m.claim.folder == "people" and key(name) in map(key, m.claim.aliases)
            ]
            found["participants"].append(self._link(fits[0]) if fits else markdown.inline(name))
        for mention in summary.mentions:
            if (text := self._link(mention)) not in found["participants"]:
                found[mention.claim.folder].append(text)
        return {label: self.say["comma"].join(dict.fromkeys(links)) for label, links in found.items() if links}

    def _link(self, mention: Mention) -> str:
        entity = registry.named(self.memory, mention.claim.folder, mention.claim.key)
        return link(entity.title, entity.path, self.path) if entity else markdown.inline(mention.claim.name)
