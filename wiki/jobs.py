"""The kinds of the wiki's queued jobs."""

READ, OVERVIEW, VERIFY, SUMMARIZE_PERIOD = "wiki-read", "wiki-overview", "wiki-verify", "period-summary"
SUMMARIZE_AGAIN = "session.again"
"""Handled in session/."""
GROUP_PAGES, LOOSE_NOTES, INDEX = "wiki.pages.group_pages", "wiki.user_edits.loose_notes", "wiki.pages.index"
FAMILIES = [GROUP_PAGES, "wiki.pages.knowledge_pages", "wiki.periods.pages", LOOSE_NOTES, INDEX]
"""Modules that fit wiki.page.Family, in the order in which their pages are made."""
