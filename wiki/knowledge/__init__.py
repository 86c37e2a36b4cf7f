"""What sessions and meetings have taught, by project and as a playbook. Reading it never calls a model."""

from lib.formats.segments import item_id, left_standing
from wiki.knowledge.folding import Item, Override, by_id, find, find_all, items, open_actions, open_threads, threads
from wiki.knowledge.glossary import GlossaryEntry, glossary
from wiki.knowledge.statements import projects
from wiki.knowledge.stating import PLAYBOOK

__all__ = [
    "PLAYBOOK",
    "GlossaryEntry",
    "Item",
    "Override",
    "by_id",
    "find",
    "find_all",
    "glossary",
    "item_id",
    "items",
    "left_standing",
    "open_actions",
    "open_threads",
    "projects",
    "threads",
]
