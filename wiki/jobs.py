"""Background work on the wiki."""

from lib.tasks import Chore, Handler, Priority, Task

READ, OVERVIEW, VERIFY = "wiki-read", "wiki-overview", "wiki-verify"
SUMMARIZE_AGAIN = "session.again"
"""Handled in session/."""
LOOSE_NOTES = "wiki.loose_notes"
INDEX = "wiki.index"
FAMILIES = [
    # Modules that fit wiki.page.Family, in the order in which they are made.
    "wiki.pages",
    "wiki.knowledge.pages",
    "wiki.periods.pages",
    LOOSE_NOTES,
    INDEX,
]

TASKS: list[Task] = [
    Chore("wiki.engine:render", Priority.RENDER),
    Chore("wiki.reading:plan", Priority.INDEX),
    Handler(READ, "wiki.reading:read", Priority.READ, calls_model=True),
    Handler(OVERVIEW, "wiki.overviews:write", Priority.POLISH, calls_model=True),
    Handler(VERIFY, "wiki.people.verifying:run", Priority.POLISH, calls_model=True),
]
