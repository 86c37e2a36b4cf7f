"""Turns episodes into facts, and facts into pages.

extraction   a model reads an episode once, and its answer is stored
knowledge    what a project's sessions learned and decided
people       works out which names are one person or organisation
periods      summaries of days, weeks and months
pages        sorts episodes into groups, and writes the pages; start at `engine`
user_edits   saves what the user typed into a page, and shows it again
version3     reads version 3's wiki
"""
