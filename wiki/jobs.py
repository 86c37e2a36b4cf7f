"""The kinds of the wiki's queued jobs."""

READ, OVERVIEW, VERIFY, SUMMARIZE_PERIOD = "wiki-read", "wiki-overview", "wiki-verify", "period-summary"
SUMMARIZE_AGAIN = "session.again"
"""Handled in session/."""
