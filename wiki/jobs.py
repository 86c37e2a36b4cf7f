"""Background work on the wiki."""

from lib.tasks import Chore, Priority, Task

LOOSE_NOTES = "wiki.loose_notes"
INDEX = "wiki.index"
FAMILIES = [
    # Modules that fit wiki.page.Family, in the order in which they are made.
    "wiki.knowledge.pages",
    "wiki.periods.pages",
    LOOSE_NOTES,
    INDEX,
]

TASKS: list[Task] = [
    Chore("wiki.engine:render", Priority.RENDER),
]
