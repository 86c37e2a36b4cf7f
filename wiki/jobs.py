"""Background work on the wiki."""

from lib.work.tasks import Chore, Handler, Priority, Task

READ, OVERVIEW, VERIFY, SUMMARIZE_PERIOD = "wiki-read", "wiki-overview", "wiki-verify", "period-summary"
SUMMARIZE_AGAIN = "session.again"
"""Handled in session/."""
SHELF_PAGES, LOOSE_NOTES, INDEX = "wiki.pages.group_pages", "wiki.user_edits.loose_notes", "wiki.pages.index"
FAMILIES = [SHELF_PAGES, "wiki.pages.knowledge_pages", "wiki.periods.pages", LOOSE_NOTES, INDEX]
"""Modules that fit wiki.page.Family, in the order in which their pages are made."""

TASKS: list[Task] = [
    Chore("wiki.pages.engine:render_unless_held", Priority.RENDER),
    Chore("wiki.user_edits.conflict_copies:take_notes", Priority.POLISH, every=900),
    Chore("wiki.extraction.reading:plan", Priority.INDEX),
    Handler(READ, "wiki.extraction.reading:read", Priority.READ, calls_model=True),
    Handler(OVERVIEW, "wiki.extraction.overviews:write", Priority.POLISH, calls_model=True),
    Handler(VERIFY, "wiki.people.verifying:run", Priority.POLISH, calls_model=True),
    Chore("wiki.periods.upkeep:catch_up", Priority.INDEX),
    Handler(SUMMARIZE_PERIOD, "wiki.periods.background:run", Priority.READ, calls_model=True, max_tries=3),
    Chore("wiki.periods.upkeep:queue_due", Priority.POLISH, every=60),
]
