"""The order in which a knowledge base is read, the same on its page, in a terminal and for an agent."""

from itertools import zip_longest

from wiki.knowledge.folding import Item, standing

HEADINGS = {
    "pinned": "Pinned",
    "structure": "Structure",
    "run": "Run",
    "test": "Test",
    "deploy": "Deploy",
    "gotcha": "Gotchas and fixes",
    "decision": "Decisions",
    "preference": "Preferences",
    "other": "Also worth knowing",
    "thread": "Open threads",
    "stale": "Stale threads",
    "resolved": "Resolved threads",
    "retired": "Retired",
}


def _section(item: Item) -> str:
    if item.status != "active":
        return item.status
    if item.stale:
        return "stale"
    if item.pinned:
        return "pinned"
    return item.topic if item.kind in ("fact", "command") else "gotcha" if item.kind == "fix" else item.kind


def outline(items: list[Item]) -> dict[str, list[Item]]:
    """Returns the sections that have anything, by their keys in HEADINGS."""
    sections: dict[str, list[Item]] = {key: [] for key in HEADINGS}
    for item in sorted(items, key=standing):
        sections[_section(item)].append(item)
    return {key: section for key, section in sections.items() if section}


def interleaved(items: list[Item]) -> list[Item]:
    """Orders items so that a cut loses no section: the pinned, each section's best, each one's second best."""
    sections = outline(items)
    pinned, stale = sections.pop("pinned", []), sections.pop("stale", [])
    return [*pinned, *(item for rank in zip_longest(*sections.values()) for item in rank if item), *stale]
