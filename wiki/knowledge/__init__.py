"""What sessions have taught: a pure fold of their segments and the user's rulings, by project and as a playbook."""

from lib.formats.segments import item_id, left_standing
from wiki.knowledge.folding import Item, Override, find, find_all, items, threads
from wiki.knowledge.glossary import Entry, glossary
from wiki.knowledge.relevance import related
from wiki.knowledge.statements import PLAYBOOK, projects

__all__ = [
    "PLAYBOOK",
    "Entry",
    "Item",
    "Override",
    "find",
    "find_all",
    "glossary",
    "item_id",
    "items",
    "left_standing",
    "projects",
    "related",
    "threads",
]
